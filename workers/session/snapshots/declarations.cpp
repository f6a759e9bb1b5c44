// The cache in front of cacheable tools, the flag --snapshot, and rea://snapshot.

#include <utility>

#include "workers/session/packages/identify.h"
#include "workers/session/snapshots/snapshot_file.h"

namespace rea {
namespace {

Outcome run_with_snapshot(Call& call, const Handler& run) {
  const Permit& file = call.permit(0);
  const auto identity = identify_target(call, call.target());
  require_snapshot_target(call.session(), identity.get());
  call.session().set_target(identity);
  if (file.open_if_present()) {
    load_snapshot(call, file, *identity, AnswerCache::Replay::unchanged);
  }
  Outcome outcome = run(call);
  if (call.session().state<AnswerCache>()->has_new_answers())
    save_snapshot(call, call.permit(1), OutputFile::Existing::replace);
  return outcome;
}

void add_snapshot_flag(Command& command, const Catalog& catalog) {
  if (!command.handler) {
    command.target = TargetUse::examines;
    command.input = catalog.find_operation(command.operation)->input;
    command.handler = [tool = std::exchange(command.operation, {})](Call& call) {
      return call.invoke(tool, call.arguments().as_given().without("snapshot").json());
    };
  }
  command.input.push_back(
      Field::text("snapshot", "A file in which to keep answers and find them again.").at_least(1));
  command.scopes = [name = command.name](const Arguments& arguments, const Session&) -> std::vector<Request> {
    const auto path = arguments.optional_text("snapshot");
    if (!path) return {};
    return {
        snapshot_request(Capability::snapshot_read, *path, PathMode::creatable, name + ":snapshot_read"),
        snapshot_request(Capability::snapshot_write, *path, PathMode::creatable, name + ":snapshot_write")};
  };
  command.handler = [run = command.handler](Call& call) {
    return call.arguments().has("snapshot") ? run_with_snapshot(call, run) : run(call);
  };
}

std::optional<CanonicalJson> current_snapshot_text(const Session& session) {
  std::string text;
  try {
    current_snapshot(session).stream([&](std::string_view piece) { text += piece; });
  } catch (const Failure&) {
    return std::nullopt;
  }
  return CanonicalJson::adopt(std::move(text));
}

Resource snapshot_resource() {
  return {.name = "analysis-snapshot",
          .uri_template = "rea://snapshot/{snapshotDigest}",
          .description = "The open target's analysis snapshot, while its digest is this one.",
          .read =
              [](Session& session, const Resource::Variables& variables) {
                const auto text = current_snapshot_text(session);
                return text && text->digest().hex() == variables.at("snapshotDigest") ? text : std::nullopt;
              },
          .instances = [](Session& session) -> std::vector<ResourceLink> {
            const auto text = current_snapshot_text(session);
            if (!text) return {};
            return {{"rea://snapshot/" + text->digest().hex(), "analysis-snapshot",
                     "The current analysis snapshot."}};
          }};
}

}  // namespace

void add_snapshots(Catalog& catalog) {
  for (Operation& tool : catalog.operations) {
    if (tool.is_cacheable || tool.mutation != Mutation::none) tool.handler = AnswerCache::in_front_of(tool);
  }
  for (Command& command : catalog.commands) {
    if (command.takes_snapshot) add_snapshot_flag(command, catalog);
  }
  catalog.resources.push_back(snapshot_resource());
}

}  // namespace rea
