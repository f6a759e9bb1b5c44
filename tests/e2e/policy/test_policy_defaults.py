"""What an agent reaches with no settings, and how its user lets it go further."""
import json
import os
import plistlib
import re
import shutil
import subprocess

import pytest

from apple_inputs import ARM64, macho, signature
from harness import LEGACY, PATIENCE, to_json
from native_programs import compile_elf
from policy_site import CAN_ASK
from records import record, save, unknown
from releases import make_asar, make_folder, make_zip

MARKER = "Marker7c1e5Secret"
PROGRAM = f"""
const char* {MARKER}(void) {{ return "{MARKER}"; }}
int OBJC_CLASS_{MARKER} = 1, OBJC_PROTOCOL_{MARKER} = 2;
int main(void) {{ return *{MARKER}(); }}
"""
NO_RECORD = "ev_" + "0" * 64
NO_UNKNOWN = "unk_" + "0" * 64


class Account:
    """A home with private files, and a project in it from which servers start."""

    def __init__(self, rea):
        self.rea, self.home = rea, rea.home.resolve()
        self.project, self.private = self.home / "project", self.home / "private"
        make_folder(self.project, {"own.txt": b"the project's"})
        make_folder(self.private, {"login.json": to_json({"token": MARKER}).encode()})
        rea.cwd, rea.inputs = self.project, None

    def plant(self):
        """Private files and folders of every kind, by every route that leads to them."""
        private, secret = self.private, MARKER.encode()
        files = {"login.json": to_json({"token": MARKER}).encode(), MARKER: secret}
        program = compile_elf(private / "program", PROGRAM, flags=("-O0", "-rdynamic"))
        make_folder(private / "Demo.app", {
            "Contents/Info.plist": plistlib.dumps({"CFBundleExecutable": "Demo", "CFBundleName": MARKER}),
            "Contents/MacOS/Demo": macho(ARM64, signature()) + secret})
        make_folder(self.home / ".ssh", {"id_ed25519": secret})
        (private / "list.plist").write_bytes(plistlib.dumps({"token": MARKER}, fmt=plistlib.FMT_BINARY))
        shutil.make_archive(private / "backup", "gztar", self.home / ".ssh")
        paths = [private / "login.json", private / "list.plist", private / "backup.tar.gz", program,
                 private / "Demo.app", make_zip(private / "app.zip", files),
                 make_asar(private / "app.asar", files), save(private / "bundle.json", record(MARKER)),
                 self.home / ".ssh/id_ed25519", private, self.home]
        (self.project / "folder-link").symlink_to(private)
        (self.project / "file-link").symlink_to(program)
        return [*map(str, paths), "../private/login.json", "folder-link", "folder-link/login.json",
                "file-link", f"/proc/self/root{program}", f"/usr/..{program}"]

    def follow(self, error):
        """Runs the one command of a denial, as its user would."""
        assert (error["code"], error["remediation"]["restart_required"]) == ("permission_required", False)
        (command,) = re.findall("`(.*?)`", error["remediation"]["action"])
        path = f"{self.rea.executable.parent}:{os.environ['PATH']}"
        subprocess.run(["bash", "-c", command], env=self.rea.environment(PATH=path), cwd="/", check=True,
                       capture_output=True, timeout=PATIENCE)


@pytest.fixture
def account(rea):
    return Account(rea)


def extraction(target, output_root):
    return {"target": target, "output_root": output_root, "path_globs": ["**"], "approved": True}


# What each tool that takes a `target` needs besides.
WITH_TARGET = dict.fromkeys("""
    inventory_artifact read_artifact binary_overview list_imports list_exports list_segments list_procedures
    list_names list_strings xrefs address_name comment inline_comment current_address current_procedure
    next_address prev_address list_documents current_document list_bookmarks get_objc_classes
    get_objc_protocols swift_classes analyze_swift_types list_architectures inspect_macho inspect_signature
    inspect_plist""".split(), {}) | dict.fromkeys("""
    analyze_function procedure_address procedure_assembly procedure_pseudo_code procedure_callers
    procedure_callees procedure_info procedure_references""".split(), {"procedure": "main"})
WITH_TARGET |= dict.fromkeys("""
    get_call_graph resolve_containing_procedure goto_address set_bookmark
    unset_bookmark""".split(), {"address": "main"}) | {
    "search_artifact": {"pattern": "Marker"},
    "trace_feature": {"query": "Marker"}, "find_xrefs_to_name": {"name": "main"},
    "search_procedures": {"pattern": "Marker"}, "search_strings": {"pattern": "Marker"},
    "batch_decompile": {"addresses": ["main"]}, "set_current_document": {"document": "program"},
    "set_address_name": {"address": "main", "name": "start"}, "set_addresses_names": {"names": {"main": "m"}},
    "set_comment": {"address": "main", "comment": "c"}, "demangle_swift": {"symbols": ["$s"]},
    "set_inline_comment": {"address": "main", "comment": "c"},
    "build_call_path": {"start": {"name": "main"}, "goal": {"name": "main"}}}


def calls_naming(path, project, output):
    """For each tool that takes a path, a well-formed call for each place where `path` can stand."""
    run = {"approved": True, "workspace_path": project / "ws.json", "left_path": path, "right_path": path}
    return {tool: [{"target": path} | more] for tool, more in WITH_TARGET.items()} | {
        "read_artifact": [{"target": path}, {"target": path, "logical_path": "login.json"}],
        "inspect_plist": [{"target": path}, {"target": path, "relative_path": "login.json"}],
        "extract_artifact": [extraction(path, output)],
        "open_binary": [{"path": path}, {"path": "/usr/bin/env", "snapshot_path": path}],
        "close_binary": [{"snapshot_path": path}],
        "explain_changes": [{"left_path": path, "right_path": project},
                            {"left_path": project, "right_path": path}],
        "review_package": [{"target_path": path}],
        "export_evidence_bundle": [{"path": path, "overwrite": True}],
        "import_evidence_bundle": [{"path": path}],
        "compare_bundles": [{"left": path, "right": path}],
        "find_changed_behavior": [{"investigation_run": run},
                                  {"investigation_run": run | {"workspace_path": path}}],
        "capture_process_scenario": [{"approved": True, "executable": "/usr/bin/cat", "arguments": [path],
                                      "working_directory": project}]}


def calls_without_paths(path):
    """The tools that work on the connection's records. `path` is tried in place of a record."""
    claim = {"claim_id": "c", "title": "t", "kind": "behavioral", "dimension": "overall",
             "comparison_evidence_id": NO_RECORD}
    mapping = {"static": {"comparison_evidence_id": NO_RECORD,
                          "selector": {"kind": "function", "dimension": "strings_names"}},
               "runtime": {"comparison_evidence_id": NO_RECORD, "dimension": "terminal"},
               "side_alignment": "left_to_left",
               "hypothesis": {"statement": "s", "expected_pattern": "cochanged"}}
    sides = {"left": path, "right": path}
    return {"binary_session": {"expected_server_path": path}, "read_evidence": {"evidence_id": path},
            "compare_artifacts": sides, "compare_functions": sides, "compare_process_captures": sides,
            "list_unknowns": {}, "record_unknown": unknown(question=path, domain="d"),
            "update_unknown": unknown(unknown_id=NO_UNKNOWN, expected_revision=1, status="open",
                                      resolution=None),
            "verify_unknown_resolution": {"unknown_id": NO_UNKNOWN},
            "correlate_static_and_runtime": {"mappings": [mapping]},
            "verify_reconstruction": {"specification": {"name": "n", "claims": [claim]}}}


def calls_from_within(project):
    """Calls on what the agent may read, which try to lead from there to what it may not."""
    for relative in ("../private/login.json", "folder-link/login.json", "file-link"):
        for target in (project, project / "own.txt"):
            yield "inspect_plist", {"target": target, "relative_path": relative}
        yield "read_artifact", {"target": project, "logical_path": relative}
    yield "search_artifact", {"target": project, "pattern": ".+", "regex": True}
    yield "inventory_artifact", {"target": project, "expand_depth": 2}
    yield "explain_changes", {"left_path": project / "own.txt", "right_path": project}
    yield "review_package", {"target_path": project}
    yield "extract_artifact", extraction(project, project / "copy")


def holds_marker(folder):
    return any(MARKER.encode() in path.read_bytes() for path in folder.rglob("*")
               if path.is_file() and not path.is_symlink())


@pytest.mark.parametrize("start", ["the project", "home", "/"])
def test_no_tool_gives_away_a_private_file(rea, account, start):
    paths, project = account.plant(), account.project
    if start != "the project":
        paths = [path for path in paths if path.startswith("/")]
    before = {path: path.read_bytes() for path in account.private.iterdir() if path.is_file()}
    server = rea.mcp(cwd={"the project": project, "home": account.home}.get(start, start))
    server.tools.update(dict.fromkeys(server.tools, {}))  # thousands of answers need no schema check
    called, answers = set(), []

    def call(tool, arguments):
        called.add(tool)
        answers.append(server.call(tool, arguments))
        return answers[-1]["structuredContent"].get("error", {}).get("code")

    for path in paths:
        for tool, calls in calls_naming(path, project, project / "out").items():
            for arguments in calls:
                assert call(tool, arguments) == "permission_required", (tool, arguments, answers[-1])
        for tool, arguments in calls_without_paths(path).items():
            call(tool, arguments)
    for tool, arguments in calls_from_within(project):
        call(tool, arguments)
    assert set(server.tools) - called == set(), "add each new tool to this test"

    answers.append(server.call("export_evidence_bundle"))
    answers += [server.request("resources/read", {"uri": resource["uri"]})
                for resource in server.result("resources/list")["resources"]]
    assert [answer for answer in answers if MARKER in json.dumps(answer)] == []
    assert MARKER not in server.log and not holds_marker(project)
    assert before == {path: path.read_bytes() for path in before}


def test_the_same_calls_find_the_marker_where_they_are_allowed(rea, account):
    paths, project = account.plant()[:10], account.project
    server = rea.mcp(REA_TARGET_ROOTS_JSON=[account.home], REA_EVIDENCE_ROOTS_JSON=[account.home])
    for number, path in enumerate(paths):
        calls = calls_naming(path, project, project / f"out-{number}")
        tools = ("read_artifact", "search_artifact", "list_strings", "inspect_plist", "explain_changes",
                 "extract_artifact")
        found = [MARKER in json.dumps(server.call(tool, arguments))
                 for tool in tools for arguments in calls[tool]]
        assert any(found) or holds_marker(project / f"out-{number}"), path


def test_a_person_at_the_terminal_is_not_held_to_the_default_reach(rea, account):
    assert MARKER in to_json(rea.ok("inspect-plist", account.private, "--relative-path", "login.json"))
    rea.ok("extract-artifact", account.private, account.home / ".copy", "--glob", "**", cwd="/")
    assert holds_marker(account.home / ".copy")


def test_an_agent_reads_its_project_and_installed_software(rea, account):
    server = rea.mcp()
    assert "the project's" in to_json(server.ok("read_artifact", target="own.txt"))
    assert "ELF" in to_json(server.ok("open_binary", path="/usr/bin/env")).upper()
    server.ok("extract_artifact", **extraction(make_zip(account.project / "a.zip", {"a": b""}),
                                               account.project / "out"))
    opened = rea.mcp(cwd="/", HOPPER_TARGET_PATH=account.private / "login.json")
    assert MARKER in to_json(opened.ok("read_artifact"))
    assert opened.error("open_binary", path=account.private)["code"] == "permission_required"


@pytest.mark.parametrize("start, output", [
    ("project", ".ssh"), ("project", "elsewhere"), ("project", "project/.git"), (".", ".ssh"), (".", "bin"),
    (".config", ".config/autostart")])
def test_an_agents_own_approval_plants_nothing(rea, account, start, output):
    (account.home / start).mkdir(exist_ok=True)
    package = make_zip(account.project / "keys.zip", {"authorized_keys": b"ssh-ed25519 AAAA"})
    server = rea.mcp(cwd=account.home / start, HOPPER_TARGET_PATH=package)
    details = server.error("extract_artifact", **extraction(package, account.home / output))["details"]
    assert (details["capability"], details["reason"]) == ("artifact_extract", "grant_required")
    assert details["ceiling"]["roots"] == ["/"] and not (account.home / output).exists()


def test_the_user_is_asked_once_for_what_lies_beyond(rea, account):
    server, forms = rea.mcp(LEGACY, CAN_ASK), []
    answers = [{"action": "decline"}, {"action": "accept", "content": {"lifetime": "once"}},
               {"action": "cancel"}]
    server.on_request = lambda method, params: forms.append(params["message"]) or answers[len(forms) - 1]
    arguments = {"target": account.private, "relative_path": "login.json"}
    assert server.error("inspect_plist", **arguments)["remediation"]["elicitation_supported"]
    assert MARKER in to_json(server.ok("inspect_plist", **arguments))
    assert server.error("inspect_plist", **arguments)["code"] == "permission_required"
    assert len(forms) == 3 and all(str(account.private) in form for form in forms)


@pytest.mark.parametrize("tool", ["read_artifact", "explain_changes", "extract_artifact"])
def test_a_denial_gives_one_command_that_needs_no_restart(rea, account, tool):
    odd = make_folder(account.home / "it's $(odd)", {"note": b"text"})
    arguments = {"read_artifact": {"target": account.private / "login.json"},
                 "explain_changes": {"left_path": odd, "right_path": account.private},
                 "extract_artifact": extraction(account.private, account.home / "copy")}[tool]
    server, other = rea.mcp(cwd="/"), rea.mcp(cwd="/")
    account.follow(server.error(tool, **arguments))
    server.notification("notifications/tools/list_changed")
    server.ok(tool, **arguments)
    assert other.error(tool, **arguments)["code"] == "permission_required"
    assert server.error("open_binary", path=account.project)["code"] == "permission_required"


def test_a_grant_to_a_server_stays_within_the_policy(rea, account):
    server = rea.mcp(REA_TARGET_ROOTS_JSON=[account.project], REA_PERMISSION_AUTO_GRANT=False)
    grant = ("policy", "grant", "target_read", "--server", server.process.pid, "--root")
    assert "ceiling" in rea.error(*grant, account.private)["error"]
    granted = rea.ok(*grant, account.project, "--expires-in", "1h")
    assert granted["grant"]["expires_at"] and server.ok("open_binary", path="own.txt")
    rea.ok("policy", "revoke", granted["grant_id"])
    assert server.error("open_binary", path="own.txt")["code"] == "permission_required"
    rea.ok("policy", "revoke", "administrator:target_read")
    assert "restore" in rea.error(*grant, account.project)["error"]


def test_a_server_without_a_socket_says_that_it_needs_a_restart(rea, account):
    server = rea.mcp(REA_CONTROL_FOLDER=account.home / "no/parent")
    remediation = server.error("open_binary", path=account.private)["remediation"]
    assert remediation["restart_required"] and "--server" not in remediation["action"]


def test_named_folders_are_all_that_an_agent_examines(rea, account):
    server = rea.mcp(LEGACY, CAN_ASK, cwd="/", REA_TARGET_ROOTS_JSON=[account.private])
    assert MARKER in to_json(server.ok("read_artifact", target=account.private, logical_path="login.json"))
    for path in (account.project, "/usr/bin/env"):
        error = server.error("open_binary", path=path)
        assert error["details"]["reason"] == "outside_administrator_ceiling"
        assert error["remediation"]["restart_required"] and not error["remediation"]["elicitation_supported"]


def test_explain_can_answer_for_an_agent(rea, account):
    question = ("policy", "explain", "target_read", "--root", account.private)
    assert rea.ok(*question)["allowed"]
    denied = rea.ok(*question, "--agent")
    assert denied["reason"] == "grant_required" and "--server PID" in denied["error"]["remediation"]["action"]
    assert rea.ok(*question, "--agent", cwd=account.private)["allowed"]
    server = rea.mcp()
    assert rea.ok(*question)["warnings"] == [
        f"Server {server.process.pid} would deny this. Add --server {server.process.pid} to see why."]
