"""What each ecosystem's installer does with a package decides how `rea diff` ranks a change."""
import json
import py_compile

import pytest

from diff_inputs import File, tarball
from ecosystems import PYTHON_RUNS, RUNS, compare, conda, debian, gem, npm, ranks, sdist, wheel


def first_kind(rea, tmp_path, old, new):
    return compare(rea, tmp_path, old, new)["findings"][0]["kind"]


def lock(**entry):
    return {"npm-shrinkwrap.json": {"packages": {"node_modules/ms": {"version": "2.1.3"} | entry}}}


@pytest.mark.parametrize("change, kind", [
    *(({"scripts": {name: "echo"}}, "install_script") for name in ("preinstall", "install", "postuninstall")),
    *(({"scripts": {name: "echo"}}, "build_script") for name in ("prepare", "prepack", "prepublishOnly")),
    ({"scripts": {"lint": "echo"}}, "data"),
    *(({"dependencies": {"ms": wanted}}, "dependency_source")
      for wanted in ("a/b", "u@github.com:a/b", "gist:1", "../a", "a.tgz", "npm:other@1",
                     "HTTPS://a.test/b")),
    *(({"dependencies": {"ms": wanted}}, "dependency_added")
      for wanted in ("^1.2 || 2.x", "latest", "*", "")),
    ({"dependencies": ["ms@git://a.test/ms"]}, "dependency_source"),
    ({"optionalDependencies": {"ms": "1"}, "peerDependencies": {"ms": "a/b"}}, "dependency_source"),
    ({"overrides": {"a": {"ms": "a/b"}}}, "dependency_source"),
    *(({"bin": commands}, "command_added") for commands in ("a.js", {"a": "a.js"}, ["a.js"])),
    ({"bin": {"node": "a.js"}}, "install_script"),
    ({"directories": {"bin": "tools"}}, "command_added"),
    ({"exports": {"./a": "./a.js"}}, "entry_point"),
    ({"files": {"binding.gyp": "{}"}}, "install_script"),
    ({"files": {"other.gyp": "{}"}}, "install_script"),
    ({"files": {".npmrc": "registry=https://a.test"}}, "autostart"),
    ({"files": lock(resolved="https://a.test/ms/-/ms-2.1.3.tgz")}, "dependency_source"),
    ({"files": lock(resolved="https://registry.npmjs.org/other/-/other-1.0.0.tgz")}, "dependency_source"),
    ({"files": lock(resolved="https://registry.npmjs.org/ms/-/ms-2.1.3.tgz")}, "dependency_added"),
    ({"beside": {"docs/index.js": "2"}}, "shadowing"),
    ({"beside": {"test/binding.gyp": "{}"}}, "install_script"),
    ({"files": {"INDEX.JS": "2"}}, "shadowing"),
    ({"files": {"test/etc/cron.d/job": "a", "test/run.js": RUNS}}, "added"),
])
def test_npm(rea, tmp_path, change, kind):
    assert first_kind(rea, tmp_path, npm("1.0.0"), npm("1.0.1", **change)) == kind


@pytest.mark.parametrize("old, new", [
    ({"scripts": {"install": "npm run a", "a": "run-s b:*", "b:c": "echo 1"}},
     {"scripts": {"install": "npm run a", "a": "run-s b:*", "b:c": "echo 2"}}),
    ({"scripts": {"install": "fetch"}, "binary": {"host": "a"}},
     {"scripts": {"install": "fetch"}, "binary": {"host": "b"}}),
    ({"files": {"binding.gyp": "{'includes': ['a/b.gypi']}", "a/b.gypi": "{}"}},
     {"files": {"binding.gyp": "{'includes': ['a/b.gypi']}", "a/b.gypi": "{'a': '<!(echo)'}"}}),
    ({"files": {"binding.gyp": "{'a': '<!(node -p \"require(\\'./a\\')\")'}", "a.js": "1"}},
     {"files": {"binding.gyp": "{'a': '<!(node -p \"require(\\'./a\\')\")'}", "a.js": "2"}}),
])
def test_what_else_decides_an_npm_installation(rea, tmp_path, old, new):
    assert first_kind(rea, tmp_path, npm("1.0.0", **old), npm("1.0.1", **new)) == "install_script"


@pytest.mark.parametrize("files, kind", [
    *(({name: "import a\n"}, "autostart")
      for name in ("a.pth", "DATA/purelib/a.pth", "DATA/platlib/a.pth", "sitecustomize/__init__.py",
                   "DATA/data/lib/python3.12/site-packages/a.pth", "usercustomize.py")),
    ({"demo/weights.pth": "1"}, "code_added"),
    ({"demo/commands/setup.py": "x = 1\n"}, "code_added"),
    ({"INFO/entry_points.txt": "[console_scripts]\ngit = demo:x\n"}, "command_added"),
    ({"INFO/entry_points.txt": "[pytest11]\ndemo = demo\n"}, "entry_point"),
    ({"DATA/scripts/git": "#!python\n"}, "code_loaded"),
    ({"demo/__pycache__/__init__.cpython-312.pyc": bytes(64)}, "shadowing"),
])
def test_wheels(rea, tmp_path, files, kind):
    assert first_kind(rea, tmp_path, wheel("1.0"), wheel("1.1", files)) == kind


def test_a_requirement_by_address(rea, tmp_path):
    new = wheel("1.1", requires=["a@https://a.test/a.zip"])
    assert first_kind(rea, tmp_path, wheel("1.0"), new) == "dependency_source"


@pytest.mark.parametrize("compiled, mode, is_planted", [("x = 1\n", "CHECKED_HASH", False),
                                                        ("x = 1\n", "UNCHECKED_HASH", True),
                                                        (PYTHON_RUNS, "TIMESTAMP", True)])
def test_bytecode_that_is_not_that_of_its_source(rea, tmp_path, compiled, mode, is_planted):
    (tmp_path / "a.py").write_text(compiled)
    py_compile.compile(tmp_path / "a.py", tmp_path / "a.pyc",
                       invalidation_mode=py_compile.PycInvalidationMode[mode])
    source = {"lib/a.py": "x = 1\n"}
    cache = {"lib/__pycache__/a.cpython-311.pyc": (tmp_path / "a.pyc").read_bytes()}
    kind = first_kind(rea, tmp_path, conda("1.0", source), conda("1.1", source | cache))
    assert (kind == "shadowing") == is_planted


@pytest.mark.parametrize("name, old, new, kind", [
    ("pyproject.toml", "[build-system]\nrequires = ['a']", "[build-system]\nrequires = ['a', 'b']",
     "dependency_added"),
    ("pyproject.toml", "", "build-system = {build-backend = 'other', backend-path = ['.']}",
     "install_script"),
    ("pyproject.toml", "", "[tool.hatch.build.targets.wheel.hooks.custom]", "install_script"),
    ("pyproject.toml", "", "[project.scripts]\ngit = 'demo:x'", "command_added"),
    ("pyproject.toml", "", "[build-system", "not_examined"),
    ("pyproject.toml", "", "a." * 64 + "a = 1", "not_examined"),
    ("pyproject.toml", "", f"# {'a.' * 70}\nb = '{'a.' * 70}'\n[project.scripts]\ngit = 'demo:x'",
     "command_added"),
    ("setup.cfg", "", "[options]\nsetup_requires =\n  helper\n", "dependency_added"),
    ("setup.cfg", "", "[options]\ncmdclass =\n  build = demo.Build\n", "install_script"),
    ("setup.py", "setup()", "setup(1)", "install_script"),
])
def test_source_distributions(rea, tmp_path, name, old, new, kind):
    assert first_kind(rea, tmp_path, sdist("1.0", {name: old}), sdist("1.1", {name: new})) == kind


def test_a_build_backend_inside_the_package(rea, tmp_path):
    project = "[build-system]\nbuild-backend = 'backend'\nbackend-path = ['docs']\n"
    old, new = (sdist("1.0", {"pyproject.toml": project, "docs/backend.py": text}) for text in ("1", "2"))
    assert first_kind(rea, tmp_path, old, new) == "install_script"


@pytest.mark.parametrize("path", [
    "usr/lib/tmpfiles.d/a.conf", "usr/lib/sysusers.d/a.conf", "etc/dpkg/dpkg.cfg.d/a", "etc/apt/apt.conf.d/a",
    "etc/ssh/sshd_config.d/a.conf", "etc/sudoers.d/README", "etc/cron.daily/a.test.sh", "etc/logrotate.d/a",
    "lib/udev/rules.d/a.rules", "etc/modprobe.d/a.conf", "etc/ld.so.preload", "etc/profile.d/a.sh",
    "usr/lib/systemd/system-generators/a", "etc/kernel/postinst.d/a", "usr/share/pam-configs/a",
    "usr/local/share/ca-certificates/a.crt", "usr/lib/python3/dist-packages/a.pth",
    "usr/src/demo-1/dkms.conf", "usr/local/bin/sudo", "etc/emacs/site-start.d/a.el", "StartupFolder/a.vbs"])
def test_folders_that_the_system_reads(rea, tmp_path, path):
    assert first_kind(rea, tmp_path, debian("1.0"), debian("1.1", {path: "a\n"})) == "autostart"


@pytest.mark.parametrize("change, kind", [
    ({"control": {"triggers": "interest /usr/bin\n"}}, "install_script"),
    ({"fields": "Replaces: sudo\n"}, "replaces"),
    ({"files": {"usr/share/doc/demo/examples/etc/cron.d/a": "a"}}, "added"),
    ({"files": {"etc/cron.daily/a": File(link="../../usr/share/demo/a")}}, "autostart"),
])
def test_debian(rea, tmp_path, change, kind):
    assert first_kind(rea, tmp_path, debian("1.0"), debian("1.1", **change)) == kind


@pytest.mark.parametrize("starter, text, kind", [
    ("etc/cron.d/a", "0 * * * * root /usr/share/doc/demo/job\n", "autostart"),
    ("lib/systemd/system/a.service", "[Service]\nExecStart=/usr/share/doc/demo/job\n", "code")])
def test_a_timer_passes_its_rank_on_and_a_service_does_not(rea, tmp_path, starter, text, kind):
    old, new = (debian("1.0", {starter: text, "usr/share/doc/demo/job": f"#!/bin/sh\n{n}\n"}) for n in (1, 2))
    assert first_kind(rea, tmp_path, old, new) == kind


def test_gems(rea, tmp_path):
    new = gem("1.1", {"ext/extconf.rb": "1", "lib/rubygems_plugin.rb": "2"}, ["ext/extconf.rb"], ["other"])
    result = compare(rea, tmp_path, gem("1.0"), new)
    assert (ranks(result)["extconf.rb"], ranks(result)["rubygems_plugin.rb"]) == ("install_script",) * 2
    assert "other >= 0" in json.dumps([f for f in result["findings"] if f["kind"] == "dependency_added"])
    assert (result["package"], result["right"]["version"]) == ("demo", "1.1")
    assert compare(rea, tmp_path, gem("1.0"), gem("1.1"))["status"] == "noise_only"


def test_conda(rea, tmp_path):
    new = conda("1.1", {"bin/.demo-post-link.sh": "1", "etc/conda/activate.d/a.sh": "2"}, ["other >=1"])
    found = ranks(compare(rea, tmp_path, conda("1.0"), new))
    assert (found[".demo-post-link.sh"], found["a.sh"], found["index.json"]) == ("install_script",
                                                                                 "autostart",
                                                                                 "dependency_added")
    assert compare(rea, tmp_path, conda("1.0"), conda("1.1"))["status"] == "noise_only"


@pytest.mark.parametrize("path, kind", [(".vscode/tasks.json", "autostart"), (".envrc", "autostart"),
                                        (".git/hooks/post-checkout", "autostart"), (".mcp.json", "autostart"),
                                        (".github/workflows/a.yml", "build_script"),
                                        (".husky/pre-commit", "build_script")])
def test_editor_and_ci_hooks(rea, tmp_path, path, kind):
    both = {"a": "1", "b": "2"}
    assert first_kind(rea, tmp_path, tarball(both), tarball(both | {path: "{}"})) == kind
