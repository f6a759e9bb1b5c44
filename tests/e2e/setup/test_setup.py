"""doctor, setup and uninstall, on the settings files of a home made for the test."""
import json
import os
import pty
import re
import tomllib

import pytest
from packages import write
from client_files import CLAUDE_SKILL, FILES, SKILL, entry, entry_in, install, states


def test_doctor_tries_the_sandbox_and_never_assumes_a_live_server(rea):
    report = rea.ok("doctor")
    assert report["healthy"] and report["identity"]["live_server"]["state"] == "unknown"
    layers = {layer["name"]: layer for layer in report["sandbox"]}
    assert list(layers) == ["seccomp", "landlock", "namespaces", "ptrace"] and layers["seccomp"]["available"]
    assert all(layer["available"] != ("remediation" in layer) for layer in layers.values())


@pytest.mark.parametrize("arguments, settings, check", [
    ([], {"REA_EVIDENCE_ROOTS_JSON": "[oops"}, "settings"),
    ([], {"REA_ANALYSIS_PROVIDER": "hopper"}, "hopper"),
    (["--target", "absent"], {}, "target")])
def test_doctor_names_what_is_wrong(rea, arguments, settings, check):
    failed = [row for row in rea.error("doctor", *arguments, **settings)["checks"] if not row["ok"]]
    assert [row["name"] for row in failed] == [check] and failed[0]["remediation"]


def test_an_incomplete_installation_says_so(rea, build):
    def install(part):
        write(rea.cwd / part, (build / part).read_bytes()).chmod(0o755)

    install("bin/rea")
    rea.executable = rea.cwd / "bin/rea"
    alone = rea.run("doctor")
    assert alone.returncode == 1 and "Check that REA is installed whole" in alone.stderr
    install("libexec/rea/rea-session")
    install("libexec/rea/rea-admin")
    report = rea.error("doctor")
    assert report["sandbox"] == [] and report["checks"][0]["classification"] == "unsupported_host"


def test_doctor_classifies_registrations(rea):
    ours = entry(command=rea.executable, args=["mcp"])
    for content, state in [
        (None, "missing"), ("", "missing"), ('{"mcpServers": {"other": {}}}', "missing"),
        (ours, "aligned"), ("\ufeff" + ours + "\r\n", "aligned"), (ours.encode("utf-16"), "aligned"),
        (entry(command="/old/rea", args=["mcp"]), "stale"), (entry(command=rea.executable), "stale"),
        (entry(command="npx", args=["-y", "rea-agents", "mcp"]), "stale"),
        ("{", "invalid"), ("[]", "invalid"), ('{"mcpServers": []}', "invalid"),
        ("// note\n" + ours, "invalid"),
        (entry(command=3), "invalid"), (entry(command="rea", args=[1]), "invalid"), (entry(), "invalid"),
    ]:
        install(rea, "claude_code", content)
        done = rea.run("doctor")
        assert done.json["identity"]["registrations"][0]["state"] == state, content
        assert done.returncode == (state != "aligned")


def test_a_bare_rea_is_looked_up_on_path(rea):
    install(rea, "cursor", "// allowed here\n" + entry(command="rea", args=["mcp"]))
    install(rea, "codex", '[mcp_servers.rea]\ncommand = "rea"\nargs = ["mcp"]\n')
    (rea.cwd / "rea").write_text("#!/bin/sh\n")
    (rea.cwd / "rea").chmod(0o755)
    assert states(rea, PATH=f"{rea.executable.parent}:{rea.cwd}") == {"codex": "aligned", "cursor": "aligned"}
    assert states(rea, PATH=f"{rea.cwd}:{rea.executable.parent}") == {"codex": "stale", "cursor": "stale"}


def test_setup_shows_its_plan_then_registers_every_client_once(rea):
    configs = [install(rea, client) for client in FILES]
    plan = rea.error("setup")
    assert plan["status"] == "needs_confirmation"
    targets = [action["target"] for action in plan["plannedActions"]]
    assert targets == [*map(str, configs), str(rea.home / SKILL), str(rea.home / CLAUDE_SKILL)]
    assert not any(path.is_file() for path in rea.home.rglob("*"))

    done = rea.ok("setup", "--yes")
    assert done["status"] == "ready"
    assert states(rea) == dict.fromkeys(FILES, "aligned")
    assert done["doctor"]["identity"]["skill"]["state"] == "aligned"
    assert {config.stat().st_mode & 0o777 for config in configs} == {0o600}
    assert rea.ok("setup")["plannedActions"] == []
    assert rea.ok("uninstall")["status"] == "complete"
    assert states(rea) == dict.fromkeys(FILES, "missing") and not list(rea.home.rglob("SKILL.md"))


@pytest.mark.parametrize("variable, marker, written", [
    ("CLAUDE_CONFIG_DIR", ".", [".claude.json", "skills/rea-analysis/SKILL.md"]),
    ("GEMINI_CLI_HOME", ".gemini", [".gemini/settings.json", SKILL]),
    ("CODEX_HOME", ".", ["config.toml"]),
    ("XDG_CONFIG_HOME", "devin", ["devin/mcp_config.json"])])
def test_setup_follows_each_clients_own_variable(rea, variable, marker, written):
    folder = rea.cwd / "elsewhere"
    (folder / marker).mkdir(parents=True)
    rea.settings[variable] = folder
    rea.ok("setup", "-y")
    assert {path for path in folder.rglob("*") if path.is_file()} == {folder / name for name in written}
    assert [path for path in rea.home.rglob("*") if path.is_file()] == [rea.home / SKILL]
    assert list(states(rea).values()) == ["aligned"]


def test_the_hosted_devin_has_no_settings(rea):
    (rea.home / ".devin").mkdir()
    assert rea.ok("setup", "-y")["clients"] == {"devin": {"status": "skipped"}}


def test_a_skills_folder_that_is_a_link_to_the_shared_one_is_written_once(rea):
    install(rea, "claude_code")
    (rea.home / ".claude/skills").symlink_to("../.agents/skills")
    assert rea.ok("setup", "-y")["appliedActions"] == ["configured_claude_code", "installed_skill"]
    assert (rea.home / CLAUDE_SKILL).is_file()


def test_named_folders_are_what_a_server_started_in_the_root_can_examine(rea):
    config = install(rea, "cursor")
    first, second, other = folders = [rea.home / name for name in ("a $HOME 'é'", "b", "other")]
    for folder in folders:
        folder.mkdir()
        (folder / "file").write_text("x")
    assert "--target-root" in rea.ok("setup", "-y")["notes"][0]
    assert rea.ok("setup", "-y", "--target-root", first)["notes"] == []
    rea.ok("setup", "-y", "--target-root=~/b", "--target-root", first)
    settings = entry_in(config)["env"]
    roots = settings["REA_INVESTIGATION_INPUT_ROOTS_JSON"]
    assert json.loads(roots) == [str(first), str(second)]
    assert "$" not in roots  # the client would fill it in

    server = rea.mcp(cwd="/", **settings)
    for folder in (first, second):
        assert server.ok("inventory_artifact", target=folder)["normalized_result"]["manifest"]
    server.ok("open_binary", path="/usr/bin/env")
    denial = server.error("inventory_artifact", target=other)
    assert denial["details"]["reason"] == "grant_required" and not denial["remediation"]["restart_required"]


def test_a_named_folder_extends_a_ceiling_but_never_cuts_into_a_policy_file(rea):
    def set_up(**settings):
        config = install(rea, "cursor", json.dumps({"mcpServers": {"rea": {
            "command": str(rea.executable), "args": ["mcp"], "env": settings}}}))
        return rea.ok("setup", "-y", "--target-root", rea.cwd)["notes"], entry_in(config)["env"]

    notes, settings = set_up(REA_TARGET_ROOTS_JSON='["/usr"]')
    assert notes == [] and settings == {"REA_TARGET_ROOTS_JSON": f'["/usr","{rea.cwd}"]'}
    policy = rea.home / "policy.toml"
    policy.write_text('investigation_input_roots = ["/usr"]')
    policy.chmod(0o600)
    (note,), settings = set_up(REA_POLICY_FILE=str(policy))
    assert "names a policy file" in note and settings == {"REA_POLICY_FILE": str(policy)}


@pytest.mark.parametrize("typed", ["absent", "file"])
def test_only_a_folder_can_be_named(rea, typed):
    config = install(rea, "cursor")
    (rea.cwd / "file").write_text("x")
    assert typed in rea.error("setup", "-y", "--target-root", typed)["error"] and not config.exists()


def test_the_command_that_carries_out_a_plan_keeps_its_folders(rea):
    install(rea, "cursor")
    remedy = rea.error("setup", "--target-root=~")["remediation"]
    assert f"`rea setup --yes --target-root {rea.home}`" in remedy


def converse(rea, *answers):
    """What `rea setup` showed before each answer, and its result."""
    ours, theirs = pty.openpty()
    process = rea.start("setup", stdin=theirs, stderr=theirs)
    os.close(theirs)
    screens = []
    for answer in answers:
        shown = b""
        while not shown.endswith(b"[y/N] "):
            shown += os.read(ours, 4096)
        screens.append(shown.decode())
        os.write(ours, answer.encode() + b"\n")
    return screens, json.load(process.stdout)


@pytest.mark.parametrize("answer, status", [("y", "ready"), ("", "planned")])
def test_setup_asks_at_a_terminal(rea, answer, status):
    config = install(rea, "cursor")
    [shown], result = converse(rea, answer)
    assert str(config) in shown and result["status"] == status
    assert config.exists() == (status == "ready")


def test_folders_can_be_typed_at_the_question(rea):
    config = install(rea, "cursor")
    (rea.home / "samples").mkdir()
    screens, result = converse(rea, "~/sampels", "~/samples", "yes")
    assert "cannot be a folder" in screens[1] and str(rea.home / "samples") in screens[2]
    assert result["status"] == "ready"
    roots = entry_in(config)["env"]["REA_INVESTIGATION_INPUT_ROOTS_JSON"]
    assert json.loads(roots) == [str(rea.home / "samples")]


@pytest.mark.parametrize("client, original", [
    ("claude_code",
     '\ufeff{\r\n\t"z": 1.10,\r\n\t"mcpServers": {\r\n\t\t"other": {"command": "x"}\r\n\t}\r\n}\r\n'),
    ("vscode", '{ // mine\n  "servers": {\n    /* "rea": off */ "url": {"u": "a//b",}, // why\n  },\n}\n'),
    ("codex", '# mine\nmodel = "é" # why\n\n[mcp_servers.other]\ncommand = "x"\n'),
    ("codex", '# mine\r\nat = 2024-01-01\r\n')])
def test_setup_and_uninstall_leave_the_rest_of_a_file_byte_for_byte(rea, client, original):
    config = install(rea, client, original)
    backup = rea.ok("setup", "-y")["clients"][client]["backupPath"]
    assert open(backup, "rb").read() == original.encode()
    assert ("\r" in original) != bool(re.search(b"[^\r]\n", config.read_bytes()))
    rea.ok("uninstall")
    assert config.read_bytes() == original.encode()


@pytest.mark.parametrize("original", [
    '[mcp_servers.rea] # ours\ncommand = "/ö/rea" # why\nargs = [\n "old",\n]\n'
    '[mcp_servers.rea.env]\nA = "1"\n',
    '[mcp_servers.rea.env]\nA = "1" # why',
    '[mcp_servers]\nrea = { env = { A = "1" }, command = "é" } # why\n',
    'mcp_servers.rea.command = "old" # why\nmcp_servers.rea.env.A = "1"\n'])
def test_setup_keeps_env_and_comments_in_every_toml_layout(rea, original):
    config = install(rea, "codex", original)
    rea.ok("setup", "-y")
    assert tomllib.loads(config.read_text())["mcp_servers"]["rea"] == {
        "command": str(rea.executable), "args": ["mcp"], "env": {"A": "1"}}
    assert "# why" in config.read_text()
    rea.ok("uninstall")
    assert tomllib.loads(config.read_text()).get("mcp_servers", {}) == {}


def test_setup_keeps_env_and_a_linked_file_and_names_hopper(rea):
    real = rea.cwd / "dotfiles.json"
    real.write_text(entry(command="npx", args=["-y", "rea-agents", "mcp"], env={"A": "1"}, timeout=5))
    config = install(rea, "cursor")
    config.symlink_to(real)
    rea.ok("setup", "-y", HOPPER_LAUNCHER_PATH=rea.executable)
    assert config.is_symlink() and json.loads(real.read_text())["mcpServers"]["rea"] == {
        "command": str(rea.executable), "args": ["mcp"], "timeout": 5,
        "env": {"A": "1", "HOPPER_LAUNCHER_PATH": str(rea.executable)}}


def test_a_broken_file_stops_setup_before_anything_is_written(rea):
    good, broken = install(rea, "claude_code", "{}"), install(rea, "codex", "a = 1\n[oops\n")
    report = rea.error("setup", "-y")
    assert report["status"] == "needs_human" and report["clients"]["codex"]["status"] == "failed"
    assert str(broken) in report["remediation"] and "line 2" in report["remediation"]
    assert (good.read_text(), broken.read_text()) == ("{}", "a = 1\n[oops\n")


def test_uninstall_removes_only_what_is_ours(rea):
    wrapper = install(rea, "cursor", entry(command="my-wrapper", args=["mcp"]))
    last = install(rea, "windsurf",
                   '{"mcpServers": {"a": {}, "rea": {"command": "/old/rea", "args": ["mcp"]}}}')
    (rea.home / ".rea/state").mkdir(parents=True)
    (rea.home / ".rea/cache").symlink_to(rea.cwd)
    (rea.cwd / "precious").write_text("x")
    assert rea.ok("uninstall", "--purge-data", "--dry-run")["status"] == "planned"
    assert (rea.home / ".rea/state").exists()
    assert {item["name"]: item["status"] for item in rea.ok("uninstall", "--purge-data")["items"]} == {
        "cursor": "retained", "windsurf": "removed", "skill": "skipped", "cache": "retained",
        "state": "removed",
        "analysis_engine": "retained"}
    assert json.loads(last.read_text()) == {"mcpServers": {"a": {}}}
    assert "my-wrapper" in wrapper.read_text() and (rea.cwd / "precious").exists()


@pytest.mark.parametrize("revoked", ["administrator:evidence_read", "stored"])
def test_purging_lifts_no_revocation(rea, revoked):
    grant, policy = "administrator:evidence_read", rea.home / "policy.toml"
    policy.write_text("permission_auto_grant = false")
    policy.chmod(0o600)
    site = {"REA_POLICY_FILE": policy, "REA_PERMISSION_PROJECT_ROOT": rea.cwd,
            "REA_PERMISSION_PROJECT_STORE": rea.home / "grants.json"}
    rea.settings["REA_EVIDENCE_ROOTS_JSON"] = [rea.cwd]

    def purge():
        items = rea.ok("uninstall", "--purge-data", "--yes")["items"]
        return next(item for item in items if item["name"] == "state")

    rea.ok("policy", "grant", "evidence_read", "--root", rea.cwd, "--id", "stored", **site)
    rea.ok("policy", "revoke", revoked, "--yes", **site)
    policy.unlink()
    kept = purge()
    assert kept["status"] == "retained" and f"keeps {grant} revoked" in kept["detail"]
    rea.ok("policy", "restore", grant, "--yes")
    assert purge()["status"] == "removed" and not (rea.home / ".rea/state").exists()


@pytest.mark.parametrize("copy", [SKILL, CLAUDE_SKILL])
def test_an_old_copy_of_the_skill_is_stale(rea, copy):
    install(rea, "claude_code")
    rea.ok("setup", "-y")
    skill = rea.home / copy
    skill.write_text(re.sub(r'version: "\d+"', 'version: "12"', skill.read_text()))
    assert rea.ok("doctor")["identity"]["skill"]["state"] == "stale"


def test_the_skill_and_the_prompts_name_only_real_tools(rea, mcp):
    rea.ok("setup", "-y")
    texts = [(rea.home / SKILL).read_text()]
    not_tools = {"continue_with", "evidence_id", "path_glob", "permission_required"}
    for prompt in mcp.result("prompts/list")["prompts"]:
        given = {argument["name"]: "x" for argument in prompt["arguments"]}
        not_tools |= set(given)
        reply = mcp.result("prompts/get", {"name": prompt["name"], "arguments": given})
        texts.append(reply["messages"][0]["content"]["text"])
    named = set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", " ".join(texts))) - not_tools
    assert "explain_changes" in named and named - set(mcp.tools) == set()
