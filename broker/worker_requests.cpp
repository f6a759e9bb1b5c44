// Starting and ending workers. The session chooses a kind and hands over descriptors that it already holds.
// Whatever gives a worker more than those comes from a permit or the settings.

#include <algorithm>
#include <utility>

#include "broker/launch/capture_site.h"
#include "broker/launch/host_programs.h"
#include "broker/launch/worker_process.h"
#include "broker/requests.h"
#include "ipc/broker_wire.h"
#include "ipc/shared/words.h"
#include "ipc/wire.h"
#include "policy/settings.h"

namespace rea::broker {
namespace {

using Launch = wire::BrokerRequest::Launch::Reader;

constexpr std::uint64_t most_plan_bytes = 64 << 20;

bool may_read_disk_images(const State& state) {
  return std::ranges::any_of(state.handles.all<HeldCall>(), [](const auto& call) {
    const std::lock_guard lock(call->mutex);
    return std::ranges::any_of(call->permits, [](const Permit& permit) {
      return permit.scope().capability == Capability::native_mount && permit.scope().mount;
    });
  });
}

FolderGate::MakeOutput outputs_in(const std::shared_ptr<HeldFolder>& folder) {
  return [folder](std::size_t number) {
    const std::lock_guard lock(folder->mutex);
    errno = EINVAL;
    return folder->is_released ? Fd() : folder->tree.create_file(number);
  };
}

// Each argument is the role of a descriptor.
void prepare_artifact(const State& state, Launch asked, WorkerRecipe& recipe, HeldWorker& worker) {
  recipe.arguments = from_wire(asked.getArguments());
  KJ_REQUIRE(recipe.arguments.size() == recipe.descriptors.size(), "descriptors without roles");
  for (std::size_t index = 0; index < recipe.arguments.size(); ++index) {
    const std::string& role = recipe.arguments[index];
    KJ_REQUIRE(
        is_one_of(role, {"file", "folder", "batch"}) || (role == "image" && may_read_disk_images(state)),
        "a role that is unknown or not permitted");
    if (role == "folder") worker.folder = recipe.descriptors[index].duplicate();
  }
  FolderGate::MakeOutput make_output;
  if (asked.getOutputFolder() != 0)
    make_output = outputs_in(state.handles.get<HeldFolder>(asked.getOutputFolder()));
  if (!worker.folder && !make_output) return;
  recipe.arguments.insert(recipe.arguments.begin(), "gate");
  recipe.descriptors.insert(
      recipe.descriptors.begin(),
      worker.gate.emplace(worker.folder.get(), std::move(make_output)).take_worker_end());
}

// One decision, which may have used up a grant, is good for one run. Returns its permits.
std::vector<Permit> spend_on_capture(HeldCall& call) {
  const std::lock_guard lock(call.mutex);
  const bool is_first = !std::exchange(call.has_captured, true);
  KJ_REQUIRE(is_first, "a second capture on one decision");
  return call.permits;
}

// The descriptors are the scenario's plan and the means to stop it.
void prepare_capture(const Exchange& exchange, Launch asked, WorkerRecipe& recipe) {
  const State& state = exchange.state;
  const Permit permit = exchange.permit(asked.getPermit());
  KJ_REQUIRE(
      permit.scope().capability == Capability::process_capture && permit.scope().executables.size() == 1,
      "a capture without its permit");
  KJ_REQUIRE(recipe.descriptors.size() == 2, "a capture without its plan");
  const std::vector<Permit> decided =
      spend_on_capture(*state.handles.get<HeldCall>(asked.getPermit().getCall()));
  CaptureSite site = site_of(permit, *state.authority, state.variable("TMPDIR"));
  for (const Permit& other : decided) {
    if (other.scope().capability == Capability::target_read) add_input(site, other);
  }
  for (const auto variable : asked.getEnvironment()) {
    const std::string name(view(variable.getName()));
    KJ_REQUIRE(std::ranges::count(permit.scope().environment_names, name) > 0,
               "a variable that was not permitted");
    if (variable.hasValue()) {
      site.environment.emplace_back(name, view(variable.getValue()));
    } else if (const char* inherited = state.variable(name)) {
      site.environment.emplace_back(name, inherited);
    }
  }
  recipe = capture_recipe(std::move(site), read_sealed(recipe.descriptors[0], most_plan_bytes),
                          std::move(recipe.descriptors[1]));
}

}  // namespace

void launch(Exchange& exchange) {
  State& state = exchange.state;
  const Launch asked = exchange.request.getLaunch();
  state.command_scopes.note_reading(CommandScopes::Reading::input);

  const auto worker = std::make_shared<HeldWorker>();
  const std::string& kind = worker->kind = view(asked.getKind());
  WorkerRecipe recipe{.kind = kind, .descriptors = std::move(exchange.received)};
  if (kind == "artifact") {
    prepare_artifact(state, asked, recipe, *worker);
  } else if (kind == "capture") {
    prepare_capture(exchange, asked, recipe);
  } else if (kind == "hopper") {
    recipe.arguments = hopper_arguments(*state.authority->settings(), from_wire(asked.getArguments()));
  } else if (kind == "apple" && !recipe.descriptors.empty()) {
    recipe.arguments = {find_swift_demangle(state.variable("PATH")).value_or("")};
  } else {
    KJ_REQUIRE(is_one_of(kind, {"apple", "code", "content", "native", "reference", "terminal"}),
               "an unknown worker");
  }

  StartedWorker started = start_worker(recipe);
  exchange.to_send.push_back(std::move(started.socket));
  // The session can wait on it. Its filter lets it send no signal through it.
  exchange.to_send.push_back(started.process.duplicate_pidfd());
  worker->process.emplace(std::move(started.process));
  exchange.reply.setHandle(state.handles.add(worker));
}

void stop(Exchange& exchange) {
  const auto asked = exchange.request.getStop();
  const auto worker = exchange.state.handles.get<HeldWorker>(asked.getHandle());
  OwnedProcess& process = *worker->process;
  if (asked.getKills()) process.kill();
  if (const std::optional<ExitStatus> status = process.status()) {
    exchange.reply.initExit().setBySignal(status->by_signal);
    exchange.reply.getExit().setNumber(status->number);
  } else if (!asked.getKills()) {
    const ProcessorUse use = process.processor_use();
    exchange.reply.initProcessorUse().setNanoseconds(use.spent.count());
    exchange.reply.getProcessorUse().setRunnableThreads(use.runnable_threads);
  }
}

}  // namespace rea::broker
