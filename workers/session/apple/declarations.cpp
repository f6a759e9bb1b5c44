// The five Apple utilities, which work on any host.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/session/apple/apple_worker.h"
#include "workers/session/broker/broker.h"
#include "workers/session/catalog/dispatcher.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/code/engine_client.h"
#include "workers/session/json/json_view.h"
#include "workers/session/packages/identify.h"
#include "workers/session/supervisor/worker.h"

namespace rea {
namespace apple {
namespace {

namespace fs = std::filesystem;

constexpr const char* usual_plist = "Contents/Info.plist";
constexpr std::size_t largest_plist = 16 << 20;  // the worker refuses more
constexpr const char* install_swift = "Install a Swift toolchain and put its swift-demangle on PATH.";

Failure cannot(std::string reason, std::string message, std::string remedy) {
  return Failure(ErrorCode::capability_unavailable, std::move(message), std::move(remedy))
      .with("provider_id", provider().id)
      .with("reason", std::move(reason));
}

// The subject is `read`, the bytes that the result describes, or else the target.
Outcome publish(const Call& call, Json result, const Json& locations = Json::array(),
                std::shared_ptr<const TargetIdentity> read = nullptr) {
  result.emplace("provenance", Json::array());
  result.emplace("limitations", Json::array());
  const CanonicalJson normalized(result);
  EvidenceDraft draft{.provider = provider(),
                      .operation = call.name(),
                      .parameters = CanonicalJson(call.arguments().json()),
                      .raw_result = CanonicalJson(Json{{"provenance", result["provenance"]}}),
                      .normalized_result = normalized,
                      .limitations = JsonView(normalized).at("limitations").strings(),
                      .locations = CanonicalJson(locations)};
  if (const auto target = read ? std::move(read) : identify_target(call, call.target()); target->sha256) {
    draft.subject = {fs::path(target->path).filename(), *target->sha256, target->format, target->architecture,
                     target->path};
  }
  return Outcome::of(call.publish(seal(std::move(draft))));
}

void add_file_ranges(Json& locations, const Json& listing, const char* size_member) {
  for (const Json& item : listing.at("items")) {
    const std::uint64_t start = item.at("file_offset");
    const std::uint64_t size = item.at(size_member);
    if (size > 0)
      locations.push_back({{"kind", "file-offset-range"}, {"start", start}, {"end", start + size}});
  }
}

// The target, or a bundle's program, and the slice that the caller means.
struct MachO {
  explicit MachO(const Call& call) : target(identify_target(call, call.target())) {
    if (target->format != "mach-o") {
      throw cannot("target_unsupported",
                   fmt::format("{} is {}, not a Mach-O program.", quote(target->path), target->format),
                   "Open a Mach-O file or an application bundle.");
    }
    file = copy_of_target(call, *target);
    architectures = describe(call, file.get(), Aspect::architectures);

    const Json& slices = architectures["architectures"].at("items");
    std::string names;
    const auto wanted = call.arguments().optional_text("architecture");
    for (std::size_t index = slices.size(); index-- > 0;) {
      const std::string name = slices[index].at("name");
      names = names.empty() ? name : name + ", " + names;
      if (!wanted || name == *wanted) slice = index;
    }
    if (!slice) {
      throw Failure(ErrorCode::invalid_request,
                    fmt::format("The file has no slice {}.", quote(wanted.value_or(""))),
                    "Choose among " + printable(names) + ".");
    }
    if (slices.size() > 1)
      limitations.push_back(fmt::format("Only one slice is described; the file has {}.", printable(names)));
  }

  std::shared_ptr<const TargetIdentity> target;
  Fd file;
  Json architectures;
  std::optional<std::size_t> slice;
  std::vector<std::string> limitations;
};

Outcome list_architectures(Call& call) {
  const MachO macho(call);
  Json locations = Json::array();
  add_file_ranges(locations, macho.architectures["architectures"], "size");
  return publish(call, macho.architectures, locations, macho.target);
}

void add_symbols(const Call& call, const MachO& macho, Json& description) {
  Json imports = Json::array();
  Json exports = Json::array();
  std::string caveat = "Symbols that the program looks up while it runs are not listed.";
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  try {
    analysis::EngineClient engine(call.session().supervisor().launch({.kind = "native"}, call.cancellation()),
                                  macho.file.get(), call.cancellation());
    const analysis::Linkage linkage = engine.declared_linkage({*macho.slice, call.cancellation()});
    for (const auto& symbol : linkage.imports) {
      imports.push_back({{"name", symbol.name},
                         {"address", nullptr},
                         {"weak", symbol.is_weak},
                         {"reexport", nullptr},
                         {"source", or_null(symbol.library)}});
    }
    for (const auto& symbol : linkage.exports) {
      exports.push_back({{"name", symbol.name},
                         {"address", or_null(symbol.address ? analysis::address_text(*symbol.address) : "")},
                         {"weak", nullptr},
                         {"reexport", !symbol.forwarded_to.empty()},
                         {"source", or_null(symbol.forwarded_to)}});
    }
  } catch (const Failure& failure) {
    call.cancellation().check();
    caveat = "Symbols could not be read. " + failure.error().message;
  }
  for (const auto& [name, items] : {std::pair{"imports", &imports}, {"exports", &exports}}) {
    description[name] = {
        {"items", std::move(*items)}, {"total", nullptr}, {"exhaustive", false}, {"limitations", {caveat}}};
  }
}

Outcome inspect_macho(Call& call) {
  const MachO macho(call);
  Json description = describe(call, macho.file.get(), Aspect::macho, *macho.slice);
  add_symbols(call, macho, description);
  description["limitations"] = macho.limitations;
  Json locations = Json::array();
  add_file_ranges(locations, description["architectures"], "size");
  add_file_ranges(locations, description["segments"], "file_size");
  return publish(call, std::move(description), locations, macho.target);
}

Outcome inspect_signature(Call& call) {
  const MachO macho(call);
  Json description = describe(call, macho.file.get(), Aspect::signature, *macho.slice);
  Json& limitations = description["limitations"];
  limitations.push_back(
      "The signature was parsed, not verified: its hashes, certificates and trust were not evaluated.");
  for (const std::string& limitation : macho.limitations) limitations.push_back(limitation);
  return publish(call, std::move(description), Json::array(), macho.target);
}

Request request_for_plist(const fs::path& path) {
  return {.scope = {.capability = Capability::target_read, .roots = {path}},
          .identity = "inspect_plist:target:" + path.native()};
}

// A file inside the target needs no new decision. One beside it is another target, and does.
Permit permit_within(const Call& call, const fs::path& base, const std::string& relative) {
  const auto require_within = [&](const fs::path& path) {
    const fs::path route = path.lexically_normal().lexically_relative(base);
    if (!route.empty() && *route.begin() != "..") return;
    throw Failure(ErrorCode::execution_failure,
                  fmt::format("{} leads outside {}.", quote(relative), quote(base.native())),
                  "Give a relative path that stays inside, links included.");
  };
  const fs::path path = (base / relative).lexically_normal();
  require_within(path);
  if (auto inside = call.target().narrow(path)) return std::move(*inside);
  const Request request = request_for_plist(path);
  Permit permit = call.session()
                      .broker()
                      .authorize({&request, 1}, origin_of(call.name(), call.front_end()))
                      .permits.front();
  require_within(permit.path());
  return permit;
}

Outcome inspect_plist(Call& call) {
  const fs::path target = call.target().path();
  std::string relative = call.arguments().text("relative_path");
  call.session().broker().reserve(
      std::array{request_for_plist((target.parent_path() / relative).lexically_normal())});
  const bool is_folder = S_ISDIR(status_of(call.target().open().get()).st_mode);
  if (relative == usual_plist && identify_target(call, call.target())->format == "plist")
    relative = target.filename();

  const Permit permit = permit_within(call, is_folder ? target : target.parent_path(), relative);
  const Fd file = permit.open();
  if (S_ISDIR(status_of(file.get()).st_mode)) {
    throw Failure(ErrorCode::invalid_request, fmt::format("{} is a folder.", quote(relative)),
                  "Name a property list.");
  }
  // One copy is both hashed and parsed, so the digest is that of the very bytes described.
  std::string bytes(std::min<std::size_t>(status_of(file.get()).st_size, largest_plist + 1), '\0');
  bytes.resize(read_at(file.get(), bytes, 0));
  const Fd copy = make_memory_file("plist");
  write_all(copy.get(), bytes);
  seal_memory_file(copy.get());
  Json description = describe(call, copy.get(), Aspect::plist);
  description["source_path"] = relative;
  const TargetIdentity read{.path = permit.path(), .format = "plist", .sha256 = sha256(bytes)};
  return publish(call, std::move(description), Json::array({{{"kind", "artifact-path"}, {"path", relative}}}),
                 std::make_shared<TargetIdentity>(read));
}

Outcome demangle_swift(Call& call) {
  const std::vector<std::string> symbols = call.arguments().texts("symbols");
  for (const std::string& symbol : symbols) {
    if (printable(symbol) == symbol) continue;
    throw Failure(ErrorCode::invalid_request, "A symbol holds a control character.",
                  "Give each symbol as an item of its own.");
  }
  if (!call.session().broker().has_swift_demangle())
    throw cannot("swift_demangle_missing", "swift-demangle is not installed.", install_swift);

  const Demangling demangling = demangle(call, symbols);
  Json items = Json::array();
  for (const std::string& input : symbols) {
    const std::string& output = demangling.lines[items.size()];
    const bool looks_mangled = input.starts_with("$s") || input.starts_with("_$s");
    items.push_back({{"input", input},
                     {"output", output},
                     {"status", output != input ? "demangled"
                                : looks_mangled ? "invalid"
                                                : "unchanged"}});
  }
  const Json run = {{"tool", "swift-demangle"},
                    {"command", Json::array({"swift-demangle", "--compact"})},
                    {"tool_version", nullptr},
                    {"version_reason", "The program is identified by its digest."},
                    {"executable_sha256", demangling.program_sha256.hex()},
                    {"exit", {{"code", 0}, {"signal", nullptr}}},
                    {"stdout_bytes", demangling.output_bytes},
                    {"stderr_bytes", 0},
                    {"stdout_truncated", false},
                    {"stderr_truncated", false}};
  return publish(call, {{"symbols", items}, {"provenance", Json::array({run})}});
}

std::optional<Unavailable> needs_macho(const Session& session) {
  const auto target = session.target();
  if (!target || target->format == "mach-o") return std::nullopt;
  return Unavailable{"target_unsupported", "Open a Mach-O file or an application bundle."};
}

std::optional<Unavailable> needs_swift(const Session& session) {
  if (session.broker().has_swift_demangle()) return std::nullopt;
  return Unavailable{"provider_missing", install_swift};
}

void add(Catalog& catalog, Operation tool, std::string summary,
         std::vector<std::string> positionals = {"target"}) {
  std::string command = tool.name;
  std::replace(command.begin(), command.end(), '_', '-');
  catalog.commands.push_back({.name = command,
                              .summary = std::move(summary),
                              .operation = tool.name,
                              .positionals = std::move(positionals)});
  tool.surface = Surface::native_provider;
  tool.annotations.read_only = true;
  tool.summarize = abridge_result;
  tool.target = TargetUse::examines;
  catalog.operations.push_back(std::move(tool));
}

}  // namespace
}  // namespace apple

void add_apple_utilities(Catalog& catalog) {
  using namespace apple;
  const Field slice = Field::text("architecture", "A slice's name; default: the first.");
  add(catalog,
      {.name = "list_architectures",
       .description = "List the slices of a Mach-O file. Next: inspect_macho on one.",
       .is_cacheable = always_cacheable,
       .availability = needs_macho,
       .handler = list_architectures},
      "List the slices of a Mach-O file.");
  add(catalog,
      {.name = "inspect_macho",
       .description = "A Mach-O's header, load commands, libraries, segments, imports and exports.",
       .input = {slice},
       .is_cacheable = always_cacheable,
       .availability = needs_macho,
       .handler = inspect_macho},
      "Show a Mach-O's header and load commands.");
  add(catalog,
      {.name = "inspect_signature",
       .description =
           "What a Mach-O's code signature claims: signer, entitlements, cdhashes. Trust is not evaluated.",
       .input = {slice},
       .is_cacheable = always_cacheable,
       .availability = needs_macho,
       .handler = inspect_signature},
      "Show what a Mach-O's code signature claims.");
  add(catalog,
      {.name = "inspect_plist",
       .description = "A property list as JSON: the target itself, or one in the bundle or beside the file.",
       .input = {Field::text("relative_path").between(1, 1024).or_default(usual_plist)},
       .handler = inspect_plist},
      "Show a property list.");
  add(catalog,
      {.name = "demangle_swift",
       .description = "Demangle Swift symbols with the installed swift-demangle.",
       .input = {Field::list("symbols", Field::text("symbol").between(1, 4096)).between(1, 500).required()},
       .availability = needs_swift,
       .handler = demangle_swift},
      "Demangle Swift symbols.", {"target", "symbols"});
}

}  // namespace rea
