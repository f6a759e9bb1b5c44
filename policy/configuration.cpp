#include "policy/configuration.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "policy/audit_log.h"
#include "policy/host.h"
#include "policy/paths.h"
#include "policy/private_file.h"

namespace rea {
namespace {

// In the order of Capability.
constexpr std::array<CeilingSpec, 12> ceiling_specs = {{
    {.capability = Capability::process_capture,
     .roots = "REA_PROCESS_WORKING_ROOTS_JSON",
     .enabled = "REA_PROCESS_CAPTURE_ENABLED",
     .executables = "REA_PROCESS_EXECUTABLE_ROOTS_JSON",
     .environment_names = "REA_PROCESS_ALLOWED_ENV_JSON",
     .external_network = "REA_PROCESS_ALLOW_EXTERNAL_NETWORK"},
    {Capability::evidence_read, "REA_EVIDENCE_ROOTS_JSON"},
    {Capability::evidence_write, "REA_EVIDENCE_ROOTS_JSON"},
    {Capability::investigation_input, "REA_INVESTIGATION_INPUT_ROOTS_JSON"},
    {Capability::investigation_workspace_read, "REA_EVIDENCE_ROOTS_JSON"},
    {Capability::investigation_workspace_write, "REA_EVIDENCE_ROOTS_JSON"},
    {Capability::snapshot_read, "REA_ANALYSIS_SNAPSHOT_ROOTS_JSON"},
    {Capability::snapshot_write, "REA_ANALYSIS_SNAPSHOT_ROOTS_JSON"},
    {Capability::artifact_extract, "REA_ARTIFACT_EXTRACT_ROOTS_JSON"},
    {Capability::reference_read, "REA_REFERENCE_ROOTS_JSON"},
    {.capability = Capability::native_mount, .enabled = "REA_ARTIFACT_NATIVE_MOUNT_ENABLED"},
    {Capability::target_read, "REA_TARGET_ROOTS_JSON"},
}};

constexpr std::array sources = {Configuration::Source::host, Configuration::Source::environment,
                                Configuration::Source::file};

// Whether the ceiling is / while no setting names its roots.
bool is_open_by_default(Capability capability) {
  return capability == Capability::target_read || capability == Capability::artifact_extract;
}

const SettingValue* find(const SettingLayer& layer, std::string_view variable) {
  const auto entry = layer.find(variable);
  return entry == layer.end() ? nullptr : &entry->second;
}

// Adds to `result` the items of `value` that `limit` admits.
void add_admitted(SettingValue& result, const SettingValue& value, const SettingValue& limit,
                  SettingKind kind) {
  for (std::size_t index = 0; index < value.items.size(); ++index) {
    const std::string& item = value.items[index];
    const bool admitted = std::any_of(limit.items.begin(), limit.items.end(), [&](const std::string& bound) {
      return kind == SettingKind::roots ? is_within(item, bound) : item == bound;
    });
    if (!admitted || std::count(result.items.begin(), result.items.end(), item) != 0) continue;
    result.items.push_back(item);
    result.spellings.push_back(value.spellings[index]);
  }
}

SettingValue combine(SettingKind kind, const SettingValue& higher, const SettingValue& lower) {
  SettingValue result = higher;
  if (kind == SettingKind::flag) {
    result.flag = higher.flag && lower.flag;
  } else if (kind == SettingKind::duty) {
    result.flag = higher.flag || lower.flag;
  } else if (kind == SettingKind::patterns) {
    // The higher come last, where a negation among the lower cannot undo them.
    result.items.insert(result.items.begin(), lower.items.begin(), lower.items.end());
  } else if (kind == SettingKind::roots || kind == SettingKind::names) {
    result = {};
    add_admitted(result, higher, lower, kind);
    add_admitted(result, lower, higher, kind);
  }
  return result;
}

std::optional<std::string> read_host_text() {
  return read_private_file(host_policy_file, "host policy", Privacy::host);
}

// What the host policy leaves out stays at its default for everyone, so that no user can turn it on.
SettingLayer host_layer(const std::string& text) {
  SettingLayer layer = parse_policy_file(text, host_policy_file);
  for (const SettingSpec& spec : setting_specs()) {
    const bool is_bound =
        spec.kind == SettingKind::flag || spec.kind == SettingKind::roots || spec.kind == SettingKind::names;
    const bool is_open =
        is_one_of(spec.variable, {"REA_TARGET_ROOTS_JSON", "REA_ARTIFACT_EXTRACT_ROOTS_JSON",
                                  "REA_PERMISSION_AUTO_GRANT", "REA_PROCESS_CAPTURE_AUTO_GRANT"});
    if (is_bound && !is_open) layer.emplace(spec.variable, SettingValue{.origin = host_policy_file});
    if (spec.kind != SettingKind::roots || !layer.contains(spec.variable)) continue;

    SettingValue& roots = layer.find(spec.variable)->second;
    for (std::size_t index = roots.items.size(); index-- > 0;) {
      if (!is_redirected_by_user(absolute_path(roots.spellings[index], host_folder))) continue;
      roots.missing_roots.push_back(
          invalid_setting(
              roots.origin,
              fmt::format("lists {}, which leads through a user's link.", quote(roots.spellings[index])),
              "Name the real folder.")
              .error());
      roots.items.erase(roots.items.begin() + static_cast<std::ptrdiff_t>(index));
      roots.spellings.erase(roots.spellings.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  return layer;
}

// Overwrites a default with the layer's value, if it has one.
struct LayerReader {
  const SettingLayer& layer;

  void operator()(std::string_view variable, bool& flag) const {
    if (const SettingValue* value = find(layer, variable)) flag = value->flag;
  }
  void operator()(std::string_view variable, std::string& text) const {
    if (const SettingValue* value = find(layer, variable)) text = value->text;
  }
  void operator()(std::string_view variable, std::vector<std::string>& items) const {
    if (const SettingValue* value = find(layer, variable)) items = value->items;
  }
  template <class Value>
  void operator()(std::string_view variable, std::optional<Value>& value) const {
    if (layer.contains(variable)) (*this)(variable, value.emplace());
  }
  template <class Choice>
  void operator()(std::string_view variable, Choice& choice) const {
    const SettingValue* value = find(layer, variable);
    if (value == nullptr) return;
    for (const SettingSpec& spec : setting_specs()) {
      if (spec.variable != variable) continue;
      const auto chosen = std::find(spec.choices.begin(), spec.choices.end(), value->text);
      choice = static_cast<Choice>(chosen - spec.choices.begin());
    }
  }
};

Settings settings_from(const SettingLayer& layer, const std::string& home) {
  Settings settings;
  settings.home_folder = home;
  if (!home.empty()) settings.state_folder = absolute_path(".rea/state", home);
  settings.control_folder = default_control_folder(geteuid());

  const LayerReader read{layer};
  read("REA_EVIDENCE_ROOTS_JSON", settings.evidence_roots);
  read("REA_INVESTIGATION_INPUT_ROOTS_JSON", settings.investigation_input_roots);
  read("REA_REFERENCE_SECRET_PATTERNS_JSON", settings.reference_secret_patterns);
  read("REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED", settings.artifact_integrity_continue_enabled);
  read("REA_PROCESS_CAPTURE_ENABLED", settings.process_capture_enabled);
  read("REA_PROCESS_ALLOW_EXTERNAL_NETWORK", settings.process_allow_external_network);
  read("REA_PROCESS_EXECUTABLE_ROOTS_JSON", settings.process_executable_roots);
  read("REA_PERMISSION_PROJECT_ROOT", settings.permission_project_root);
  read("REA_PERMISSION_PROJECT_STORE", settings.permission_project_store);
  read("REA_POLICY_FILE", settings.policy_file);
  read("REA_AUDIT_LOG", settings.audit_log);
  read("REA_AUDIT_JOURNAL", settings.audit_journal);
  read("REA_CONTROL_FOLDER", settings.control_folder);
  read("REA_ANALYSIS_PROVIDER", settings.analysis_provider);
  // Hopper 4 and 5 both install here.
  constexpr const char* older_hopper = "/opt/hopper-v4/bin/Hopper";
  if (access(settings.hopper_launcher_path.c_str(), X_OK) != 0 && access(older_hopper, X_OK) == 0) {
    settings.hopper_launcher_path = older_hopper;
  }
  read("HOPPER_LAUNCHER_PATH", settings.hopper_launcher_path);
  read("HOPPER_TARGET_PATH", settings.hopper_target_path);
  read("HOPPER_TARGET_KIND", settings.hopper_target_kind);
  read("HOPPER_LOADER_ARGS_JSON", settings.hopper_loader_args);
  read("REA_MCP_TOOLSET", settings.mcp_toolset);
  read("REA_MCP_RESOURCE_LINKS", settings.mcp_resource_links);
  read("REA_LOG_LEVEL", settings.log_level);
  read("REA_BUILD_COMMIT", settings.build_commit);
  return settings;
}

// XDG_STATE_HOME is not consulted: MCP clients do not pass it on, so a server and a shell would
// disagree about what was revoked.
std::string find_home(const char* const* environment) {
  for (; *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    if (entry.starts_with("HOME=/")) return absolute_path(entry.substr(entry.find('/')));
  }
  return account_home();
}

void require_roots_of(const SettingValue* value) {
  if (value != nullptr && !value->missing_roots.empty()) throw Failure(value->missing_roots.front());
}

}  // namespace

std::vector<std::string_view> CeilingSpec::variables() const {
  std::vector<std::string_view> all = {enabled, roots, executables, environment_names, external_network};
  std::erase(all, "");
  return all;
}

const CeilingSpec& ceiling_spec(Capability capability) {
  return ceiling_specs.at(static_cast<std::size_t>(capability));
}

std::string default_control_folder(unsigned uid) {
  return fmt::format("/tmp/rea-control-{}", uid);
}

Configuration::Configuration(const char* const* environment, bool serves_mcp)
    : serves_mcp_(serves_mcp), environment_(read_environment(environment)), home_(find_home(environment)) {
  std::string_view set = "REA_PERMISSION_PROJECT_ROOT";
  std::string_view unset = "REA_PERMISSION_PROJECT_STORE";
  if (environment_.contains(unset)) std::swap(set, unset);
  if (environment_.contains(set) && !environment_.contains(unset)) {
    throw invalid_setting(set, fmt::format("is set without {}.", unset),
                          "Set both for project grants, or neither.");
  }
  read_file();
  read_host_policy();
  combine_layers();
}

Configuration Configuration::reread() const {
  Configuration next = *this;
  next.read_file();
  next.read_host_policy();
  next.combine_layers();
  return next;
}

std::optional<Configuration> Configuration::after_host_change() const {
  try {
    if (!host_problem_ && read_host_text() == host_text_) return std::nullopt;
  } catch (const Failure&) {
    // Met again below, and kept.
  }
  Configuration next = *this;
  next.read_host_policy();
  next.combine_layers();
  return next;
}

void Configuration::read_file() {
  const SettingValue* path = value_in(Source::environment, "REA_POLICY_FILE");
  if (path == nullptr) return;
  file_problem_.reset();
  try {
    const std::optional<std::string> text = read_private_file(path->text, "policy file", Privacy::policy);
    if (!text) {
      throw invalid_setting(path->origin, fmt::format("names {}, which does not exist.", quote(path->text)),
                            "Create the file, correct the path or unset the variable.");
    }
    file_ = parse_policy_file(*text, path->text);
  } catch (const Failure& problem) {
    file_problem_ = problem.error();
  }
}

void Configuration::read_host_policy() {
  host_problem_.reset();
  try {
    host_text_ = read_host_text();
    host_ = host_text_ ? host_layer(*host_text_) : SettingLayer();
  } catch (const Failure& problem) {
    host_problem_ = problem.error();
  }
}

void Configuration::combine_layers() {
  combined_.clear();
  for (const SettingSpec& spec : setting_specs()) {
    for (const Source source : sources) {
      const SettingValue* value = value_in(source, spec.variable);
      if (value == nullptr) continue;
      const auto [entry, is_first] = combined_.emplace(spec.variable, *value);
      if (!is_first) entry->second = combine(spec.kind, entry->second, *value);
    }
  }
  settings_ = std::make_shared<const Settings>(settings_from(combined_, home_));
  if (serves_mcp_) reach_ = default_reach(*settings_, folders_named_for_agents());
}

// The default reach counts only while the host leaves the roots of targets to each user. So the user's
// folders belong to it, even where the host allows no version run in them.
std::vector<std::string> Configuration::folders_named_for_agents() const {
  constexpr std::string_view variable = "REA_INVESTIGATION_INPUT_ROOTS_JSON";
  const SettingValue* higher = value_in(Source::environment, variable);
  const SettingValue* lower = value_in(Source::file, variable);
  if (higher == nullptr && lower == nullptr) return settings_->investigation_input_roots;
  if (higher != nullptr && lower != nullptr) return combine(SettingKind::roots, *higher, *lower).items;
  return (higher != nullptr ? higher : lower)->items;
}

const SettingValue* Configuration::value_in(Source source, std::string_view variable) const {
  return find(source == Source::host ? host_ : source == Source::file ? file_ : environment_, variable);
}

std::optional<bool> Configuration::auto_grant_in(Source source, Capability capability) const {
  const SettingValue* all = value_in(source, "REA_PERMISSION_AUTO_GRANT");
  const SettingValue* own =
      capability == Capability::process_capture ? value_in(source, "REA_PROCESS_CAPTURE_AUTO_GRANT") : all;
  if (all != nullptr && !all->flag) return false;
  return own != nullptr ? std::optional(own->flag) : std::nullopt;
}

Grant Configuration::administrator_grant(const Scope& ceiling) const {
  const Capability capability = ceiling.capability;
  const bool reads = capability == Capability::target_read;
  const auto withholds = [&](Source source) { return auto_grant_in(source, capability) == false; };
  Grant grant{
      .id = fmt::format("{}{}", administrator_prefix, name_of(capability)),
      .scope = ceiling,
      .lifetime = Lifetime::administrator,
      .is_default = is_open_by_default(capability) && !combined_.contains(ceiling_spec(capability).roots),
      .is_held_by_host = withholds(Source::host)};
  if (grant.is_default && serves_mcp_) {
    grant.scope.roots = reads ? reach_.targets : reach_.extraction;
    grant.skips_hidden_folders = !reads;
  }
  // Until someone names target roots, a person needs no grant for a path that they typed.
  const bool is_typed = grant.is_default && reads && !serves_mcp_;
  if (grant.is_held_by_host || (!is_typed && std::any_of(sources.begin(), sources.end(), withholds))) {
    grant.recorded_state = GrantState::withheld;
  }
  return grant;
}

std::vector<Scope> Configuration::ceilings(Spelling spelling) const {
  const auto is_on = [&](std::string_view variable) {
    const SettingValue* value = find(combined_, variable);
    return value != nullptr && value->flag;
  };
  const auto items = [&](std::string_view variable) {
    const SettingValue* value = find(combined_, variable);
    if (value == nullptr) return std::vector<std::string>();
    return spelling == Spelling::canonical ? value->items : value->spellings;
  };

  std::vector<Scope> ceilings;
  for (const CeilingSpec& spec : ceiling_specs) {
    if (!spec.enabled.empty() && !is_on(spec.enabled)) continue;
    Scope ceiling{spec.capability, items(spec.roots), items(spec.executables), items(spec.environment_names)};
    if (is_open_by_default(spec.capability) && !combined_.contains(spec.roots)) ceiling.roots = {"/"};
    if (spec.capability == Capability::process_capture) {
      ceiling.network = is_on(spec.external_network) ? Network::external : Network::loopback;
    }
    ceiling.mount = spec.capability == Capability::native_mount;
    ceilings.push_back(std::move(ceiling));
  }
  return ceilings;
}

std::vector<std::string> Configuration::own_paths_as_set() const {
  const Settings& settings = *settings_;
  std::vector<std::string> paths = {settings.policy_file,    settings.permission_project_store,
                                    settings.audit_log,      settings.state_folder,
                                    settings.control_folder, host_folder};
  if (!settings.audit_log.empty()) paths.push_back(audit_head_path(settings.audit_log));
  if (environment_.contains("REA_CONTROL_FOLDER")) paths.push_back(default_control_folder(geteuid()));
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> Configuration::own_paths() const {
  std::vector<std::string> paths = own_paths_as_set();
  for (std::string& path : paths) path = destination_of(path);
  return paths;
}

std::vector<std::string> Configuration::links_to_own_paths() const {
  std::vector<std::string> links;
  for (const std::string& path : own_paths_as_set()) {
    for (std::string& link : links_on_the_way(path)) links.push_back(std::move(link));
  }
  return links;
}

std::vector<std::string> Configuration::origins(Capability capability) const {
  std::vector<std::string> origins;
  for (const std::string_view variable : ceiling_spec(capability).variables()) {
    for (const Source source : sources) {
      if (const SettingValue* value = value_in(source, variable)) origins.push_back(value->origin);
    }
  }
  return origins;
}

void Configuration::require_policy_file() const {
  if (host_problem_) throw Failure(*host_problem_);
  if (file_problem_) throw Failure(*file_problem_);
}

void Configuration::require_sound(Capability capability) const {
  require_policy_file();
  for (const std::string_view variable : ceiling_spec(capability).variables()) {
    // A root of the host's that this account cannot reach is merely none of this account's.
    if (geteuid() == 0) require_roots_of(value_in(Source::host, variable));
    require_roots_of(value_in(Source::environment, variable));
    require_roots_of(value_in(Source::file, variable));
  }
}

void Configuration::require_sound() const {
  for (const CeilingSpec& spec : ceiling_specs) require_sound(spec.capability);
}

}  // namespace rea
