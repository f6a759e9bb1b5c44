#include "workers/capture/file_watch.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "workers/capture/paths.h"

namespace rea::capture {
namespace {

constexpr std::size_t max_own_files = 4096;
constexpr std::size_t max_given_bytes = 64 << 20;

// The kernel checks every folder above a file at each call, so a chain of them costs the square of its
// length.
constexpr std::ptrdiff_t max_path_depth = 512;

PathUse read_whole_path(Tracee caller, const SystemCall& call, int subject, int folder) {
  const auto path = caller.read_path(call.pointer(subject));
  if (!path) return {};
  std::optional<std::string> base;
  if (!path->starts_with('/')) {
    base = read_link(AT_FDCWD,
                     caller.proc_path(Tracee::folder_entry(folder < 0 ? AT_FDCWD : call.integer(folder))));
    if (!base && errno == ENAMETOOLONG) return {.is_too_deep = true};
  }
  std::string whole = resolve_lexically(base.value_or(""), *path);
  const bool is_too_deep = std::ranges::count(whole, '/') > max_path_depth;
  return {.path = std::move(whole), .is_too_deep = is_too_deep};
}

void read_flags_and_mode(Tracee caller, const CallRule& rule, const SystemCall& call, PathUse& use) {
  const std::uint64_t next = call.pointer(rule.subject + 1);
  std::array<std::uint64_t, 2> how{next, call.pointer(rule.subject + 2)};
  if (rule.number == SYS_openat2 && !caller.read_memory(next, std::as_writable_bytes(std::span(how))))
    how = {};
  if (rule.name == "mkdir") how = {0, next};
#ifdef SYS_creat
  if (rule.number == SYS_creat) how = {O_CREAT | O_WRONLY, next};
#endif
  use.flags = how[0];
  use.mode = how[1] & ALLPERMS;
}

bool is_read(const CallRule& rule, const PathUse& use) {
  return rule.name == "open" && (use.flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY;
}

bool is_system_path(std::string_view path) {
  return std::any_of(std::begin(system_folders), std::end(system_folders),
                     [&](const char* folder) { return is_within(path, folder); });
}

// /bin and /lib are often links, which the view has but does not list.
bool is_linked_into_usr(const View& view, std::string_view path) {
  return is_system_path(path) && !view.shows(path.substr(0, path.find('/', 1)));
}

// tar and cp also create files exclusively, but only to write them.
bool is_like_mkstemp(const CallRule& rule, const PathUse& use) {
  if (rule.name == "mkdir") return use.mode == S_IRWXU;
  return (use.flags & (O_ACCMODE | O_CREAT | O_EXCL)) == (O_RDWR | O_CREAT | O_EXCL) &&
         use.mode == (S_IRUSR | S_IWUSR);
}

}  // namespace

FileWatch::FileWatch(Plan plan, const RunClock& clock, const View& view, const PrivateFolders& folders,
                     AttemptLog& attempts)
    : plan_(plan), view_(view), folders_(folders), attempts_(attempts), accesses_(plan, clock) {
  // The clock that stamps files.
  clock_gettime(CLOCK_REALTIME_COARSE, &start_);
}

const PrivateFolder* FileWatch::private_folder_of(const std::string& path) const {
  const PrivateFolder* folder = folders_.holding(path);
  if (folder == nullptr || path == folder->path || view_.lets_write(folder->path)) return folder;
  return view_.shows(path) || view_.leads_to_tree(path) ? nullptr : folder;
}

bool FileWatch::is_hidden(const std::string& path) const {
  if (view_.shows(path) || view_.leads_to_tree(path)) return false;
  if (is_linked_into_usr(view_, path)) return false;
  const std::string top = path.substr(0, path.find('/', 1));
  return top != "/proc" && top != "/sys" && (top != "/dev" || is_within(path, "/dev/shm"));
}

std::optional<PathUse> FileWatch::on_entry(Tracee caller, const CallRule& rule,
                                           const SystemCall& call) const {
  PathUse use = read_whole_path(caller, call, rule.subject, rule.folder);
  if (rule.treatment == Treatment::watch_lookup) {
    const bool matters = !use.path || private_folder_of(*use.path) != nullptr || is_hidden(*use.path);
    return matters ? std::optional(use) : std::nullopt;
  }
  if (rule.name == "open" || rule.name == "mkdir") read_flags_and_mode(caller, rule, call, use);
  if (rule.name == "rename" || rule.name == "link") {
    use.source =
        (rule.folder < 0 ? read_whole_path(caller, call, 0, -1) : read_whole_path(caller, call, 1, 0)).path;
  }
  return use;
}

void FileWatch::on_return(Tracee caller, const CallRule& rule, const PathUse& use, long result) {
  if (!use.path) {
    // A process that has made itself undumpable keeps its memory from the tracer too.
    has_unread_path_ |= result != -EFAULT && result != -ENAMETOOLONG;
    return;
  }
  record(rule, use, *use.path, result);
  if (use.source) record(rule, use, *use.source, result);
  if (rule.name == "open" && result >= 0) record_opened(caller, rule, use, result);
  note_name(rule, use, result);

  const bool is_loaded = result >= 0 && (is_read(rule, use) || rule.name == "execve");
  if (is_loaded && own_files_.size() < max_own_files && !is_system_path(*use.path) &&
      view_.shows(*use.path)) {
    own_files_.insert(*use.path);
  }
}

void FileWatch::record(const CallRule& rule, const PathUse& use, const std::string& path, long result) {
  const bool is_lookup = rule.treatment == Treatment::watch_lookup;
  // What the sandbox hides is missing to the program. What is missing from its view is just missing.
  const bool is_in_view = view_.shows(path) || is_linked_into_usr(view_, path) || is_within(path, "/proc");
  const bool is_refused =
      result == -EACCES || result == -EPERM || result == -EROFS || (result == -ENOENT && !is_in_view);
  if (is_refused && !is_lookup) {
    attempts_.record(AttemptKind::FILE, rule.name, path, result);
    return;
  }
  const PrivateFolder* folder = private_folder_of(path);
  if (folder == nullptr && !is_lookup) return;
  // All that a temporary folder holds is the program's own, and is recorded if it is left there.
  const bool is_listing = folder != nullptr && path == folder->path && is_read(rule, use);
  if (folder != nullptr && folder->is_temporary && result != -ENOENT && !is_listing) return;

  const std::string_view operation = rule.name != "open" ? rule.name : is_read(rule, use) ? "read" : "write";
  accesses_.record(AttemptKind::FILE, operation, path, result);
}

// A link, or /proc/self/root, leads into HOME without naming it.
void FileWatch::record_opened(Tracee caller, const CallRule& rule, const PathUse& use, long descriptor) {
  const std::string opened = caller.proc_link(Tracee::folder_entry(static_cast<int>(descriptor)));
  const PrivateFolder* folder = folders_.holding(opened);
  if (folder != nullptr && !folder->is_temporary && opened != *use.path && !opened.ends_with(" (deleted)"))
    record(rule, use, opened, descriptor);
}

void FileWatch::note_name(const CallRule& rule, const PathUse& use, long result) {
  const std::string& path = *use.path;
  const PrivateFolder* folder = private_folder_of(path);
  const bool is_temporary = folder != nullptr && folder->is_temporary;
  const Naming naming{.like_mkstemp = is_like_mkstemp(rule, use),
                      .is_folder = rule.name == "mkdir",
                      .at_top = folder_of(path) == (is_temporary ? folder->path : "/tmp")};
  const bool creates = (use.flags & O_CREAT) != 0 || naming.is_folder || use.source ||
                       rule.name == "symlink" || rule.name == "mknod";
  // Without namespaces /tmp refuses every name, and `mktemp -u` only looks for the one that it drew.
  const bool is_tried = creates ? naming.at_top : is_temporary && view_.shows(path) && naming.at_top;
  if ((creates && result >= 0) || is_tried) names_.note_created(file_name(path), naming);
}

void FileWatch::note_given_texts() {
  for (const auto argument : plan_.getArguments()) names_.note_given(view(argument));
  for (const auto variable : plan_.getEnvironment()) names_.note_given(view(variable.getValue()));

  std::size_t bytes_left = max_given_bytes;
  const auto note_file = [&](int file) {
    const struct stat status = status_of(file);
    const bool is_older =
        std::tie(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) < std::tie(start_.tv_sec, start_.tv_nsec);
    if (names_.is_empty() || !S_ISREG(status.st_mode) || !is_older) return;
    std::string text(std::min(static_cast<std::size_t>(status.st_size), bytes_left), '\0');
    bytes_left -= text.size();
    text.resize(read_at(file, text, 0));
    names_.note_given(text, text.starts_with("\177ELF"));
  };
  for (const std::string& path : own_files_) {
    if (names_.is_empty()) return;
    if (const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)); file)
      note_file(file.get());
  }
  note_file(executable_descriptor);
}

RandomWords FileWatch::random_words(const Leftovers& leftovers, const Snapshot& declared) {
  for (const PrivateFile& file : leftovers.files) {
    if (!folders_.holding(file.path)->is_temporary) {
      names_.note_left(file_name(file.path), true);
    } else if (S_ISSOCK(file.mode)) {
      names_.note_created(file_name(file.path), {});
    }
  }
  for (const FileState& file : declared.files) names_.note_left(file_name(file.path), false);
  note_given_texts();
  return names_.words();
}

}  // namespace rea::capture
