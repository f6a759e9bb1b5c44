#pragma once

#include <optional>
#include <string>

#include "broker/operations/call.h"
#include "broker/operations/catalog.h"

namespace rea {

// The one way into a handler: check the arguments, authorize every scope, then run. Each method
// blocks its thread and throws nothing but a Failure.
class Dispatcher {
 public:
  Dispatcher(Session& session, Cancellation& cancellation, FrontEnd front_end = {})
      : session_(session), cancellation_(cancellation), front_end_(std::move(front_end)) {}

  // `default_target` is used, if it is given, in place of the open one.
  Outcome run(const Operation& operation, const Json& arguments,
              const std::optional<std::string>& default_target = {}) const;
  Outcome run(const Command& command, const Json& arguments) const;

 private:
  [[nodiscard]] Call preflight(const Operation& operation, const Json& given,
                               const std::optional<std::string>& default_target) const;
  [[nodiscard]] std::string open_target() const;

  Session& session_;
  Cancellation& cancellation_;
  FrontEnd front_end_;
};

}  // namespace rea
