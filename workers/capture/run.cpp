#include "workers/capture/run.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <exception>

#include "ipc/shared/text.h"
#include "workers/capture/memory_use.h"
#include "workers/capture/paths.h"
#include "workers/capture/work_timer.h"

namespace rea::capture {
namespace {

using namespace std::chrono_literals;
using Checkpoint = wire::CapturePlan::Checkpoint;

constexpr Millis memory_check_interval = 100;
constexpr auto time_to_die = 20s;
constexpr std::size_t max_replay_log_bytes = 32 << 20;

// So that a busy program cannot keep the timers, or a cancellation, waiting.
constexpr int stops_per_turn = 64;
constexpr int reads_per_turn = 32;

void discard_signal(int signals) {
  signalfd_siginfo ignored;
  [[maybe_unused]] const ssize_t size = read(signals, &ignored, sizeof ignored);
}

// The names and change times of what the program may write but no snapshot covers.
class UndeclaredFiles {
 public:
  // None if they cannot all be seen.
  static std::optional<Digest> fingerprint(Plan plan) {
    UndeclaredFiles files(plan);
    const bool is_whole =
        !plan.hasWorkingDirectory() ||
        files.visit(working_directory_descriptor, ".", plan.getWorkingDirectory().getCanonical(), 0);
    return is_whole ? std::optional(files.hasher_.finish()) : std::nullopt;
  }

 private:
  static constexpr std::size_t max_entries = 10'000;
  static constexpr int max_depth = 64;

  explicit UndeclaredFiles(Plan plan) : plan_(plan) {}

  bool visit(int parent, const std::string& name, const std::string& path, int depth) {
    for (const auto root : plan_.getRoots()) {
      if (is_within(path, view(root.getCanonical()))) return true;
    }
    struct stat status{};
    if (++entries_ > max_entries || depth > max_depth) return false;
    if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
    const timespec changed = S_ISDIR(status.st_mode) ? timespec{} : status.st_ctim;
    hasher_.update(fmt::format("{} {} {}.{}\n", path, status.st_mode, changed.tv_sec, changed.tv_nsec));
    if (!S_ISDIR(status.st_mode)) return true;

    const Fd folder = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
    if (!folder) return false;
    std::vector<std::string> members = list_folder(folder.get(), max_entries);
    std::sort(members.begin(), members.end());
    return std::all_of(members.begin(), members.end(), [&](const std::string& member) {
      return visit(folder.get(), member, fmt::format("{}/{}", path, member), depth + 1);
    });
  }

  Plan plan_;
  Sha256 hasher_;
  std::size_t entries_ = 0;
};

}  // namespace

Run::Run(Stage& stage)
    : stage_(stage),
      plan_(stage.plan),
      clock_(stage.clock),
      normalizer_(stage.normalizer()),
      transcript_(plan_, normalizer_),
      snapshots_(plan_),
      lineage_(stage.target->pid(), stage.target->handle(), plan_.getLimits().getProcesses(), clock_),
      shims_(plan_, stage.private_root->shims(), clock_),
      attempts_(plan_, clock_),
      private_folders_(stage.private_root->home(), stage.private_root->temporary(),
                       stage.enforcement.namespaces, stage.view),
      files_(plan_, clock_, stage.view, private_folders_, attempts_),
      network_(attempts_, normalizer_.chosen_ports, plan_.getRecordsLookups()),
      guard_(*stage.rules, stage.enforcement, stage.view, lineage_, shims_, attempts_, files_, network_),
      tracer_(lineage_, guard_),
      interactions_(plan_, stage.pty, lineage_, transcript_),
      next_memory_check_(memory_check_interval) {
  for (const auto checkpoint : plan_.getCheckpoints()) {
    pending_.push_back({checkpoint});
    // What the program printed is then seen before whatever it does next is let through.
    if (checkpoint.isLiteral()) tracer_.before_resuming = [this] { read_output(); };
  }
  tracer_.on_first_execution = [this](Tracee root) { check_executable(root); };
}

void Run::perform() {
  std::exception_ptr failure;
  try {
    const auto undeclared = UndeclaredFiles::fingerprint(plan_);
    launch();
    follow_root();
    settle();
    if (!undeclared || undeclared != UndeclaredFiles::fingerprint(plan_)) {
      attempts_.record(AttemptKind::FILE, "write", plan_.getWorkingDirectory().getCanonical(),
                       undeclared ? std::optional(0L) : std::nullopt);
    }
    if (end_processes()) collect_leftovers();
  } catch (...) {
    failure = std::current_exception();
  }
  clean_up();
  if (failure) std::rethrow_exception(failure);
  read_output();
  executable_changed_ = !is_untouched(executable_status_, status_of(executable_descriptor));
}

void Run::launch() {
  executable_status_ = status_of(executable_descriptor);
  executable_digest_ =
      digest_of(executable_descriptor, static_cast<std::uint64_t>(executable_status_.st_size));
  snapshots_.take("before", 0);
  check_not_stopped();
  setup_time_ = clock_.now();
  stage_.clock.restart();
  stage_.target->release();
}

// The kernel lets nobody write to a running image. A script has no such lock and its interpreter
// opens it by name, so it is looked at once more when the run is over.
void Run::check_executable(Tracee root) const {
  std::array<char, 4> magic{};
  read_at(executable_descriptor, magic, 0);
  const bool is_image = std::string_view(magic.data(), magic.size()) == "\177ELF";

  struct stat loaded{};
  const bool is_readable = is_image && stat(root.proc_path("exe").c_str(), &loaded) == 0;
  if (!is_readable) stat(stage_.target->path().c_str(), &loaded);
  if (is_untouched(executable_status_, loaded)) return;
  throw capture_failure(fmt::format("{} changed between being hashed and being started, so it was not run.",
                                    quote(stage_.target->path())),
                        "Wait until nothing is writing to it, and capture again.");
}

void Run::follow_root() {
  WorkTimer dying(time_to_die);
  Millis last_tick = 0;
  while (!lineage_.root_has_ended()) {
    const Millis now = clock_.now();
    const Millis idle_deadline = last_output_ + plan_.getIdleTimeoutMs();
    if (!ending_ && (now >= plan_.getTimeoutMs() || now >= idle_deadline)) {
      ending_ = now >= plan_.getTimeoutMs() ? Ending::TIMEOUT : Ending::IDLE_TIMEOUT;
      lineage_.kill_root();
    }
    if (ending_) {
      if (now - last_tick >= WorkTimer::tick.count()) {
        dying.count_tick(lineage_.threads());
        last_tick = now;
      }
      if (dying.has_run_out()) throw capture_failure("The program could not be killed.", {});
      turn(now + memory_check_interval);
    } else {
      turn(std::min(
          {plan_.getTimeoutMs(), idle_deadline, interactions_.advance(now).value_or(idle_deadline)}));
    }
  }
  if (tracer_.on_first_execution && !ending_) stage_.target->throw_start_failure();
  // A program that ended by itself just as its time ran out was not timed out.
  const bool timed_out = ending_ == Ending::TIMEOUT || ending_ == Ending::IDLE_TIMEOUT;
  if (timed_out && !lineage_.processes().front().ended_by_capture) ending_.reset();

  interactions_.abandon(clock_.now());
  read_output();
  fire_checkpoints(Checkpoint::ROOT_EXIT);
}

void Run::settle() {
  const Millis start = clock_.now();
  const Millis deadline = start + plan_.getSettleMs();
  while (!lineage_.is_empty() && clock_.now() < deadline) turn(deadline);
  // System V memory outlives the processes, so a short run cannot slip between two checks.
  next_memory_check_ = 0;
  enforce_memory_limit();
  quiesced_ = lineage_.is_empty();
  settlement_time_ = clock_.now() - start;

  read_output();
  fire_checkpoints(Checkpoint::SETTLED);
  pending_.clear();
  snapshots_.take("after_settlement", clock_.now());
}

void Run::turn(Millis deadline) {
  deadline = std::min(deadline, next_memory_check_);
  for (const PendingCheckpoint& pending : pending_) {
    if (pending.checkpoint.isAtMs()) deadline = std::min(deadline, pending.checkpoint.getAtMs());
  }
  const Millis now = clock_.now();
  const auto terminal_events =
      static_cast<short>(POLLIN | (interactions_.has_unwritten_input() ? POLLOUT : 0));
  std::array sources{pollfd{stage_.child_signals.get(), POLLIN},
                     pollfd{stage_.pty.master.get(), terminal_events}, pollfd{stop_descriptor, POLLIN}};
  const auto& [children, terminal, stop] = sources;
  poll(sources.data(), sources.size(),
       stops_are_waiting_ || deadline <= now ? 0 : static_cast<int>(deadline - now));

  if (stop.revents != 0) check_not_stopped();
  if ((terminal.revents & POLLIN) != 0) read_output();
  if (children.revents != 0) {
    discard_signal(children.fd);
    stops_are_waiting_ = true;
  }
  for (int handled = 0; stops_are_waiting_ && handled < stops_per_turn; ++handled) {
    interactions_.on_activity();
    const auto progress = handled == 0 ? tracer_.handle_next() : tracer_.handle_next_if_soon();
    stops_are_waiting_ = progress == Tracer::Progress::handled_one;
    if (lineage_.has_too_many_processes()) stop_at(Ending::PROCESS_LIMIT);
  }
  enforce_memory_limit();
  fire_checkpoints(Checkpoint::AT_MS);
}

void Run::read_output() {
  std::array<char, 16384> buffer;
  int reads = 0;
  for (; reads < reads_per_turn; ++reads) {
    const ssize_t size = read(stage_.pty.master.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    last_output_ = clock_.now();
    interactions_.on_output(last_output_);
    transcript_.append({buffer.data(), static_cast<std::size_t>(size)}, last_output_);
  }
  if (reads > 0) fire_checkpoints(Checkpoint::LITERAL);
}

// Each process also has this much as its own hard limit. The sum can only be sampled.
void Run::enforce_memory_limit() {
  if (clock_.now() < next_memory_check_) return;
  const std::uint64_t used = memory_in_use(lineage_.threads_by_process(), stage_.enforcement.namespaces);
  if (used > plan_.getLimits().getMemoryBytes()) stop_at(Ending::MEMORY_LIMIT);
  next_memory_check_ = clock_.now() + memory_check_interval;
}

void Run::stop_at(Ending limit) {
  if (ending_ == Ending::PROCESS_LIMIT || ending_ == Ending::MEMORY_LIMIT) return;
  ending_ = limit;
  lineage_.kill_all();
}

void Run::fire_checkpoints(Checkpoint::Which trigger) {
  const auto is_due = [&](PendingCheckpoint& pending) {
    const Checkpoint::Reader checkpoint = pending.checkpoint;
    if (checkpoint.which() != trigger) return false;
    if (checkpoint.isAtMs()) return clock_.now() >= checkpoint.getAtMs();
    if (!checkpoint.isLiteral()) return true;
    const auto literal = checkpoint.getLiteral();
    return transcript_.count(view(literal.getValue()), pending.search) >= literal.getOccurrence();
  };
  for (auto pending = pending_.begin(); pending != pending_.end();) {
    if (is_due(*pending)) {
      snapshots_.take(pending->checkpoint.getName(), clock_.now());
      pending = pending_.erase(pending);
    } else {
      ++pending;
    }
  }
}

bool Run::end_processes() {
  tracer_.before_resuming = nullptr;
  tracer_.on_first_execution = nullptr;
  lineage_.kill_all();
  for (WorkTimer timer(time_to_die); !timer.has_run_out();) {
    const Tracer::Progress progress = tracer_.handle_next();
    if (progress == Tracer::Progress::nothing_left) return true;
    if (progress == Tracer::Progress::handled_one) continue;
    if (timer.wait_for(stage_.child_signals.get(), lineage_.threads()))
      discard_signal(stage_.child_signals.get());
  }
  return false;
}

void Run::collect_leftovers() {
  leftovers_ = private_folders_.collect(plan_.getLimits());
  if (!plan_.getNormalization().getPaths()) return;
  normalizer_.random_words = files_.random_words(leftovers_, snapshots_.taken().back());
  if (normalizer_.pid) normalizer_.random_words.erase(std::to_string(*normalizer_.pid));
}

void Run::clean_up() {
  std::vector<std::string> remaining;
  if (!end_processes()) remaining.emplace_back("process");
  if (stage_.replay) replay_log_ = stage_.replay->finish(20s, max_replay_log_bytes);
  if (!stage_.private_root->remove()) remaining.emplace_back("temporary_root");
  if (remaining.empty()) return;

  const bool has_process = remaining.front() == "process";
  throw Failure(ErrorCode::cleanup_incomplete,
                has_process ? "A process of the program was killed but has not ended."
                            : "The program's private folder could not be removed.",
                has_process ? "It is stuck in the kernel, most likely on a file system that does not answer."
                            : fmt::format("Remove {} yourself.", quote(stage_.private_root->path())))
      .with("cleanup", "incomplete")
      .with("resources", std::move(remaining));
}

}  // namespace rea::capture
