#include "workers/capture/stage.h"

#include <arpa/inet.h>
#include <capnp/serialize.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "workers/capture/confinement.h"
#include "workers/capture/namespaces.h"
#include "workers/capture/paths.h"
#include "workers/capture/replay_server.h"
#include "workers/capture/shims.h"

namespace rea::capture {
namespace {

using wire::CaptureNetwork;

// On a private loopback nothing else can hold it, and runs stay alike even unnormalized.
constexpr std::uint16_t private_replay_port = 61080;

Failure unavailable(std::string message, std::string remedy) {
  return {ErrorCode::capability_unavailable, std::move(message), std::move(remedy)};
}

Enforcement choose_enforcement(const Prelude& prelude) {
  const Plan plan = prelude.plan;
  Enforcement enforcement{!prelude.namespace_refusal, landlock_abi(), plan.getNetwork(),
                          prelude.input_sockets};
  if (enforcement.namespaces) return enforcement;

  if (enforcement.landlock_abi == 0) {
    throw unavailable(
        fmt::format("This host has neither user namespaces nor Landlock, so it cannot confine a "
                    "program. {}",
                    *prelude.namespace_refusal),
        "Allow unprivileged user namespaces, or use a kernel with Landlock enabled.");
  }
  if (enforcement.network == CaptureNetwork::LOOPBACK) {
    if (!plan.getAcceptsNoNetwork()) {
      throw unavailable(
          fmt::format("A private loopback, which network_access \"loopback\" and replay need, takes "
                      "user namespaces, and this host refuses them. {}",
                      *prelude.namespace_refusal),
          "Allow unprivileged user namespaces, or set network_access to \"none\" (without replay) "
          "or \"host\".");
    }
    enforcement.network = CaptureNetwork::NONE;
  }
  return enforcement;
}

PathGrants grants_for(const Stage& stage) {
  PathGrants grants;
  const bool namespaces = stage.enforcement.namespaces;
  for (const Tree& tree : stage.prelude.view.trees) {
    if (tree.is_only_overlay) continue;
    // An overlay is not the folder that the descriptor names.
    if (tree.descriptor >= 0 && !(namespaces && tree.is_overlaid)) {
      grants.add(tree.descriptor, tree.writable ? PathAccess::modify : PathAccess::execute);
    } else {
      // In the namespaces, mounts already cover the holes.
      grants.add_around(tree.path, namespaces ? std::vector<std::string>{} : stage.view.hidden);
    }
  }
  for (const char* device : harmless_devices) grants.add(device, PathAccess::modify);
  grants.add(stage.pty.slave.get(), PathAccess::modify);
  grants.add("/proc", PathAccess::read);
  grants.add(stage.private_root->home(), PathAccess::modify);
  grants.add(stage.private_root->temporary(), PathAccess::modify);
  grants.add(stage.private_root->shims(), PathAccess::execute);
  if (namespaces) {
    grants.add("/", PathAccess::read);
    for (const char* own : {"/tmp", "/dev/shm", "/dev/pts"}) grants.add(own, PathAccess::modify);
  }
  return grants;
}

struct Listener {
  Fd socket;
  std::uint16_t port = 0;
};

Listener listen_on_loopback(CaptureNetwork network) {
  if (network == CaptureNetwork::NONE) return {};
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_port = htons(network == CaptureNetwork::LOOPBACK ? private_replay_port : 0),
                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  Fd listener(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make the replay socket"));
  checked(bind(listener.get(), any_address, size), "bind the replay socket");
  checked(listen(listener.get(), SOMAXCONN), "listen on the replay socket");
  checked(getsockname(listener.get(), any_address, &size), "read the replay port");
  return {std::move(listener), ntohs(address.sin_port)};
}

std::string working_directory_of(const Stage& stage) {
  if (!stage.plan.hasWorkingDirectory()) return stage.private_root->temporary();
  return stage.plan.getWorkingDirectory().getCanonical();
}

// Those of the user come first, as the version that a manager such as nvm has chosen does.
std::string folders_of_programs(const Stage& stage) {
  std::string path;
  for (const auto root : stage.plan.getExecutableRoots()) {
    if (root == "/" || view(root).find(':') != std::string_view::npos) continue;
    for (const std::string& folder : {std::string(root) + "/bin", std::string(root)}) {
      if (access((folder + "/.").c_str(), X_OK) == 0) path += ":" + folder;
    }
  }
  return path + ":/usr/local/bin:/usr/bin:/bin";
}

// Under the program's own Landlock rules, so that no name can reach further than the program itself.
void write_home_files(const Stage& stage) {
  for (const auto file : stage.plan.getHomeFiles()) {
    const std::string home = stage.private_root->home();
    const std::string path = resolve_lexically(home, view(file.getName()));
    if (!is_within(path, home)) throw capture_failure("One of home_files lies outside HOME.", {});
    for (std::size_t end = home.size(); (end = path.find('/', end + 1)) != std::string::npos;)
      mkdir(path.substr(0, end).c_str(), S_IRWXU);
    const Fd made(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!made) {
      throw capture_failure(
          fmt::format("Could not make {} in HOME: {}.", quote(view(file.getName())), errno_text(errno)),
          "Give each of home_files a path of its own.");
    }
    write_all(made.get(), view(file.getValue()));
  }
}

std::vector<std::string> environment_for(const Stage& stage, const Listener& replay) {
  const PrivateRoot& root = *stage.private_root;
  std::map<std::string, std::string> variables{{"TMPDIR", root.temporary()}};
  for (const auto variable : stage.plan.getEnvironment()) variables[variable.getName()] = variable.getValue();

  std::string& path = variables["PATH"];
  path = path.empty() ? root.shims() : root.shims() + ":" + path;
  if (stage.plan.getFindsPrograms()) path += folders_of_programs(stage);
  variables["HOME"] = root.home();
  variables["TERM"] = "xterm-256color";
  variables["PWD"] = working_directory_of(stage);
  variables["REA_PROCESS_RUN_ID"] = stage.run_id;
  if (replay.socket) {
    variables["REA_REPLAY_HTTP_URL"] = fmt::format("http://127.0.0.1:{}", replay.port);
    variables["REA_REPLAY_WEBSOCKET_URL"] = fmt::format("ws://127.0.0.1:{}/ws", replay.port);
  }

  std::vector<std::string> environment;
  for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

// Most programs never connect, so the server starts only when one does. No log is an empty log.
void run_replay(const Stage& stage, int listener, int channel) {
  keep_only({listener, channel});
  checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the replay server to its worker");
  std::array waiting{pollfd{.fd = listener, .events = POLLIN}, pollfd{.fd = channel, .events = POLLIN}};
  checked(poll(waiting.data(), waiting.size(), -1), "wait for a replay client");
  if (waiting[0].revents == 0) return;

  capnp::MallocMessageBuilder log;
  serve_replay(stage.plan, listener, channel, stage.clock, log.initRoot<wire::ProtocolLog>());
  capnp::writeMessageToFd(channel, log);
}

Fd watch_children() {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  checked(sigprocmask(SIG_BLOCK, &child, nullptr), "block SIGCHLD");
  // Orphans come to the tracer, so that none is left for an init that may not reap.
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the program's orphans");
  return Fd(checked(signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC), "watch for SIGCHLD"));
}

void add_spellings(std::vector<Substitution>& paths, wire::CapturePlan::Path::Reader path,
                   const std::string& label) {
  paths.push_back({resolve_lexically("/", view(path.getWritten())), label});
  paths.push_back({path.getCanonical(), label});
}

}  // namespace

Layers Stage::set() {
  enforcement = choose_enforcement(prelude);
  drop_privileges();
  // A tree with holes takes a descriptor for each of its pieces.
  set_limit(RLIMIT_NOFILE, 65536, 65536);

  private_root =
      enforcement.namespaces ? PrivateRoot::in_namespaces() : PrivateRoot::on_host(plan.getTemporaryFolder());
  install_shims(plan, prelude.shim_program.get(), private_root->shims());
  view = prelude.view;
  view.trees.insert(
      view.trees.end(),
      {{private_root->path()}, {private_root->home(), true}, {private_root->temporary(), true}});
  pty = Pty::open(plan.getColumns(), plan.getRows());
  const Listener listener = listen_on_loopback(enforcement.network);
  if (listener.socket) replay_port = listener.port;
  child_signals = watch_children();
  rules.emplace(enforcement, plan.getRecordsAttempts(), plan.getRecordsLookups());
  run_id = random_uuid();

  // Landlock lets a process inspect and signal only those whose domain lies within its own.
  const PathGrants grants = grants_for(*this);
  const Tcp tcp = enforcement.network == CaptureNetwork::NONE ? Tcp::denied : Tcp::allowed;
  restrict_paths(grants.rules(), tcp);
  write_home_files(*this);
  target.emplace(plan, pty, working_directory_of(*this), environment_for(*this, listener), grants, tcp,
                 *rules);

  // Keeps the program out of this process's /proc folder on a kernel without Landlock too.
  checked(prctl(PR_SET_DUMPABLE, 0), "shield the tracer");
  if (listener.socket)
    replay.emplace([&](int channel) { run_replay(*this, listener.socket.get(), channel); });
  std::vector<int> handles{target->handle()};
  if (replay) handles.push_back(replay->handle());
  if (const auto& janitor = private_root->janitor()) handles.push_back(janitor->handle());
  confine_tracer(enforcement.namespaces, handles);
  return {enforcement.landlock_abi, enforcement.namespaces};
}

Normalizer Stage::normalizer() const {
  const auto wanted = plan.getNormalization();
  Normalizer result{.ports = wanted.getPorts(), .replay_port = replay_port};
  for (const auto secret : wanted.getSecrets()) result.secrets.emplace_back(rea::view(secret));
  for (const auto rule : wanted.getPatterns()) {
    result.patterns.push_back(
        {std::string(rea::view(rule.getPattern())), std::string(rea::view(rule.getReplacement()))});
  }
  if (wanted.getPaths()) {
    result.random_texts.push_back({private_root->path(), "<temporary-root>"});
    // The executable first, so that two versions kept in the working directory read alike.
    add_spellings(result.paths, plan.getExecutable(), "<executable>");
    if (plan.hasPackageRoot()) {
      result.paths.push_back({resolve_lexically("/", rea::view(plan.getPackageRoot())), "<package>"});
    }
    if (plan.hasWorkingDirectory())
      add_spellings(result.paths, plan.getWorkingDirectory(), "<working-directory>");
    for (unsigned index = 0; const auto root : plan.getRoots()) {
      add_spellings(result.paths, root, fmt::format("<filesystem-root-{}>", index++));
    }
  }
  if (wanted.getPids()) {
    result.random_texts.push_back({run_id, "<run-id>"});
    if (!enforcement.namespaces || target->pid() == namespaced_root_pid) result.pid = target->pid();
  }
  return result;
}

}  // namespace rea::capture
