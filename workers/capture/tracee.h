#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workers/capture/call_rules.h"

namespace rea::capture {

struct SystemCall {
  long number = -1;
  CallArguments arguments{};

  [[nodiscard]] int integer(int index) const { return static_cast<int>(pointer(index)); }
  [[nodiscard]] std::uint64_t pointer(int index) const {
    return arguments.at(static_cast<std::size_t>(index));
  }
};

// One thread of the program. It can be killed at any moment, so every reader may come back empty.
class Tracee {
 public:
  explicit Tracee(pid_t id) : id_(id) {}

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] std::string proc_path(std::string_view entry) const;
  [[nodiscard]] std::string proc_text(std::string_view entry) const;
  [[nodiscard]] std::string proc_link(std::string_view entry) const;
  [[nodiscard]] std::vector<std::string> command_line() const;

  // The entry of /proc for what a relative path starts from: `folder` is a descriptor or AT_FDCWD.
  static std::string folder_entry(int folder);

  // Only while it is stopped for the tracer.
  [[nodiscard]] std::optional<SystemCall> entering_call() const;
  [[nodiscard]] std::optional<long> call_result() const;
  void skip_call(long result) const;

  [[nodiscard]] bool read_memory(std::uint64_t address, std::span<std::byte> buffer) const;
  [[nodiscard]] std::optional<std::string> read_path(std::uint64_t address) const;

 private:
  pid_t id_;
};

// The number on the line of a /proc status text that starts with `name`, or 0.
long status_number(std::string_view status, std::string_view name);

}  // namespace rea::capture
