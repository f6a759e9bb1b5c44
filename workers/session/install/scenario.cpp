#include "workers/session/install/scenario.h"

#include <fmt/core.h>

#include <array>

#include "ipc/error.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/session/json/json_view.h"

namespace rea::install {
namespace {

// Only the script itself can exit with these: it turns any failure of an installer into 1.
constexpr std::string_view exit_unknown_kind = "90";
constexpr std::string_view exit_without_npm = "91";
constexpr std::string_view exit_without_pip = "92";

// `npm install` would stop at the first dependency, before any script. `npm rebuild` runs the same scripts.
constexpr std::string_view install_script = R"sh(
package=$1 work=$TMPDIR/rea modules=$TMPDIR/node_modules
source=$work/source is_npm= for_pip= status=0
mkdir -p "$source" "$work/home" "$modules" || exit 1

case $package in
  *.whl) # pip goes by the name, and would refuse a wheel that was renamed or is for another platform.
     name=$(python3 -I -m zipfile -l "$package" 2>/dev/null |
       sed -n 's|^\([A-Za-z0-9_.]*-[A-Za-z0-9_.+!]*\)\.dist-info/WHEEL .*|\1|p' | head -n 1)
     for_pip=$work/$name-py3-none-any.whl
     [ -n "$name" ] && ln -s "$package" "$for_pip" || for_pip=$package ;;
  *.zip) python3 -I -m zipfile -l "$package" | grep -Eq '^[^/]+/(setup\.py|pyproject\.toml) ' &&
           for_pip=$package ;;
  *) if [ -d "$package" ]; then cp -R "$package/." "$source" || exit 90
     else tar -xf "$package" -C "$source" --strip-components=1 -o --numeric-owner 2>/dev/null || exit 90; fi
     chmod -R u+rwX "$source"
     [ -f "$source/package.json" ] && is_npm=1
     [ -f "$source/setup.py" ] || [ -f "$source/pyproject.toml" ] && for_pip=$source ;;
esac
[ -n "$is_npm$for_pip" ] || exit 90
[ -z "$is_npm" ] || command -v npm >/dev/null || exit 91
[ -z "$for_pip" ] || python3 -I -B -c 'import pip' 2>/dev/null || exit 92

if [ -n "$is_npm" ]; then
  name=$(node -p 'require(process.argv[1]).name' "$source/package.json" 2>/dev/null) || exit 90
  case $name in '' | .* | */ | */.* | */*/* | [!@]*/* | *[!A-Za-z0-9@/._-]*) name=package ;; esac
  case $name in @*/*) ;; @* | /*) name=package ;; esac
  mkdir -p "$modules/$name" && cp -R "$source/." "$modules/$name" || exit 1
  # npm has a home of its own, so that whatever happens in $HOME is the package's doing.
  rebuild() {
    REA_HOME=$HOME HOME=$work/home NODE_DISABLE_COMPILE_CACHE=1 npm rebuild --prefix "$TMPDIR" \
      --fetch-retries 0 --no-update-notifier --no-progress --no-color --logs-max 0 "$@" </dev/null
  }
  # Scripts may call the commands of their own package, or of one that it bundles.
  if [ -d "$source/node_modules" ] || grep -q '"bin"' "$source/package.json"; then
    rebuild --ignore-scripts >/dev/null 2>&1
  fi
  printf '%s\n' '#!/bin/sh' 'export HOME=$REA_HOME npm_config_userconfig=$REA_HOME/.config/npm/npmrc' \
    'exec /bin/sh "$@"' >"$work/shell"
  chmod +x "$work/shell"
  rebuild --script-shell "$work/shell" --ignore-scripts=false --dangerously-allow-all-scripts \
    --foreground-scripts --no-bin-links || status=1
  # Only what its scripts made or changed is left.
  find "$modules" ! -type d ! -cnewer "$work/shell" -delete
fi
if [ -n "$for_pip" ]; then
  # What the next start of Python would run. site prints the traceback of a hook that fails, and goes on.
  start='import site, sys, traceback
failed, describe = [], traceback.format_exception
traceback.format_exception = lambda *error: failed.append(error) or describe(*error)
site.addsitedir(sys.argv[1])
import os, runpy
for hook in "sitecustomize", "usercustomize":
    for path in hook + "/__init__.py", hook + ".py":
        if os.path.isfile(path := os.path.join(sys.argv[1], path)): runpy.run_path(path)
sys.exit(bool(failed))'
  PIP_CONFIG_FILE=/dev/null PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=1 python3 -I -B -m pip install \
    --no-deps --no-index --no-build-isolation --no-cache-dir --no-compile --no-color --no-input --quiet \
    --ignore-requires-python --disable-pip-version-check --target "$work/site" "$for_pip" </dev/null &&
    python3 -I -B -c "$start" "$work/site" </dev/null || status=1
fi
find "$modules" -type d -empty -delete
rm -rf "$work"
exit $status
)sh";

constexpr std::array<HomeFile, 15> made_up_home{{
    {".aws/credentials", "[default]\naws_access_key_id = MADEUP\naws_secret_access_key = made-up\n"},
    {".bash_history", "ls\n"},
    {".cargo/credentials.toml", "[registry]\ntoken = \"made-up\"\n"},
    {".config/gcloud/application_default_credentials.json", R"({"refresh_token":"made-up"})"},
    {".config/gh/hosts.yml", "git.invalid:\n  oauth_token: made-up\n"},
    {".docker/config.json", R"({"auths":{"registry.invalid":{"auth":"bWFkZTp1cA=="}}})"},
    {".git-credentials", "https://made:up@git.invalid\n"},
    {".kube/config", "users:\n- name: made-up\n  user:\n    token: made-up\n"},
    {".netrc", "machine git.invalid login made password up\n"},
    {".npmrc", "//registry.invalid/:_authToken=made-up\n"},
    {npm_settings, "//registry.invalid/:_authToken=made-up\n"},
    {".pypirc", "[pypi]\nusername = __token__\npassword = made-up\n"},
    {".ssh/id_rsa", "made-up\n"},
    {".bashrc", "# Read by interactive shells.\n", false},
    {".profile", "# Read by login shells.\n", false},
}};

Json scenario_for(const std::string& path, std::string_view network) {
  constexpr int most_milliseconds = 120'000;
  Json scenario{{"approved", true},
                {"executable", "/bin/sh"},
                {"arguments", Json::array({"-c", install_script, "install", path})},
                {"read_only_inputs", Json::array({path})},
                {"package_root", path},
                {"network_access", network},
                {"find_programs", true},
                {"record_lookups", true},
                {"timeout_ms", most_milliseconds},
                {"idle_timeout_ms", most_milliseconds},
                {"settle_ms", 2000}};
  scenario["terminal"] = {{"columns", 200}, {"rows", 60}, {"scrollback", 0}};
  scenario["limits"] = {{"protocol_events", 100'000}, {"file_bytes", 100'000'000}, {"filesystem_depth", 32}};
  for (const HomeFile& file : made_up_home) scenario["home_files"][std::string(file.path)] = file.content;
  return scenario;
}

EvidencePtr run_without_outside_network(const Call& call, const std::string& path) {
  try {
    return call.invoke("capture_process_scenario", scenario_for(path, "loopback")).evidence;
  } catch (const Failure& failure) {
    // A host that refuses user namespaces has no private loopback.
    if (failure.error().code != ErrorCode::capability_unavailable) throw;
    return call.invoke("capture_process_scenario", scenario_for(path, "none")).evidence;
  }
}

Failure missing_installer(std::string_view installer) {
  return Failure(ErrorCode::capability_unavailable,
                 fmt::format("Installing this package takes {}, and the sandbox has none.", installer),
                 "Install it for the whole system, or add the folder that holds its bin/ and lib/ to "
                 "REA_PROCESS_EXECUTABLE_ROOTS_JSON.")
      .with("reason", std::string("no_installer"));
}

}  // namespace

std::span<const HomeFile> home_files() {
  return made_up_home;
}

EvidencePtr capture_installation(const Call& call, const std::string& path) {
  EvidencePtr capture = run_without_outside_network(call, path);
  const std::string_view status = JsonView(capture->normalized_result).at("exit").at("code").text();
  if (status == exit_without_npm) throw missing_installer("npm");
  if (status == exit_without_pip) throw missing_installer("python3 with pip");
  if (status != exit_unknown_kind) return capture;
  throw Failure(
      ErrorCode::invalid_request,
      fmt::format("{} is not a sound npm or Python package, so it cannot be installed.", quote(path)),
      "Give an npm tarball, a wheel, a source distribution, or a folder with package.json, "
      "pyproject.toml or setup.py. Without `install`, anything can be examined.")
      .with("field", std::string("install"));
}

}  // namespace rea::install
