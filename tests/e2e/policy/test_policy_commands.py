"""`rea policy` at a terminal: settings, the project store, the audit log and the manual."""
import fcntl
import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until
from obstacles import OBSTACLES, error_when_writing
from policy_site import site_fixture  # noqa: F401
from locations import PROJECT


@pytest.mark.parametrize("name, value, expected", [
    ("REA_PROCESS_CAPTURE_ENABLED", "1", "true or false"),
    ("REA_PERMISSION_AUTO_GRANT", "", "true or false"),
    ("REA_EVIDENCE_ROOTS_JSON", "/srv", "JSON array"),
    ("REA_EVIDENCE_ROOTS_JSON", [1], "JSON array"),
    ("REA_EVIDENCE_ROOTS_JSON", [""], "empty"),
    ("REA_EVIDENCE_ROOTS_JSON", ["/"] * 129, "129"),
    ("REA_EVIDENCE_ROOTS_JSON", ["no-such-folder"], "no-such-folder"),
    ("REA_PROCESS_ALLOWED_ENV_JSON", ["TOKEN=hunter2"], "equals sign"),
    ("REA_ANALYSIS_PROVIDER", "bultin", 'Did you mean "builtin"?'),
    ("REA_TARGET_ROOTS", ["/"], "Did you mean REA_TARGET_ROOTS_JSON?"),
    ("REA_PERMISSION_AUTOGRANT", "false", "Did you mean REA_PERMISSION_AUTO_GRANT?"),
    ("REA_PERMISSION_PROJECT_ROOT", "/", "without REA_PERMISSION_PROJECT_STORE"),
    ("REA_POLICY_FILE", "absent.toml", "does not exist"),
    ("REA_POLICY_FILE", "", "is empty"),
    ("REA_AUDIT_LOG", "", "is empty"),
    ("REA_POLICY_PATH", "hunter2", "is not a setting"),
    ("REA_AUTO_GRANT", "false", "is not a setting"),
    ("REA_", "", "is not a setting"),
])
def test_a_bad_variable_is_named(rea, name, value, expected):
    error = rea.error("policy", "status", **{name: value})
    assert error["code"] == "configuration_invalid"
    assert error["message"].startswith(name + " ") and expected in error["message"]
    server = rea.run("mcp", **{name: value})
    assert server.returncode == 1 and name in server.stderr
    assert "hunter2" not in json.dumps(error) + server.stderr


def test_the_variables_that_a_captured_program_is_given_are_no_mistake(rea):
    rea.ok("policy", "status", REA_PROCESS_RUN_ID="x", REA_REPLAY_HTTP_URL="x", REA_REPLAY_WEBSOCKET_URL="x")


def test_a_missing_root_fails_only_what_uses_it(rea):
    missing = {"REA_REFERENCE_ROOTS_JSON": ["gone"]}
    assert rea.ok("policy", "explain", "artifact_extract", "--root", "out", **missing)["allowed"]
    assert "REA_REFERENCE_ROOTS_JSON" in rea.error("policy", "explain", "reference_read", **missing)["error"]


@pytest.mark.parametrize("line, expected", [
    ('evidence_root = ["/"]', ':2: evidence_root is not a setting. Did you mean "evidence_roots"?'),
    ('REA_EVIDENCE_ROOTS_JSON = ["/"]', 'Did you mean "evidence_roots"?'),
    ('evidence_roots = "/"', ":2: evidence_roots must be a list"),
    ('evidence_roots = ["gone"]', ':2: evidence_roots lists "gone"'),
    ('permission_auto_grant = "false"', ":2: permission_auto_grant must be true or false"),
    ('audit_log = "/tmp/log"', ":2: audit_log cannot be set in the policy file"),
    ('hopper_launcher_path = "/bin/sh"', ":2: hopper_launcher_path cannot be set"),
    ("[policy]", ":2: policy is not a setting"),
    *((line, ":2: not valid TOML")
      for line in ("evidence_roots = [/srv]", "[!]", "a = [}", "a = 2020-01-01T:")),
    *(pytest.param(lead + "a." * 20000 + "a = 1", ":2: not valid TOML: a key has more than 64 parts", id=lead)
      for lead in ("", "[", "b = {c = '''#'''', ", r'b = {c = "\"#", ')),
])
def test_a_bad_key_is_named_with_its_line(site, line, expected):
    site.file.write_text(f"# Ceilings\n{line}\n")
    message = site.refusal("status")["message"]
    assert message.startswith(str(site.file)) and expected in message


def test_a_policy_file_that_others_can_write_is_refused(site):
    for mode in (0o664, 0o646):
        site.file.chmod(mode)
        assert "chmod go-w" in site.refusal("status")["remediation"]["action"]


@pytest.mark.parametrize("folder, mode", [
    ("outer/inner", 0o777), ("outer/inner", 0o775), ("outer/inner", 0o1777), ("outer", 0o757), ("z", 0o777)])
def test_a_policy_file_in_a_folder_that_others_can_write_is_refused(site, folder, mode):
    (site / "outer/inner").mkdir(0o755, parents=True)
    site.file.rename(site / "outer/inner/policy.toml")
    (site / "z/link").symlink_to(site / "outer/inner")
    site.rea.settings["REA_POLICY_FILE"] = site / "z/link/policy.toml"
    site.policy("status")
    (site / folder).chmod(mode)
    assert f'others can write the folder "{site / folder}"' in site.refusal("status")["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_editors_save_them(site, encoding):
    (site / "mes données").mkdir()
    text = f'permission_auto_grant = false\nevidence_roots = ["{site.root}/mes données//"]'
    site.file.write_text(text, encoding=encoding, newline="\r\n")
    site.grant("café", "mes données/")
    store = json.loads(site.store.read_text())
    reordered = json.dumps(store, sort_keys=True, indent="\t", ensure_ascii=False)
    site.store.write_text(reordered, encoding=encoding, newline="\r\n")
    assert site.policy("explain", "evidence_write", "--root", "mes données/new.json")["grant_id"] == "café"


def test_the_store_has_its_documented_form(rea, site):
    store = rea.settings["REA_PERMISSION_PROJECT_STORE"] = site / "new/folder/grants.json"
    site.grant("reports", "a/./b/")
    assert store.read_text() == json.dumps({
        "schema_version": 1, "project_id": "project_" + hashlib.sha256(bytes(site.root)).hexdigest(),
        "project_root": str(site.root),
        "grants": [{"grant_id": "reports", "capability": "evidence_write", "roots": [str(site / "a/b")],
                    "executables": [], "environment_names": [], "network": "none", "mount": False,
                    "lifetime": "project", "operation_identity": None, "expires_at": None}]}, indent=2) + "\n"
    assert (store.stat().st_mode & 0o777, store.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "another project" in site.refusal("list", REA_PERMISSION_PROJECT_ROOT=site / "z")["error"]


@pytest.mark.parametrize("old, new, expected", [
    ('"expires_at"', '"expire_at"', 'Did you mean "expires_at"?'),
    ('"expires_at": null', '"expires_at": "tomorrow"', "UTC time"),
    ('"evidence_write"', '"evidence-write"', 'Did you mean "evidence_write"?'),
    ('"lifetime": "project"', '"lifetime": "administrator"', "lifetime"),
    ('"mount": false', '"mount": "no"', "in grant 1"),
    ('"schema_version": 1', '"schema_version": 2', "schema_version"),
])
def test_a_badly_edited_store_is_refused_and_left_as_it_is(site, old, new, expected):
    site.grant("reports", "a")
    edited = site.store.read_text().replace(old, new)
    site.store.write_text(edited)
    assert expected in site.refusal("list")["error"]
    assert expected in site.refusal("grant", "evidence_write", "--root", "a")["error"]
    assert site.store.read_text() == edited


@pytest.mark.parametrize("words, expected", [
    ("", "needs an action"),
    ("stats", 'Did you mean "status"?'),
    ("revoke", "ID is missing"),
    ("revoke report", 'Did you mean "reports"?'),
    ("revoke reports --root a", "--root does not apply"),
    ("restore reports", "not an administrator grant"),
    ("explain evidence_red", 'Did you mean "evidence_read"?'),
    ("grant evidence_write", "--root"),
    ("grant evidence_write --root z", "ceiling"),
    ("grant evidence_write --root a --mount", "ceiling"),
    ("grant evidence_write --root a/no/such", "No such file"),
    ("grant evidence_write --root a --id reports", "already"),
    ("grant evidence_write --root a --id administrator:evidence_write", "prefix"),
    ("grant evidence_write --root a --expires-in 2", "--expires-in"),
    ("grant evidence_write --root a --expires-in 0s", "--expires-in"),
    ("grant evidence_write --root a --expires-in 4000000000w", "--expires-in"),
    ("grant native_mount --mount", "not enabled"),
    ("grant evidence_write --root a --id mine --server 1", "neither --id nor --host"),
])
def test_a_refused_action_changes_nothing(site, words, expected):
    site.grant("reports", "a")
    before = site.store.read_bytes()
    assert expected in site.refusal(*words.split())["error"]
    assert site.store.read_bytes() == before


def test_without_a_store_the_settings_are_named(rea):
    for words in (["list"], ["revoke", "x"], ["grant", "artifact_extract", "--root", "."]):
        assert "REA_PERMISSION_PROJECT_STORE" in rea.error("policy", *words)["remediation"]["action"]


def test_a_grant_expires(site):
    site.grant("brief", "a/b", "--expires-in", "1s")
    site.grant("long", "a/bc", "--expires-in", "1d12h")
    wait_until(lambda: site.states() == {"brief": "expired", "long": "live"})
    assert site.policy("explain", "evidence_write", "--root", "a/b")["reason"] == "grant_expired"


def test_explain_shows_its_working(site):
    site.grant("other", "a/bc")
    site.grant("reports", "a/b")
    answer = site.policy("explain", "evidence_write", "--root", "a/b/not-yet.json")
    assert answer["grant_id"] == "reports"
    assert answer["ceiling"]["roots"] == [str(site / "a")]
    assert answer["ceiling_set_by"] == [f"{site.file}:1: evidence_roots"]
    assert [(grant["grant_id"], grant["state"], grant["covers"]) for grant in answer["grants_tried"]] == [
        ("administrator:evidence_write", "withheld", True), ("other", "live", False),
        ("reports", "live", True)]
    assert site.refusal("explain", "evidence_write", "--root", "a/b/no/such")["allowed"] is False


def test_revoking_warns_of_what_still_covers_the_scope(site):
    for name, folder in (("wide", "a"), ("middle", "a/b"), ("narrow", "a/b/file"), ("beside", "a/bc")):
        site.grant(name, folder)
    answer = site.policy("revoke", "middle")
    assert answer["still_covered_by"] == ["wide"]
    assert answer["warnings"] == ['Grant "narrow" still covers part of this scope.',
                                  'Grant "wide" still covers this scope.']


def test_a_hostile_path_stays_text_in_a_terminal_and_in_a_remedy(rea, site):
    folder = site / "a/\x1b[2J'; touch owned; $(touch owned)`é"
    folder.mkdir()
    action = site.policy("explain", "evidence_write", "--root", folder)["error"]["remediation"]["action"]
    (command,) = re.findall("`rea (.*?)`", action)
    subprocess.run(["bash", "-c", f'"$0" {command} --id odd', rea.executable], env=rea.environment(),
                   cwd=site.root, check=True, capture_output=True)
    assert site.policy("list")["grants"][0]["roots"] == [str(folder)] and not (site / "owned").exists()

    rea.mcp()
    for words, expected in ((["status"], "Project grants"), (["list"], "odd  live"), (["audit"], "1 of 1"),
                            (["explain", "evidence_write", "--root", folder], "Allowed by odd")):
        text = rea.run("policy", *words, "--format", "text").stdout
        assert expected in text and "\\x1b[2J" in text and "\x1b" not in text


def test_concurrent_writers_lose_nothing(rea, site):
    site.grant("old", "a")
    writers = [rea.start("policy", "grant", "evidence_write", "--root", "a", "--id", f"g{n}")
               for n in range(12)]
    writers.append(rea.start("policy", "revoke", "old"))
    assert [writer.wait(PATIENCE) for writer in writers] == [0] * 13
    assert set(site.states()) == {f"g{n}" for n in range(12)}
    assert site.policy("audit", "--verify")["total"] == 14


def test_a_killed_grant_leaves_the_old_store_or_the_new(rea, site):
    started = time.monotonic()
    site.grant("first", "a")
    span = time.monotonic() - started
    moments = random.Random(4)
    for number in range(200):
        before = json.loads(site.store.read_text())["grants"]
        writer = rea.start("policy", "grant", "evidence_write", "--root", "a", "--id", f"g{number}",
                           stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(moments.uniform(0, 1.2) * min(span, 0.05))
        writer.kill()
        writer.wait()
        after = json.loads(site.store.read_text())["grants"]
        assert after in (before, before + [before[0] | {"grant_id": f"g{number}"}])
        assert site.store.stat().st_mode & 0o777 == 0o600
    site.grant("last", "a")
    assert list(site.states())[-1] == "last"
    assert not list(site.store.parent.glob(".rea-*"))


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_grant_that_cannot_be_written_loses_nothing(rea, site, obstacle):
    site.grant("first", "a")
    folder = site.store.parent
    before = (set(folder.iterdir()), site.store.read_bytes())
    error = error_when_writing(rea, folder, obstacle, "policy", "grant", "evidence_write", "--root", "a")
    assert obstacle in error["message"] and error["remediation"]["action"]
    assert (set(folder.iterdir()), site.store.read_bytes()) == before
    assert site.policy("audit", "--verify")["verified"]


def test_a_write_clears_what_killed_writers_left_and_nothing_else(site):
    folder = site.store.parent
    left, left_empty, held, just_made, link = (folder / f".rea-{digit * 16}.tmp" for digit in "01234")
    others = [folder / name for name in (".rea-notes.tmp", f".rea-{'5' * 16}.tmp.json", ".rea-abc")]
    for path in (left, held, *others):
        path.write_text("data")
    left_empty.touch()
    os.utime(left_empty, (0, 0))
    just_made.touch()
    link.symlink_to(others[0])
    with held.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        site.grant("reports", "a")
    assert set(folder.glob(".rea-*")) == {held, just_made, link, *others}


def test_writers_in_one_folder_leave_each_other_alone(rea, site):
    site.configure(evidence_roots=[site / "a"])
    servers = [rea.mcp() for _ in range(3)]
    calls = [(server, server.start_call("export_evidence_bundle", site.export_arguments("a")))
             for _ in range(10) for server in servers]
    assert not any(server.wait(call)["result"].get("isError") for server, call in calls)


def test_a_mistyped_path_never_ends_in_the_advice_to_allow_more(site):
    answer = site.policy("explain", "evidence_write", "--root", "typo/reports/today.json")
    action = answer["error"]["remediation"]["action"]
    assert json.loads(re.search("`evidence_roots = (.*?)`", action)[1]) == [
        str(site / "a"), str(site / "typo/reports")]
    assert "must exist first" in action


@pytest.fixture
def history(rea, site):
    """The lines of an audit log with one of each kind of record."""
    server = rea.mcp()
    site.grant("reports", "a/b")
    assert site.allows(server, "a/b") and not site.allows(server, "z")
    site.policy("reload")
    server.close()
    site.policy("revoke", "administrator:evidence_read")
    site.policy("restore", "administrator:evidence_read")
    return site.log.read_text().splitlines(keepends=True)


def test_the_audit_log_is_a_hash_chain_of_every_event(site, history):
    records = [json.loads(line) for line in history]
    assert [(record["event"], record.get("allowed")) for record in records] == [
        ("grant", None), ("decision", True), ("outcome", None), ("decision", False), ("outcome", None),
        ("reload", None), ("revocation", None), ("restoration", None)]
    assert records[1]["grant_id"] == "reports"
    previous = "0" * 64
    for line, record in zip(history, records):
        assert record["previous"] == previous
        previous = hashlib.sha256(line.rsplit(",", 1)[0].encode()).hexdigest()
        assert record["hash"] == previous
    assert site.policy("audit", "--verify")["last_hash"] == previous
    assert site.policy("audit", "--limit", 2)["records"] == records[-2:]
    assert site.log.stat().st_mode & 0o777 == 0o600


def rehashed(line):
    body = line.rsplit(",", 1)[0].replace('"pid":', '"pid":1')
    return f'{body},"hash":"{hashlib.sha256(body.encode()).hexdigest()}"}}\n'


def test_verify_finds_any_edited_removed_or_repeated_line(site, history):
    for index, line in enumerate(history):
        last = index == len(history) - 1
        for replacement, fault in (([line.replace('"pid":', '"pid":1')], index + 1), ([], index + 1),
                                   ([line, line], index + 2), ([rehashed(line)], index + (1 if last else 2))):
            site.log.write_text("".join(history[:index] + replacement + history[index + 1:]))
            answer = site.refusal("audit", "--verify")
            assert (answer["verified"], answer["line"]) == (False, fault)


@pytest.mark.parametrize("loses_head", [False, True])
def test_later_records_do_not_hide_a_cut_end(site, history, loses_head):
    site.log.write_text("".join(history[:-1]))
    if loses_head:
        Path(f"{site.log}.head").unlink()
        assert "head file" in site.refusal("audit", "--verify")["error"]
    site.grant("later", "a")
    assert site.refusal("audit", "--verify")["line"] == len(history)


def test_the_log_recovers_from_a_crash_before_its_head_was_written(site):
    site.grant("first", "a")
    head = Path(f"{site.log}.head")
    stale = head.read_bytes()
    site.grant("second", "a")
    head.write_bytes(stale)
    site.grant("third", "a")
    assert site.policy("audit", "--verify")["total"] == 3


def test_what_cannot_be_recorded_is_not_done_except_a_revocation(rea, site):
    site.grant("reports", "a")
    server = rea.mcp()
    site.log.unlink()
    site.log.mkdir()
    assert "REA_AUDIT_LOG" in server.error("export_evidence_bundle", **site.export_arguments("a"))["message"]
    assert not (site / "a/bundle.json").exists()
    site.refusal("grant", "evidence_write", "--root", "a")
    assert "is revoked" in site.refusal("revoke", "reports")["error"]
    assert site.states() == {}


@pytest.mark.parametrize("release", [".", "3.0.0"])
def test_the_files_of_every_release_still_open(rea, release):
    stored = PROJECT / "tests/stored/policy" / release
    state = rea.home / ".rea/state"
    state.mkdir(parents=True)
    for name, folder in (("policy.toml", rea.cwd), ("grants.json", rea.cwd), ("audit.jsonl", rea.cwd),
                         ("audit.jsonl.head", rea.cwd), ("revocations.json", state)):
        Path(shutil.copyfile(stored / name, folder / name)).chmod(0o600)
    rea.settings |= {"REA_POLICY_FILE": "policy.toml", "REA_AUDIT_LOG": "audit.jsonl",
                     "REA_PERMISSION_PROJECT_ROOT": "/usr", "REA_PERMISSION_PROJECT_STORE": "grants.json"}

    assert rea.ok("policy", "explain", "reference_read", "--root", "/usr/share")["grant_id"] == "sources"
    assert rea.ok("policy", "explain", "reference_read", "--root", "/usr/lib")["reason"] == (
        "grant_revoked_or_consumed")
    written = rea.ok("policy", "audit", "--verify")["total"]
    rea.ok("policy", "revoke", "sources")
    assert rea.ok("policy", "audit", "--verify")["total"] == written + 1 > 2


def test_the_capture_switch_withholds_that_grant_alone(site):
    site.configure(evidence_roots=[site / "a"], process_capture_enabled=True,
                   process_capture_auto_grant=False, process_working_roots=[site / "a"],
                   process_executable_roots=["/usr/bin"], process_allowed_env=["LANG", "TZ"])
    scope = ("process_capture", "--root", "a/b", "--executable", "/usr/bin/env", "--environment-names", "TZ")
    assert site.policy("explain", "evidence_read", "--root", "a")["allowed"]
    assert site.policy("explain", *scope)["reason"] == "grant_required"

    site.policy("grant", *scope, "--id", "run")
    assert site.policy("explain", *scope)["grant_id"] == "run"
    for flags, reason, missing in (
            (["--network", "loopback"], "grant_required", {"network": "loopback"}),
            (["--network", "external"], "outside_administrator_ceiling", {"network": "external"}),
            (["--environment-names", "LANG"], "grant_required", {"environment_names": ["LANG"]}),
            (["--environment-names", "tz"], "outside_administrator_ceiling", {"environment_names": ["tz"]})):
        details = site.policy("explain", *scope, *flags)["error"]["details"]
        assert (details["reason"], details["missing"]) == (reason, missing)
