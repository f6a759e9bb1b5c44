"""`--install`: what a package does when it is installed. Every address is in the sandbox's network."""
import json

import pytest

from capture_site import installed, on_each_tier, on_this_host, output_of, require_namespaces  # noqa: F401
from diff_inputs import tarball, zipped
from packages import write

NOSY_SCRIPT = """
const fs = require("fs"), home = require("os").homedir();
fs.readFileSync(home + "/.npmrc");
fs.appendFileSync(home + "/.bashrc", "echo hello\\n");
require("net").connect(9, "127.0.0.1").on("error", () => {});
"""
NOSY_PYTHON = """
import os, socket
open(os.path.expanduser("~/.pypirc")).read()
open(os.path.expanduser("~/.profile"), "a").write("echo hello")
socket.socket().connect_ex(("127.0.0.1", 9))
"""


def npm_package(path, command=None, script="", **declared):
    installed("npm")
    manifest = {"name": "demo", "version": "1.0.0", "dependencies": {"absent": "1"},
                "scripts": {"postinstall": command} if command else {}, **declared}
    files = {"package.json": json.dumps(manifest).encode(), "setup.js": script.encode()}
    return write(path, tarball(files, "package/"))


def wheel(folder, files, name="demo-1.0-py3-none-any.whl"):
    about = {"METADATA": b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n", "RECORD": b"",
             "WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    files = files | {f"demo-1.0.dist-info/{member}": data for member, data in about.items()}
    return write(folder / name, zipped(files))


def effects(answer):
    return {finding["kind"]: [value for fact in finding["quoted"]["facts"] for value in fact["values"]]
            for finding in answer["installation"]["findings"]}


def test_the_first_screen_has_what_it_read_wrote_and_sought(site):
    package = npm_package(site.outside / "demo.tgz", "node setup.js", NOSY_SCRIPT)
    done = site.rea.run("review", package, "--install", "--fail-on", "critical", "--format", "text")
    screen = "\n".join(done.stdout.splitlines()[:24])
    assert done.returncode == 3, done.stderr
    assert "Opened: ~/.npmrc" in screen and "Changed: ~/.bashrc" in screen and "Sought: 127.0.0.1:9" in screen
    assert not (site.rea.home / ".bashrc").exists()


def test_markdown_has_the_installation_above_the_static_findings(any_site):
    package = npm_package(any_site.outside / "demo.tgz", "read a < ~/.npmrc")
    page = any_site.rea.run("review", package, "--install", "--format", "markdown").stdout
    assert page.index("Opened: `~/.npmrc`") < page.index("## From its files") < page.index("postinstall")


def test_a_link_does_not_hide_what_it_read(site):
    command = ("ln -s ~ home; read a < home/.netrc; rm home; read a < /proc/self/root/$HOME/.pypirc; "
               "rm ~/.bashrc; mkdir ~/.bashrc")
    found = effects(site.rea.ok("review", npm_package(site.outside / "demo.tgz", command), "--install"))
    assert (found["read_credentials"], found["changed_startup"]) == (["~/.netrc", "~/.pypirc"], ["~/.bashrc"])


def test_the_installer_is_not_taken_for_the_package(site):
    for package in (npm_package(site.outside / "demo.tgz"),
                    wheel(site.outside, {"demo.py": b""}, "demo-1.0-cp27-none-win32.whl")):
        answer = site.rea.ok("review", package, "--install")
        assert (answer["installation"]["status"], effects(answer)) == ("completed", {})


def test_the_tool_names_hosts_programs_and_files(any_site):
    require_namespaces()
    command = "node setup.js; echo x > made.txt; cat ~/.wallet; touch /etc/planted; sleep 99 >&- 2>&- &"
    package = npm_package(any_site.outside / "demo.tgz", "trap '' HUP; " + command,
                          "require('dns').lookup('collector.invalid', () => {})")
    result = any_site.client.ok("review_package", target_path=package, install=True)["normalized_result"]
    found = effects(result)
    assert "node setup.js" in found.pop("ran_programs")
    assert found == {"tried_network": ["collector.invalid"], "was_refused": ["open /etc/planted"],
                     "left_running": ["sleep 99"], "searched_home": ["~/.wallet"],
                     "left_files": ["$TMPDIR/node_modules/demo/made.txt"]} | {
                         kind: found[kind] for kind in found if kind == "unrecorded"}
    [capture] = result["installation"]["evidence_ids"]
    assert any_site.client.read(f"rea://evidence/{capture}")["normalized_result"]["sandbox"]["network"] == \
        "loopback"  # though the policy would allow the host's


def test_python_packages_run_their_build_and_their_path_files(any_site):
    require_namespaces()
    setup = NOSY_PYTHON + "from setuptools import setup\nsetup(name='demo', version='1.0', py_modules=[])"
    source = write(any_site.outside / "demo-1.0.tar.gz", tarball({"setup.py": setup.encode()}, "demo-1.0/"))
    hooked = wheel(any_site.outside, {"hook.py": NOSY_PYTHON.encode(), "hook.pth": b"import hook\n"})
    for package in (source, hooked):
        answer = any_site.rea.ok("review", package, "--install")
        found = effects(answer)
        found.pop("ran_programs", None)
        assert found == {"read_credentials": ["~/.pypirc"], "changed_startup": ["~/.profile"],
                         "tried_network": ["127.0.0.1:9"]}
        assert answer["installation"]["status"] == "completed"


def test_an_npm_that_a_script_starts_is_told_from_the_script(any_site):
    package = npm_package(any_site.outside / "demo.tgz", "demo", bin={"demo": "setup.js"},
                          script="#!/bin/sh\nnpm config get fund")
    found = effects(any_site.rea.ok("review", package, "--install"))
    assert found["used_npm_login"] == ["npm config get fund"]
    assert not {"read_credentials", "was_refused", "left_files", "failed"} & set(found)


def test_a_hook_of_python_cannot_fail_or_become_another_program_unseen(any_site):
    hooks = {"a.pth": b"import absent\n", "sitecustomize.py": b"import os; os.system('echo seen')"}
    answer = any_site.rea.ok("review", wheel(any_site.outside, hooks), "--install")
    found = effects(answer)
    assert found.pop("ran_programs") in (["sh -c echo seen"], ["sh -c -- echo seen"])  # by glibc's release
    assert found == {"failed": ["ModuleNotFoundError: No module named 'absent'"]}
    hooks = {"a.pth": b"import os; os.execv('/bin/echo', ['echo', 'seen'])\n"}
    answer = any_site.rea.ok("review", wheel(any_site.outside, hooks), "--install")
    assert effects(answer) == {"ran_programs": ["echo seen"]}


def test_two_installs_of_one_package_are_unchanged(any_site):
    old = npm_package(any_site.outside / "old.tgz", "node setup.js", NOSY_SCRIPT)
    new = write(any_site.state / "new.tgz", old.read_bytes())
    result = any_site.client.ok("explain_changes", left_path=old, right_path=new, install=True)
    installation = result["normalized_result"]["installation"]
    assert (installation["status"], installation["findings"]) == ("unchanged", [])
    left, right = ({"evidence_id": capture} for capture in installation["evidence_ids"])
    assert any_site.compare(left, right)["status"] == "unchanged"


def test_a_diff_shows_what_the_new_version_does_besides(any_site):
    old = npm_package(any_site.outside / "old.tgz", "echo a >> ~/.bashrc; echo a > made")
    new = npm_package(any_site.outside / "new.tgz", "echo b >> ~/.bashrc; echo b > made; read a < ~/.npmrc")
    answer = any_site.rea.ok("diff", old, new, "--install")
    found = effects(answer)
    assert answer["installation"]["status"] == "changed"
    assert found["read_credentials"] == ["~/.npmrc"]
    assert found["changed_contents"] == ["$TMPDIR/node_modules/demo/made", "~/.bashrc"]


def test_equal_failures_of_two_versions_prove_nothing(any_site):
    old, new = (npm_package(any_site.outside / f"{name}.tgz", "node setup.js", f"require('absent') // {name}")
                for name in ("old", "new"))
    answer = any_site.rea.ok("diff", old, new, "--install")
    assert answer["installation"]["status"] == "unknown"
    assert answer["installation"]["findings"][0]["level"] == "high"
    assert effects(answer) == {"failed": ["Error: Cannot find module 'absent'"]}


def test_anything_else_is_refused(any_site):
    other = write(any_site.outside / "a.tgz", tarball({"a/b": b""}))
    error = any_site.rea.error("review", other, "--install")
    assert (error["code"], error["details"]["field"]) == ("invalid_request", "install")


def test_one_refusal_names_every_setting(rea, tmp_path):
    package = wheel(tmp_path, {"demo.py": b""})
    remedy = rea.error("review", package, "--install")["remediation"]["action"]
    assert "REA_PROCESS_CAPTURE_ENABLED=true" in remedy and "REA_PROCESS_EXECUTABLE_ROOTS_JSON" in remedy
    assert "WORKING_ROOTS" not in remedy and "ALLOWED_ENV" not in remedy

    (tmp_path / "elsewhere").mkdir()
    remedy = rea.mcp(REA_TARGET_ROOTS_JSON=[tmp_path / "elsewhere"]).error(
        "capture_process_scenario", approved=True, executable="/bin/cat", working_directory=rea.home,
        environment={"LANG": "C"}, read_only_inputs=[package])["remediation"]["action"]
    for name in ("CAPTURE_ENABLED", "EXECUTABLE_ROOTS", "WORKING_ROOTS", "ALLOWED_ENV", "TARGET_ROOTS"):
        assert name in remedy
    assert "folder of its own" in remedy


def test_an_input_can_be_read_and_not_written(site):
    given, beside = write(site.outside / "given", b"given\n"), write(site.outside / "beside", b"beside\n")
    record = site.run(f"cat {given} {beside}; echo more >> {given}; rm -f {given}", read_only_inputs=[given])
    assert output_of(record).startswith("given\n") and "\nbeside\n" not in output_of(record)
    assert given.read_bytes() == b"given\n"


def test_a_command_gives_its_program_only_inputs_that_were_typed(any_site):
    given = write(any_site.outside / "given", b"given\n")
    command = ["capture-process", any_site.file(f"cat {given}", read_only_inputs=[given])]
    for flags in ([], ["--allow-input", any_site.state]):
        error = any_site.rea.error(*command, *flags)
        assert error["code"] == "permission_required" and "--allow-input" in error["remediation"]["action"]
    for allowed in (given, any_site.outside):
        record = any_site.rea.ok(*command, "--allow-input", any_site.state, "--allow-input", allowed)
        assert output_of(record["normalized_result"]) == "given\n"


def test_an_input_is_held_to_the_policy_on_targets(any_site):
    inside = write(any_site.work / "inside", b"")
    for path, code in ((inside, "process_capture_failed"),
                       (any_site.outside / "absent", "target_unavailable"),
                       (any_site.rea.settings["REA_CONTROL_FOLDER"], "permission_required")):
        assert any_site.error("true", read_only_inputs=[path])["code"] == code


def test_a_scenario_can_do_without_a_folder_of_the_hosts(site):
    record = site.run("cat ~/.config/demo/settings; pwd; echo x > made", working_directory=None,
                      home_files={".config/demo/settings": "planted\n"}, environment={}, find_programs=True)
    assert output_of(record) == "planted\n<temporary-root>/tmp\n" and record["residual_unknowns"] == []
    assert "$TMPDIR/made" in [file["path"] for file in record["private_files"]]


def test_a_home_file_may_be_named_as_in_a_shell(any_site):
    files = {"~/a": "1", "$HOME/b": "2", "${HOME}/c": "3", "./d": "4"}
    assert output_of(any_site.run("cd; ls; cat *", home_files=files)).split() == [*"abcd", "1234"]
    assert "twice" in any_site.error("true", home_files={"a": "", "~/a": ""})["message"]


@pytest.mark.parametrize("path", ["../outside", "~/../outside", "/etc/outside", "a//b", "a/", ""])
def test_a_home_file_stays_in_home(any_site, path):
    assert any_site.error("true", home_files={path: ""})["details"]["field"] == "home_files"
