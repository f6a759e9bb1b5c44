#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workers/session/broker/permit.h"
#include "workers/session/catalog/catalog.h"
#include "workers/session/supervisor/cancellation.h"

namespace rea {

struct Progress {
  double done = 0;
  std::optional<double> total;  // only if it is really known
  std::string message;
};

// Called on the operation's thread, as often as it likes: the front end drops what is too soon or
// not an advance.
using ProgressSink = std::function<void(const Progress&)>;

// What an MCP client has said about itself.
struct McpClient {
  std::string protocol_version;
  std::optional<std::string> name;
  std::string version;
  bool elicitation_form = false;
  bool elicitation_url = false;
  bool roots = false;
  bool sampling = false;
};

enum class Confirmation : std::uint8_t { given, declined, nobody_to_ask };

// Where a call comes from. Every member is optional.
struct FrontEnd {
  ProgressSink progress;
  std::optional<McpClient> client;
  std::string format;  // what a command's result will be shown as: text, json, html, ...
  std::function<Confirmation(std::string_view question)> confirm;
  bool withholds_evidence = false;   // see Call::preview
  bool is_nested = false;            // see Call::invoke
  bool wants_short_answers = false;  // see Call::room
};

// One operation that has passed preflight, as its handler sees it.
class Call {
 public:
  Call(Session& session, std::string name, Arguments arguments, Cancellation& cancellation,
       FrontEnd front_end);

  [[nodiscard]] Session& session() const { return session_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] Cancellation& cancellation() const { return cancellation_; }
  [[nodiscard]] const FrontEnd& front_end() const { return front_end_; }

  // The permits for the declared scopes, in their order, and the one for the target.
  [[nodiscard]] const Permit& permit(std::size_t index = 0) const { return permits_.at(index); }
  [[nodiscard]] const Permit& target() const;

  // The bytes that the answer should fit in: set if it goes to a model, the operation has pages, and the
  // caller gave neither a limit nor `brief`.
  [[nodiscard]] std::optional<std::size_t> room() const;
  [[nodiscard]] std::span<const PagedList> pages() const { return pages_; }

  void report(const Progress& progress) const;

  // Asks the person at the terminal, if there is one. `question` may have several lines; pass outside
  // text in it through printable().
  [[nodiscard]] Confirmation confirm(std::string_view question) const;

  // Commits (see Cancellation), records `evidence` in the ledger and returns the stored copy.
  EvidencePtr publish(EvidencePtr evidence) const;

  // Runs another operation as part of this one, through its own preflight and by default on the same
  // target. What it publishes does not commit this call, which can still be cancelled.
  Outcome invoke(std::string_view operation, const Json& arguments) const;
  // A command that will invoke an operation after it has read input must say so before.
  void expect(std::string_view operation, const Json& arguments) const;
  // As invoke, but its Evidence is only returned: this call publishes it later, or never.
  [[nodiscard]] EvidencePtr preview(std::string_view operation, const Json& arguments) const;

 private:
  friend class Dispatcher;

  Outcome invoke(std::string_view operation, const Json& arguments, FrontEnd front_end) const;

  Session& session_;
  std::string name_;
  Arguments arguments_;
  Cancellation& cancellation_;
  FrontEnd front_end_;
  std::vector<Permit> permits_;
  std::optional<Permit> target_;
  std::span<const PagedList> pages_;
  bool is_brief_ = false;
};

}  // namespace rea
