#include "workers/session/mcp/server.h"

#include <fmt/core.h>

#include <array>
#include <atomic>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/session/broker/broker.h"
#include "workers/session/catalog/session.h"
#include "workers/session/json/json_reader.h"
#include "workers/session/json/json_view.h"
#include "workers/session/mcp/exchange.h"
#include "workers/session/mcp/progress_gate.h"

namespace rea::mcp {

// Where a request is answered. One of the reader's is queued with the reads while the client is behind.
enum class Lane : std::uint8_t { at_once, reader, reads, tool_calls };

struct Method {
  std::string_view name;
  Lane lane;
  Result (*answer)(const Exchange&);
  bool has_one_page = false;  // a list for which no cursor is ever given out
};

namespace {

constexpr std::array<Method, 10> methods{{
    {"ping", Lane::at_once, [](const Exchange&) { return Result{}; }},
    {"server/discover", Lane::reader, [](const Exchange&) { return discover_result(); }},
    {"tools/list", Lane::reader, list_tools, true},
    {"tools/call", Lane::tool_calls, call_tool},
    {"resources/list", Lane::reads, list_resources},
    {"resources/templates/list", Lane::reader, list_resource_templates, true},
    {"resources/read", Lane::reads, read_resource},
    {"prompts/list", Lane::reader, list_prompts, true},
    {"prompts/get", Lane::reader, get_prompt},
    {"completion/complete", Lane::reads, complete},
}};

const Method& method_named(const std::string& name, Revision revision) {
  const bool is_of_other_era = name == (revision == stateless ? "ping" : "server/discover");
  for (const Method& method : methods) {
    if (method.name == name && !is_of_other_era) return method;
  }
  throw RpcError{RpcCode::method_not_found,
                 fmt::format("There is no method {} in revision {}.", quote(name), name_of(revision))};
}

// An id or a progress token as JSON text, if `object` has one under `key`.
std::optional<std::string> identifier(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  if (found == object.end() || !(found->is_string() || found->is_number_integer())) return std::nullopt;
  std::string text = json_text(*found);
  if (text.size() > max_id_bytes) return std::nullopt;
  return text;
}

void require(bool holds, const char* rule) {
  if (!holds) throw RpcError{RpcCode::invalid_request, rule};
}

RpcError current_rpc_error() {
  try {
    throw;
  } catch (const RpcError& error) {
    return error;
  } catch (...) {
    const Error error = current_error();
    return {error.code == ErrorCode::invalid_request ? RpcCode::invalid_params : RpcCode::internal_error,
            error.message + " " + error.remedy, canonical(error)};
  }
}

std::string progress_message(const std::string& token, const Progress& progress, Revision revision) {
  JsonWriter out;
  out.begin_object();
  if (revision >= with_annotations && !progress.message.empty()) out.field("message", progress.message);
  out.field("progress", progress.done).field("progressToken", CanonicalJson::adopt(token));
  if (progress.total) out.field("total", *progress.total);
  return notification_message("notifications/progress", out.end_object().finish());
}

// So that a message that is too large to parse can still be refused by its id.
std::optional<std::string> id_in(std::string_view text) {
  std::optional<std::string> id;
  try {
    JsonReader reader(text);
    reader.members([&](const std::string& key) {
      const CanonicalJson value = reader.value();
      const bool is_id = key == "id" && (JsonView(value).is_string() || JsonView(value).is_integer());
      if (is_id && value.text().size() <= max_id_bytes) id = value.text();
    });
  } catch (const std::runtime_error&) {
    // It is refused in any case.
  }
  return id;
}

// For an error whose request is not known. JSON-RPC says null, which MCP's schema forbids from 2025-11-25 on.
// Before a handshake the client may be of the stateless revision.
std::string unknown_id(const std::optional<Peer>& handshake) {
  return handshake && handshake->revision < Revision::v2025_11_25 ? "null" : "";
}

}  // namespace

struct Server::OpenRequest {
  OpenRequest(std::string request_id, const Method& asked, Json given, Peer terms, Line source)
      : id(std::move(request_id)),
        method(asked),
        params(std::move(given)),
        peer(std::move(terms)),
        line(std::move(source)),
        cancellation(method.lane == Lane::tool_calls ? text_param(params, "name")
                                                     : std::string(method.name)) {}

  const std::string id;
  const Method& method;
  const Json params;
  const Peer peer;
  const Line line;
  Cancellation cancellation;
  std::uint64_t ticket = 0;
  std::atomic<bool> is_unwanted = false;  // the client must hear no more of it
};

Server::Server(Session& session, Send send)
    : session_(session), send_(std::move(send)), subscriptions_(send_), client_requests_(send_) {
  session_.on_tools_changed = [this] { subscriptions_.announce(List::tools); };
  session_.on_resources_changed = [this] { subscriptions_.announce(List::resources); };
}

Server::Server(Session& session, Outbox& outbox)
    : Server(session, [&outbox](std::string line) { outbox.send(std::move(line)); }) {
  outbox_ = &outbox;
}

Server::~Server() {
  stop({});
  // A family's state may watch a worker, and announce its end, for as long as it lives.
  session_.close();
  session_.on_tools_changed = nullptr;
  session_.on_resources_changed = nullptr;
}

void Server::receive(std::optional<std::string_view> text) {
  const std::string no_id = unknown_id(handshake_);
  try {
    const std::size_t values = text ? count_values(*text) : 0;
    if (!text || values > max_values) {
      return send_(
          error_message(text ? id_in(*text).value_or(no_id) : no_id,
                        {RpcCode::invalid_request,
                         fmt::format("A message may be at most {} long, with at most {} commas and opening "
                                     "brackets. Pass Evidence by its id and bundles by path.",
                                     human_bytes(max_line_bytes), max_values)}));
    }
    Json message = parse_json(*text, {.max_depth = max_nesting});
    const auto line =
        std::make_shared<ReceivedLine>(text->size(), values, message.is_array(), held_bytes_, send_);
    if (message.is_array()) return receive_batch(message, line);
    receive_message(message, line);
  } catch (const JsonSyntaxError& fault) {
    send_(error_message(no_id, {RpcCode::parse_error, fmt::format("Not valid JSON: {}.", fault.what())}));
  } catch (...) {
    send_(error_message(no_id, current_rpc_error()));
  }
}

void Server::receive_batch(Json& messages, const Line& line) {
  require(handshake_ && handshake_->revision == with_batches,
          "Only revision 2025-03-26 has batches. Send one message a line.");
  require(!messages.empty() && messages.size() <= max_waiting_calls,
          "A batch holds from 1 to 1024 messages.");
  for (Json& message : messages) receive_message(message, line);
}

void Server::receive_message(Json& message, const Line& line) {
  const std::optional<std::string> id = identifier(message, "id");
  try {
    require(message.is_object(), "A message must be an object.");
    if (!message.contains("method") && (message.contains("result") || message.contains("error"))) {
      if (id) client_requests_.deliver(*id, CanonicalJson(message["result"]));
      return;
    }
    require(message["jsonrpc"] == "2.0", "Member jsonrpc must be \"2.0\".");
    require(message["method"].is_string(), "Member method must be text.");
    require(id || !message.contains("id"), "Member id must be text of at most 1 KiB, or a whole number.");
    const auto& method = message["method"].get_ref<const std::string&>();
    if (!id) return receive_notification(method, message["params"]);

    if (object_param(message, "params").empty()) message["params"] = Json::object();
    receive_request(*id, method, std::move(message["params"]), line);
  } catch (...) {
    line->reply(id.value_or("null"), error_message(id.value_or(unknown_id(handshake_)), current_rpc_error()));
  }
}

void Server::receive_notification(const std::string& method, const Json& params) {
  if (method != "notifications/cancelled") return;
  if (const auto id = identifier(params, "requestId")) cancel(*id);
}

void Server::receive_request(const std::string& id, const std::string& method, Json params,
                             const Line& line) {
  if (method == "initialize") {
    line->reply(id, initialize(id, params));
    return subscriptions_.include_connection();
  }
  Peer peer = peer_from_request(params).value_or(handshake_.value_or(Peer{}));
  if (method == "subscriptions/listen" && peer.revision == stateless) {
    return subscriptions_.listen(id, object_param(params, "notifications"));
  }
  const Method& asked = method_named(method, peer.revision);
  const auto request = std::make_shared<OpenRequest>(id, asked, std::move(params), std::move(peer), line);
  const bool is_client_behind = outbox_ != nullptr && outbox_->is_behind();
  if (asked.lane == Lane::at_once || (asked.lane == Lane::reader && !is_client_behind))
    return line->reply(id, answer(*request));
  enqueue(request);
}

std::string Server::initialize(const std::string& id, const Json& params) {
  require(!handshake_, "This connection is already initialized.");
  handshake_ = peer_from_handshake(params);
  if (!handshake_->client.elicitation_form) session_.broker().renounce_consent();
  return result_message(id, initialize_result(handshake_->revision), handshake_->revision);
}

void Server::enqueue(const std::shared_ptr<OpenRequest>& request) {
  const bool is_tool_call = request->method.lane == Lane::tool_calls;
  const Operation* tool = is_tool_call ? find_operation(request->cancellation.operation()) : nullptr;

  const std::lock_guard lock(mutex_);
  require(!open_requests_.contains(request->id), "Member id repeats that of a request that is still open.");
  if (!request->line->has_room()) {
    throw RpcError{RpcCode::internal_error,
                   fmt::format("The requests that are open already hold {}. Try again when some have ended, "
                               "or pass Evidence by its id.",
                               human_bytes(max_held_bytes))};
  }
  request->ticket = ++last_ticket_;
  CallQueue::Job job{.ticket = request->ticket,
                     .runs_alone = tool != nullptr && tool->runs_alone,
                     .work = [this, request] { run(*request); }};
  if (!(is_tool_call ? tool_calls_ : reads_).add(std::move(job))) {
    throw RpcError{
        RpcCode::internal_error,
        fmt::format("{} requests are already waiting. Try again when some have ended.", max_waiting_calls)};
  }
  open_requests_.emplace(request->id, request);
}

void Server::run(OpenRequest& request) {
  std::string message;
  try {
    if (outbox_ != nullptr) outbox_->wait_for_reader(request.cancellation);
    message = answer(request);
  } catch (const Failure&) {
    message = error_message(request.id, current_rpc_error());
  }
  // In one step, so that a cancellation comes wholly before the answer or finds the request gone.
  const std::lock_guard lock(mutex_);
  if (!request.is_unwanted) request.line->reply(request.id, std::move(message));
  forget(request.id);
}

std::string Server::answer(OpenRequest& request) {
  try {
    const Revision revision = request.peer.revision;
    const auto cursor = request.params.find("cursor");
    if (request.method.has_one_page && cursor != request.params.end() && !cursor->is_null())
      throw RpcError{RpcCode::invalid_params, "Parameter cursor is not valid: this list has only one page."};
    const auto token = identifier(object_param(request.params, "_meta"), "progressToken");
    ProgressGate gate([&](const Progress& progress) {
      if (token && !request.is_unwanted) send_(progress_message(*token, progress, revision));
    });
    const Result result = request.method.answer({
        .session = session_,
        .params = request.params,
        .revision = revision,
        .client = request.peer.client,
        .cancellation = request.cancellation,
        .progress = [&](const Progress& progress) { gate.offer(progress, std::chrono::steady_clock::now()); },
        .ask_client =
            [&](std::string_view method, const CanonicalJson& params) {
              return client_requests_.ask(method, params, request.cancellation);
            },
    });
    gate.close();
    return result_message(request.id, result, revision);
  } catch (...) {
    return error_message(request.id, current_rpc_error());
  }
}

void Server::cancel(const std::string& id) {
  subscriptions_.cancel(id);
  const std::lock_guard lock(mutex_);
  const auto found = open_requests_.find(id);
  if (found == open_requests_.end()) return;
  OpenRequest& request = *found->second;
  // A call that has committed runs to its end, but the client has forgotten its id all the same.
  request.is_unwanted = true;
  request.cancellation.cancel();
  if (tool_calls_.withdraw(request.ticket) || reads_.withdraw(request.ticket)) forget(id);
}

// With the mutex held.
void Server::forget(const std::string& id) {
  open_requests_.erase(id);
  request_ended_.notify_all();
}

void Server::stop(std::chrono::milliseconds grace) {
  std::unique_lock lock(mutex_);
  const auto all_ended = [this] { return open_requests_.empty(); };
  request_ended_.wait_for(lock, grace, all_ended);
  for (const auto& [id, request] : open_requests_) request->cancellation.cancel();
  request_ended_.wait(lock, all_ended);
  subscriptions_.end_all();
}

}  // namespace rea::mcp
