#include "workers/session/code/workbench.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/code/languages.h"
#include "workers/session/packages/artifact_worker.h"
#include "workers/session/packages/fetch.h"
#include "workers/session/packages/identify.h"

namespace rea::analysis {
namespace {

// Each holds a worker, its memory and a copy of the file. One that a call is using stays, beyond this number.
constexpr std::size_t most_kept = 4;

std::string key_of(const TargetIdentity& target) {
  return target.path + '\0' + (target.sha256 ? target.sha256->hex() : "");
}

std::string last_part(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

bool may_hold_members(const TargetIdentity& target) {
  return target.kind == "archive" || !target.sha256 || !target.executable.empty();
}

// A package's digest does. A folder's files, and an ASAR's companions, are read again.
bool covers_its_members(const TargetIdentity& target) {
  return target.kind == "archive" && target.sha256 && target.format != "asar";
}

// Such as a kernel module.
bool is_compressed_file(const TargetIdentity& target) {
  return is_one_of(target.format, {"gzip", "xz", "zstd", "bzip2", "lz4"});
}

Layout layout_of_one(std::string_view language, const std::string& name, const Fd& file) {
  return {std::string(language), {{name, 0, static_cast<std::uint64_t>(status_of(file.get()).st_size)}}};
}

// The first bytes of a .NET assembly are those of any PE file.
std::string format_of_member(const Call& call, Magic magic, Fd& file) {
  if (magic != Magic::pe) return std::string(program_format(magic));
  OpenPackage member{.name = "executable", .file = std::move(file)};
  const bool is_assembly = ArtifactWorker(call, member).identify(call).format == "dotnet";
  file = std::move(member.file);
  return is_assembly ? "dotnet" : "pe";
}

bool is_slice_name(std::string_view name) {
  return name == "arm64" || name == "x86_64" || name == "x86" || name == "arm";
}

Failure not_a_program(const AnalysisProvider& provider, const TargetIdentity& target) {
  const char* remedy = "Give an ELF, Mach-O or PE file, bytecode, or a JavaScript file.";
  if (may_hold_members(target))
    remedy = "Name a binary in it with `document` (--document PATH); inventory_artifact lists the paths.";
  if (target.kind == "database") remedy = "Install Hopper, which alone reads its databases.";
  return Failure(ErrorCode::capability_unavailable,
                 fmt::format("{} is not a program: its format is {}.", quote(target.path), target.format),
                 remedy)
      .with("provider_id", provider.identity.id);
}

void require_installed(const AnalysisProvider& provider, const Session& session) {
  if (const auto missing = provider.missing(session)) {
    throw Failure(ErrorCode::provider_unavailable,
                  fmt::format("{} is not available.", provider.identity.name), missing->remediation);
  }
}

}  // namespace

Failure refusal(std::string message, std::string remedy) {
  return Failure(ErrorCode::execution_failure, std::move(message), std::move(remedy))
      .with("provider_code", std::int64_t{-32000})
      .with("diagnostic_type", std::string("invalid_request"));
}

Workbench::Choice Workbench::choose(const Call& call) {
  const auto target = identify_target(call, call.target());
  const std::string document = call.arguments().optional_text("document").value_or(selection(*target));
  const std::string own_name = last_part(target->executable.empty() ? target->path : target->executable);
  std::string why_not;
  if (is_compressed_file(*target) && (document.empty() || document == own_name)) {
    if (auto binary = open_member(call, *target, ".", why_not)) return {std::move(binary), "", target};
  }
  // A vmlinuz or an installer is a program that holds others.
  if (is_one_of(target->format, {"pe", "elf"}) && !may_hold_members(*target) && !document.empty() &&
      document != own_name && !is_slice_name(document)) {
    if (auto binary = open_member(call, *target, document, why_not)) return {std::move(binary), "", target};
  }
  const bool names_target =
      document.empty() || !may_hold_members(*target) ||
      (!target->executable.empty() &&
       (document == own_name || document.starts_with(own_name + "/") || is_slice_name(document)));
  if (names_target) {
    const AnalysisProvider& provider = provider_for(call.session(), target->format);
    require_installed(provider, call.session());
    const bool is_readable = provider.reads(target->format);
    if (is_readable && target->kind != "archive")
      return {open_target(call, provider, *target), document, target};
    if (auto binary = is_readable ? open_package(call, *target, {}) : nullptr)
      return {std::move(binary), "", target};
    throw not_a_program(preferred_provider(call.session()), *target);
  }

  std::string path = document;
  while (path.starts_with("./") || path.starts_with('/')) path.erase(0, path.find('/') + 1);
  while (path.ends_with('/')) path.pop_back();
  const bool names_package = !language_of_package(path).empty();
  if (auto binary = names_package ? open_package(call, *target, {.path = path}) : nullptr)
    return {std::move(binary), "", target};
  if (const std::string slice = last_part(path); is_slice_name(slice) && slice != path) {
    const std::string file = path.substr(0, path.rfind('/'));
    if (auto binary = open_member(call, *target, file, why_not)) return {std::move(binary), slice, target};
  }
  if (auto binary = open_member(call, *target, path, why_not)) return {std::move(binary), "", target};
  if (path == own_name || path.starts_with(own_name + "/")) {
    const std::string language = path.substr(std::min(path.size(), own_name.size() + 1));
    if (auto binary = open_package(call, *target, {.language = language}))
      return {std::move(binary), "", target};
  }
  if (auto folder = names_package || path.empty() ? nullptr : open_package(call, *target, {.path = path}))
    return {std::move(folder), "", target};
  throw refusal(
      fmt::format("{} cannot be read from {}. {}", quote(path), quote(own_name), printable(why_not)),
      "Use a file's path as inventory_artifact gives it.");
}

std::shared_ptr<OpenBinary> Workbench::open_target(const Call& call, const AnalysisProvider& provider,
                                                   const TargetIdentity& target) {
  const std::string key = provider.identity.id + key_of(target);
  if (auto known = find(key)) return known;
  const std::string name = last_part(target.executable.empty() ? target.path : target.executable);
  Binary binary{target, name, copy_of_target(call, target)};
  binary.layout = layout_of_one(language_of_format(target.format), name, binary.descriptor);
  return add(call, provider, key, std::move(binary), false);
}

std::shared_ptr<OpenBinary> Workbench::open_package(const Call& call, const TargetIdentity& target,
                                                    PackagePart part) {
  std::string key = code_provider().identity.id + key_of(target) + '\0' + std::string(part.language) + '\0' +
                    std::string(part.path);
  if (auto known = find(key)) return known;
  std::optional<Binary> binary = program_in_package(call, target, part);
  if (!binary) return nullptr;
  if (!covers_its_members(target)) key += binary->content_digest.hex();
  return add(call, code_provider(), key, std::move(*binary), !part.path.empty());
}

std::shared_ptr<OpenBinary> Workbench::open_member(const Call& call, const TargetIdentity& target,
                                                   const std::string& path, std::string& why_not) {
  // With the member's bytes, the preference settles the provider.
  std::string key = preferred_provider(call.session()).identity.id + key_of(target) + '\0' + path;
  const bool is_covered = covers_its_members(target);
  if (const std::optional<Digest> digest = is_covered ? member_digest(key) : std::nullopt) {
    if (auto known = find(key + digest->hex())) return known;
  }

  std::vector<WantedEntry> wanted{{.path = path, .decompress = true}};
  if (language_of_path(path) == script_language) wanted.push_back({.path = path + ".map"});
  FetchedBatch batch = fetch_entries(call, call.target(), {}, wanted);
  const FetchedEntry& entry = batch.entries.front();
  why_not = entry.unavailable;
  if (!why_not.empty() || (path == "." && entry.magic == Magic::none)) return nullptr;
  const FetchedEntry& map = batch.entries.back();
  const bool has_map = wanted.size() > 1 && map.unavailable.empty() && entry.magic == Magic::none;
  // The package was opened anew, and is the one that was hashed only if that answer still stands.
  if (is_covered && identify_target(call, call.target()).get() == &target) {
    const std::lock_guard lock(mutex_);
    member_digests_[key] = entry.sha256;
  }
  key += entry.sha256.hex() + (has_map && !is_covered ? map.sha256.hex() : "");
  if (auto known = find(key)) return known;
  const TargetIdentity identity{.path = target.path, .kind = "executable", .sha256 = entry.sha256};
  Binary binary{identity, path == "." ? last_part(target.path) : path,
                wanted.size() == 1 || has_map ? std::move(batch.file) : batch.file_of(0)};
  const std::string format = format_of_member(call, entry.magic, binary.descriptor);
  const AnalysisProvider& provider = format.empty() ? code_provider() : provider_for(call.session(), format);
  require_installed(provider, call.session());
  binary.layout = layout_of_one(format.empty() ? language_of_path(path) : language_of_format(format), path,
                                binary.descriptor);
  if (has_map)
    binary.layout.files = {{path, entry.position, entry.length}, {path + ".map", map.position, map.length}};
  return add(call, provider, key, std::move(binary), true);
}

std::optional<Digest> Workbench::member_digest(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = member_digests_.find(key);
  return found != member_digests_.end() ? std::optional(found->second) : std::nullopt;
}

std::shared_ptr<OpenBinary> Workbench::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::find_if(binaries_.begin(), binaries_.end(), [&](const auto& each) { return each->key == key; });
  if (found == binaries_.end()) return nullptr;
  binaries_.splice(binaries_.begin(), binaries_, found);
  return binaries_.front();
}

std::shared_ptr<OpenBinary> Workbench::add(const Call& call, const AnalysisProvider& provider,
                                           std::string key, Binary binary, bool is_member) {
  std::list<std::shared_ptr<OpenBinary>> dropped;  // their workers end once the lock is released
  const std::lock_guard lock(mutex_);
  for (const auto& known : binaries_) {
    if (known->key == key) return known;  // another call was quicker
  }
  auto added = std::make_shared<OpenBinary>();
  added->key = std::move(key);
  added->provider = &provider;
  added->identity = binary.identity;
  added->name = binary.name;
  added->is_member = is_member;
  added->remarks = binary.remarks;
  if (const auto notes = notes_.find(added->key); notes != notes_.end()) {
    binary.annotations = notes->second.annotations;
    added->cursors = notes->second.cursors;
  }
  added->annotations = binary.annotations;
  added->engine = provider.open(call.session(), std::move(binary));

  std::size_t kept = 1;
  for (auto each = binaries_.begin(); each != binaries_.end();) {
    const auto current = each++;
    if (current->use_count() > 1 || ++kept <= most_kept) continue;
    keep_notes_of(**current);
    dropped.splice(dropped.end(), binaries_, current);
  }
  binaries_.push_front(added);
  return added;
}

void Workbench::keep_notes_of(OpenBinary& binary) {
  // Nobody else has the binary, but its last user's writes must be seen.
  const std::unique_lock turn(binary.mutex, std::try_to_lock);
  if (!binary.annotations->empty()) notes_[binary.key] = {binary.annotations, binary.cursors};
}

std::shared_ptr<OpenBinary> Workbench::latest() const {
  const std::lock_guard lock(mutex_);
  return binaries_.empty() ? nullptr : binaries_.front();
}

void Workbench::select(const TargetIdentity& target, std::string document) {
  const std::lock_guard lock(mutex_);
  selections_[key_of(target)] = std::move(document);
}

std::string Workbench::selection(const TargetIdentity& target) const {
  const std::lock_guard lock(mutex_);
  const auto found = selections_.find(key_of(target));
  return found != selections_.end() ? found->second : "";
}

bool Workbench::set_failure(const TargetIdentity& target, std::optional<std::string> message) {
  const std::lock_guard lock(mutex_);
  if (!message) return failures_.erase(key_of(target)) > 0;
  return failures_.insert_or_assign(key_of(target), std::move(*message)).second;
}

std::optional<std::string> Workbench::failure(const TargetIdentity& target) const {
  const std::lock_guard lock(mutex_);
  const auto found = failures_.find(key_of(target));
  return found != failures_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace rea::analysis
