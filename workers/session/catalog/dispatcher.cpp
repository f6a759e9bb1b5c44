#include "workers/session/catalog/dispatcher.h"

#include <algorithm>

#include "ipc/error.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"

namespace rea {
namespace {

bool reports_operation(const Error& error) {
  switch (error.code) {
    case ErrorCode::capability_unavailable:
    case ErrorCode::provider_timeout:
    case ErrorCode::cancelled:
    case ErrorCode::artifact_operation_failed: return true;
    case ErrorCode::truncated: return error.detail("reason") != nullptr;
    case ErrorCode::execution_failure: return error.detail("provider_id") != nullptr;
    default: return false;
  }
}

// Workers and libraries do not know which tool they serve.
bool lacks_operation(const Error& error) {
  return reports_operation(error) && error.detail("operation") == nullptr;
}

Request target_request(const Operation& operation, const std::string& path) {
  return {.scope = {.capability = Capability::target_read, .roots = {path}},
          .identity = operation.name + ":target:" + path,
          .reveals_content = operation.target == TargetUse::reveals_content};
}

void close_failed(const std::shared_ptr<Handle>& open_call, const Error& error) {
  try {
    if (open_call) open_call->release({.outcome = name_of(error.code)});
  } catch (const Failure&) {
    // The first cause is the one to report.
  }
}

}  // namespace

Broker::Origin origin_of(const std::string& operation, const FrontEnd& front_end) {
  constexpr std::size_t longest_name = 200;
  Broker::Origin origin{.operation = operation, .is_nested = front_end.is_nested};
  if (const std::optional<McpClient>& client = front_end.client; client && client->name) {
    origin.client = trim(utf8_prefix(*client->name + " " + client->version, longest_name));
  }
  return origin;
}

Outcome Dispatcher::run(const Operation& operation, const Json& arguments,
                        const Permit* callers_target) const {
  std::shared_ptr<Handle> open_call;
  try {
    Call call = preflight(operation, arguments, callers_target, open_call);
    Outcome outcome = operation.handler(call);
    if (call.is_brief_) outcome.summary = summary_of(outcome, operation.summarize);
    const bool has_published = outcome.evidence && !front_end_.withholds_evidence;
    open_call->release(
        {.evidence_id = has_published ? std::string_view(outcome.evidence->id) : std::string_view()});
    return outcome;
  } catch (const Failure& failure) {
    close_failed(open_call, failure.error());
    if (!lacks_operation(failure.error())) throw;
    throw Failure(failure.error()).with("operation", operation.name);
  } catch (...) {
    close_failed(open_call, current_error());
    throw Failure(current_error());
  }
}

Outcome Dispatcher::run(const Command& command, const Json& arguments) const {
  if (!command.handler) return run(*find_operation(command.operation), arguments);
  Operation operation{.name = command.name,
                      .target = command.target,
                      .input = command.input,
                      .scopes = command.scopes,
                      .handler = command.handler};
  std::replace(operation.name.begin(), operation.name.end(), '-', '_');
  return run(operation, arguments);
}

Call Dispatcher::preflight(const Operation& operation, const Json& given, const Permit* callers_target,
                           std::shared_ptr<Handle>& open_call) const {
  Arguments arguments(fields_of(operation), given, Arguments::Unknown::refuse);
  const bool is_brief = operation.summarize != nullptr && arguments.flag("brief");
  // Like `target`, it must not enter Evidence.
  if (operation.summarize != nullptr && arguments.has("brief")) arguments = arguments.without("brief");
  const bool inherits_target =
      operation.target == TargetUse::examines && callers_target != nullptr && !arguments.has("target");
  const bool asks_for_target = operation.target != TargetUse::none && !inherits_target;
  std::vector<Request> requests;
  if (asks_for_target) {
    auto path = arguments.take_text("target");
    if (!path) path = callers_target != nullptr ? callers_target->path() : open_target();
    requests.push_back(target_request(operation, *path));
  }
  if (operation.scopes) {
    for (Request& request : operation.scopes(arguments, session_)) requests.push_back(std::move(request));
  }

  // A call that is already cancelled must not use up a single-use grant.
  cancellation_.check();
  Call call(session_, operation.name, std::move(arguments), cancellation_, front_end_);
  auto [handle, permits] = session_.broker().authorize(requests, origin_of(operation.name, front_end_));
  open_call = std::move(handle);
  call.permits_ = std::move(permits);
  call.pages_ = operation.pages;
  call.is_brief_ = is_brief;
  if (inherits_target) call.target_ = *callers_target;
  if (asks_for_target) {
    call.target_ = std::move(call.permits_.front());
    call.permits_.erase(call.permits_.begin());
  }
  return call;
}

std::string Dispatcher::open_target() const {
  if (const auto target = session_.target()) return target->path;
  throw Failure(ErrorCode::target_unavailable, "No target is open.",
                "Pass a path as `target`, or call open_binary first.");
}

}  // namespace rea
