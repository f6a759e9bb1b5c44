#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "broker/authority.h"
#include "cli/admin/setup/commands.h"
#include "cli/admin/setup/entry_settings.h"
#include "cli/admin/setup/registration.h"
#include "cli/admin/setup/skill.h"
#include "cli/admin/setup/trials.h"
#include "cli/admin/setup/user_file.h"
#include "ipc/scope_wording.h"
#include "ipc/shared/json.h"
#include "ipc/shared/program.h"
#include "ipc/shared/version.h"
#include "policy/paths.h"
#include "policy/settings.h"
#include "workers/session/status/identity.h"

namespace rea::cli {
namespace {

Json passed(std::string_view name, std::string_view detail) {
  return {{"name", name}, {"ok", true}, {"classification", "healthy"}, {"detail", detail}};
}

Json failed(std::string_view name, std::string_view classification, std::string_view detail,
            std::string_view remedy) {
  return {{"name", name},
          {"ok", false},
          {"classification", classification},
          {"detail", detail},
          {"remediation", remedy}};
}

Json layer(std::string_view name, const std::string& refusal, std::string_view use, std::string_view remedy) {
  Json row{{"name", name}, {"available", refusal.empty()}, {"detail", refusal.empty() ? use : refusal}};
  if (!refusal.empty()) row["remediation"] = remedy;
  return row;
}

// The optional sandbox layers of this host. A refusal is empty if the layer works.
struct HostLayers {
  unsigned landlock_abi = 0;
  std::string namespaces_refusal;
  std::string capture_refusal;
  std::string capture_remedy;
};

// With the very workers that will use them, since a host may allow a layer to one program and not to
// another, or create a namespace and then refuse its use. Throws if no worker can be confined at all.
HostLayers try_layers(const LocalCall& call) {
  HostLayers host{.landlock_abi = try_a_worker(call)};
  try {
    host.namespaces_refusal = try_a_capture(call);
  } catch (const Failure& failure) {
    call.cancellation.check();
    host.namespaces_refusal = "The trial capture failed, so they are not known to work.";
    host.capture_refusal = failure.error().message;
    host.capture_remedy = failure.error().remedy;
  }
  return host;
}

// Docker stands in the way three times: its seccomp profile refuses the calls, the kernel mounts no new
// /proc while parts of the old one are masked, and its AppArmor profile refuses every mount.
std::string namespaces_remedy() {
  const std::string profile = absolute_path("../share/rea/docker-seccomp.json", parent_of(executable_path()));
  return fmt::format(
      "Captures have no private loopback without them. Set the sysctl user.max_user_namespaces above 0; on "
      "Ubuntu 24.04, give REA's workers an AppArmor profile with `userns,`. For Docker, copy {} to the host "
      "and run with --security-opt seccomp=docker-seccomp.json --security-opt systempaths=unconfined, and "
      "--security-opt apparmor=unconfined if the host has AppArmor.",
      shell_word(profile));
}

Json sandbox_report(const HostLayers& host) {
  return Json::array({
      layer("seccomp", "", "Each worker has a system call allowlist, no privileges and resource limits.", ""),
      layer("landlock", host.landlock_abi > 0 ? "" : "The kernel does not offer it.",
            fmt::format("ABI {}: the kernel limits the paths that a worker can open.", host.landlock_abi),
            "Until it does, workers that parse open no paths at all. Use Linux 5.13 or later with `landlock` "
            "in the lsm= boot parameter; in a container, allow the landlock_* system calls."),
      layer("namespaces", host.namespaces_refusal,
            "A captured program gets a private file system, process table and loopback.",
            namespaces_remedy()),
      layer("ptrace", host.capture_refusal, "A trial program was captured, confined and traced.",
            host.capture_remedy),
  });
}

void check_host(Json& report, const LocalCall& call) {
  report["sandbox"] = Json::array();
  try {
    report["sandbox"] = sandbox_report(try_layers(call));
    report["checks"].push_back(passed("host", "A worker started, confined itself and answered."));
  } catch (const Failure& failure) {
    call.cancellation.check();
    report["checks"].push_back(failed("host", "unsupported_host", failure.what(), failure.error().remedy));
  }
}

Json check_engine(const Settings& settings, const std::string& hopper, const Json& layers) {
  const bool lacks_namespaces = std::any_of(layers.begin(), layers.end(), [](const Json& row) {
    return row["name"] == "namespaces" && row["available"] == false;
  });
  if (!hopper.empty() && settings.analysis_provider != AnalysisProvider::builtin && lacks_namespaces) {
    return failed("hopper", "unsupported_host",
                  "Hopper runs only in user namespaces, which this host refuses.",
                  "Allow them, or set REA_ANALYSIS_PROVIDER=builtin.");
  }
  if (settings.analysis_provider == AnalysisProvider::hopper && hopper.empty()) {
    return failed("hopper", "missing_analysis_engine", "No launcher at " + settings.hopper_launcher_path,
                  "Install Hopper and set HOPPER_LAUNCHER_PATH, or unset REA_ANALYSIS_PROVIDER.");
  }
  return passed("hopper", hopper.empty() ? "Not installed; the built-in engine answers." : hopper);
}

Json check_target(broker::Authority& authority, const std::string& path) {
  try {
    const Request request{.scope = {.capability = Capability::target_read, .roots = {path}},
                          .identity = "doctor:target:" + path};
    const broker::Permit permit = authority.authorize({&request, 1}).front();
    const Fd opened = permit.open();
    return passed("target", permit.path());
  } catch (const Failure& failure) {
    return failed("target", "config_drift", failure.what(), failure.error().remedy);
  }
}

void check_settings(Json& report, const LocalCall& call) {
  Json& checks = report["checks"];
  try {
    broker::Authority authority(environ, broker::Authority::Caller::terminal);
    checks.push_back(passed("settings", "The settings of this environment are valid."));
    const std::string hopper = find_hopper();
    if (!hopper.empty()) report["hopperPath"] = hopper;
    checks.push_back(check_engine(*authority.settings(), hopper, report.at("sandbox")));
    if (const auto target = call.arguments.optional_text("target"))
      checks.push_back(check_target(authority, *target));
  } catch (const Failure& failure) {
    checks.push_back(failed("settings", "config_drift", failure.what(), failure.error().remedy));
  }
}

void check_registration(Json& report, const Registration& registration, const std::string& home) {
  using enum Registration::State;
  const Client& client = registration.client;
  std::string_view state = registration.state_name();
  std::string remedy = registration.remediation();
  bool is_sound = registration.state == aligned || registration.state == unknown;
  const EntryCheck settings =
      registration.state == invalid ? EntryCheck() : check_entry_settings(registration, home);
  if (!settings.refusal.empty()) {
    remedy = fmt::format("The server would refuse the entry's settings: {}{}{}", settings.refusal,
                         is_sound ? "" : " ", is_sound ? "" : remedy);
    if (is_sound) state = "invalid";
    is_sound = false;
  }
  Json row{{"client", client.name},
           {"config_path", client.config_path},
           {"command", registration.command},
           {"state", state},
           {"remediation", remedy.empty() ? Json() : Json(remedy)}};
  if (registration.is_wrapped()) row["wrapped"] = true;
  if (!settings.unchecked.empty()) row["unchecked_settings"] = settings.unchecked;
  report["identity"]["registrations"].push_back(std::move(row));
  if (is_sound) return;
  const std::string detail = fmt::format("{} in {}", state, client.config_path);
  report["checks"].push_back(failed("registration:" + client.name, "config_drift", detail, remedy));
}

void check_registrations(Json& report, const std::string& home) {
  for (const Client& client : installed_clients(home)) {
    if (!client.config_path.empty()) check_registration(report, Registration(client), home);
  }
}

Json skill_identity(const std::optional<std::string>& version) {
  const bool is_current = version == skill_version;
  return {{"installed_version", version ? Json(*version) : Json()},
          {"state", is_current ? "aligned"
                    : version  ? "stale"
                               : "unknown"},
          {"remediation", is_current ? Json() : Json("Run `rea setup` to install the current skill.")}};
}

Json installation_identity() {
  const std::vector<std::string> copies = find_on_path("rea", variable_or_empty("PATH"));
  Json identity{{"cli_package_version", package_version()},
                {"expected_skill_version", skill_version},
                {"sdk", sdk_identity()},
                {"catalog", catalog_identity()},
                {"registrations", Json::array()}};
  // A registration says what the next start will run, and nothing about a process that runs now.
  identity["live_server"] = {
      {"state", "unknown"},
      {"remediation", "Call binary_session in the client with expected_catalog_digest."}};
  identity["installations"] = {{"paths", copies},
                               {"state", copies.empty()       ? "unknown"
                                         : copies.size() == 1 ? "single"
                                                              : "multiple"}};
  return identity;
}

}  // namespace

std::string find_hopper() {
  try {
    const std::string path =
        broker::Authority(environ, broker::Authority::Caller::terminal).settings()->hopper_launcher_path;
    return access(path.c_str(), X_OK) == 0 ? path : "";
  } catch (const Failure&) {
    return {};  // the check of the settings reports why
  }
}

Json diagnose(const LocalCall& call) {
  Json report{{"identity", installation_identity()}};
  check_host(report, call);
  check_settings(report, call);
  // A service account may have no home, and then has no clients.
  const bool has_home = variable_or_empty("HOME").starts_with('/');
  if (has_home) check_registrations(report, home_folder());
  report["identity"]["skill"] =
      skill_identity(has_home ? installed_skill_version(home_folder()) : std::nullopt);

  const Json& checks = report["checks"];
  report["healthy"] =
      std::all_of(checks.begin(), checks.end(), [](const Json& check) { return check["ok"] == true; });
  return report;
}

Outcome doctor(const LocalCall& call) {
  const Json report = diagnose(call);
  return {.value = CanonicalJson(report), .exit_code = report["healthy"] == true ? 0 : 1};
}

}  // namespace rea::cli
