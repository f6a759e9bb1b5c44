#include "broker/launch/capture_site.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <fmt/core.h>
#include <kj/debug.h>
#include <unistd.h>

#include "ipc/broker_wire.h"
#include "ipc/capture.capnp.h"
#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "ipc/wire.h"
#include "policy/paths.h"
#include "policy/settings.h"

namespace rea::broker {
namespace {

Failure unusable(const std::string& field, const std::string& path, std::string_view fault,
                 std::string remedy) {
  return Failure(ErrorCode::process_capture_failed,
                 fmt::format("The scenario's {}, {}, {}.", field, quote(path), fault), std::move(remedy))
      .with("field", field);
}

// No mount or Landlock rule can keep a program that may write a folder from replacing what is in it.
void check_root(const std::string& field, const std::string& root,
                const std::vector<std::string>& own_paths) {
  const std::string remedy = "Give the program a folder of its own.";
  if (root == "/") throw unusable(field, root, "would let the program write everywhere", remedy);
  for (const std::string& own : own_paths) {
    if (is_within(own, root)) {
      throw unusable(field, root,
                     fmt::format("holds REA's own {}, which the program must not reach", quote(own)), remedy);
    }
  }
}

void impose(const CaptureSite& site, wire::CapturePlan::Builder plan) {
  const std::vector<std::string>& roots = site.scope.roots;
  const bool has_its_roots = plan.hasWorkingDirectory() ? plan.getRoots().size() + 1 == roots.size()
                                                        : plan.getRoots().size() == 0 && roots.empty();
  KJ_REQUIRE(has_its_roots, "a plan with other roots than its permit");
  plan.getExecutable().setCanonical(site.scope.executables.front());
  if (!roots.empty()) plan.getWorkingDirectory().setCanonical(roots.front());
  for (unsigned index = 1; index < roots.size(); ++index)
    plan.getRoots()[index - 1].setCanonical(roots[index]);
  auto inputs = plan.initInputs(site.inputs.size());
  for (unsigned index = 0; index < inputs.size(); ++index) inputs.set(index, site.inputs[index].first);
  to_wire(site.executable_roots, plan.initExecutableRoots(site.executable_roots.size()));
  to_wire(site.hidden_paths, plan.initHiddenPaths(site.hidden_paths.size()));
  plan.setTemporaryFolder(site.temporary_folder);
  plan.setNetwork(site.scope.network == Network::external   ? wire::CaptureNetwork::HOST
                  : site.scope.network == Network::loopback ? wire::CaptureNetwork::LOOPBACK
                                                            : wire::CaptureNetwork::NONE);
  auto variable = site.environment.begin();
  for (auto out : plan.initEnvironment(site.environment.size())) {
    out.setName(variable->first);
    out.setValue(variable++->second);
  }
  // The worker makes a file of each name before it is confined.
  for (auto shim : plan.getShims()) {
    const std::string_view name = view(shim.getName().asReader());
    KJ_REQUIRE(!name.empty() && name.find('/') == name.npos, "a path for a shim's name");
  }
}

}  // namespace

std::string temporary_folder(const char* tmpdir) {
  return resolve_path(tmpdir != nullptr && tmpdir[0] == '/' ? tmpdir : "/tmp").path;
}

CaptureSite site_of(const Permit& permit, const Authority& authority, const char* tmpdir) {
  const auto settings = authority.settings();
  CaptureSite site{permit.scope(),        permit.open_executable(), {}, settings->process_executable_roots,
                   authority.own_paths(), temporary_folder(tmpdir)};
  const mode_t mode = status_of(site.executable.get()).st_mode;
  if (!S_ISREG(mode) || (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) {
    throw unusable("executable", site.scope.executables.front(), "is not an executable file",
                   "Name a program, or make it executable with chmod +x.");
  }
  for (std::size_t index = 0; index < site.scope.roots.size(); ++index) {
    const std::string field =
        index == 0 ? "working_directory" : fmt::format("filesystem_roots[{}]", index - 1);
    check_root(field, permit.path(index), site.hidden_paths);
    site.roots.push_back(permit.open(index));
  }
  if (!site.roots.empty() && !S_ISDIR(status_of(site.roots.front().get()).st_mode)) {
    throw unusable("working_directory", permit.path(), "is not a folder", "Name a folder.");
  }
  if (!settings->home_folder.empty()) site.hidden_paths.push_back(resolve_path(settings->home_folder).path);
  return site;
}

void add_input(CaptureSite& site, const Permit& target) {
  const std::string& path = target.path();
  // Landlock can only add access, so an input can have no holes and cannot be cut out of a writable root.
  for (const std::string& hidden : site.hidden_paths) {
    if (!is_within(hidden, path)) continue;
    throw unusable("read_only_inputs", path,
                   fmt::format("holds {}, which the program must not reach", quote(hidden)),
                   "Name only the files or folders that it needs.");
  }
  for (const std::string& root : site.scope.roots) {
    if (!is_within(path, root)) continue;
    throw unusable("read_only_inputs", path, fmt::format("lies in the writable {}", quote(root)),
                   "Keep it outside the working directory and filesystem_roots.");
  }
  site.inputs.emplace_back(path, target.open());
}

WorkerRecipe capture_recipe(CaptureSite site, std::string_view plan, Fd stop) {
  kj::ArrayInputStream bytes(as_data(plan));
  // A plan that points into itself must not grow much in the copy.
  capnp::InputStreamMessageReader given(bytes,
                                        {.traversalLimitInWords = 2 * plan.size() / sizeof(capnp::word)});
  capnp::MallocMessageBuilder message;
  message.setRoot(given.getRoot<wire::CapturePlan>());
  impose(site, message.getRoot<wire::CapturePlan>());

  Fd file = make_memory_file("capture-plan");
  write_all(file.get(), view(capnp::Data::Reader(capnp::messageToFlatArray(message).asBytes())));
  checked(lseek(file.get(), 0, SEEK_SET), "rewind the capture plan");
  seal_memory_file(file.get());

  WorkerRecipe recipe{.kind = "capture"};
  for (Fd* descriptor : {&file, &stop, &site.executable})
    recipe.descriptors.push_back(std::move(*descriptor));
  for (Fd& root : site.roots) recipe.descriptors.push_back(std::move(root));
  for (auto& [path, input] : site.inputs) recipe.descriptors.push_back(std::move(input));
  return recipe;
}

}  // namespace rea::broker
