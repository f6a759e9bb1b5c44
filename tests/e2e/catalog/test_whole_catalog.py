"""One investigation that calls every listed tool. The harness holds each result against its schema."""
import plistlib
import shutil
import subprocess

from apple_inputs import ARM64, DEMANGLER, X86_64, macho, signature, universal
from native_programs import SAMPLE, answer, compile_elf
from records import unknown
from releases import NEW, OLD, make_zip, verdicts
from locations import STAND_IN_HOPPER

# Clients depend on these names: none may ever go.
PROMISED = """
    address_name comment current_address current_document current_procedure goto_address inline_comment
    list_bookmarks list_documents list_names list_procedures list_segments list_strings next_address
    prev_address procedure_address procedure_assembly procedure_callees procedure_callers procedure_info
    procedure_pseudo_code procedure_references resolve_containing_procedure search_procedures search_strings
    set_address_name set_addresses_names set_bookmark set_comment set_current_document set_inline_comment
    unset_bookmark xrefs

    analyze_function analyze_swift_types batch_decompile binary_overview find_xrefs_to_name get_call_graph
    get_objc_classes get_objc_protocols swift_classes trace_feature

    demangle_swift inspect_macho inspect_plist inspect_signature list_architectures

    inventory_artifact extract_artifact

    open_binary close_binary binary_session export_evidence_bundle import_evidence_bundle
    capture_process_scenario compare_artifacts compare_bundles compare_functions compare_process_captures
    find_changed_behavior build_call_path correlate_static_and_runtime verify_reconstruction list_unknowns
    record_unknown update_unknown verify_unknown_resolution
""".split()

APPLE_SYMBOLS = "int OBJC_CLASS_Vault = 1, OBJC_PROTOCOL_Locking = 2; int _TtC4Demo4Safe() { return 3; }"


class Investigator:
    """A connection that notes each tool whose call succeeded."""

    def __init__(self, connection, called):
        self.connection, self.called = connection, called

    def ok(self, tool, /, **arguments):
        assert "outputSchema" in self.connection.tools[tool]
        value = self.connection.ok(tool, **arguments)
        self.called.add(tool)
        return value


def id_of(record):
    return record["evidence_id"]


def values(page, key="value"):
    return [item[key] for item in page["items"]]


def look_into_releases(client, folder):
    old, new = make_zip(folder / "old.zip", OLD), make_zip(folder / "new.zip", NEW)
    left, right = (id_of(client.ok("inventory_artifact", target=release)) for release in (old, new))
    assert verdicts(client.ok("compare_artifacts", left=left, right=right))["main.js"] == "changed"
    assert "start(22)" in answer(client, "read_artifact", target=new, logical_path="main.js").values()
    matches = answer(client, "search_artifact", target=new, pattern="start(22)")["matches"]
    assert values(matches, "path") == ["main.js"]
    client.ok("extract_artifact", target=new, output_root=folder / "out", path_globs=["*.js"], approved=True)
    assert (folder / "out/main.js").read_bytes() == NEW["main.js"]

    assert answer(client, "review_package", target_path=new)["status"] == "reviewed"
    explained = client.ok("explain_changes", left_path=old, right_path=new)
    found = answer(client, "find_changed_behavior", comparisons=[id_of(explained)])
    assert found["behavior_status"] == "unknown"  # nothing was run
    assert set(values(found["findings"], "scope")) == {"static_candidate"}
    assert {name.split(":")[-1] for name in values(found["findings"], "dimension")} == {
        "main.js", "lib/gone.js", "lib/added.js"}


def survey_program(client):
    assert answer(client, "list_documents") == [answer(client, "current_document")] == ["old"]
    client.ok("set_current_document", document="old")
    assert answer(client, "binary_overview")["document"] == "old"
    assert any(segment["executable"] for segment in answer(client, "list_segments"))
    assert "getenv" in values(answer(client, "list_imports"), "name")
    assert "check_licence" in values(answer(client, "list_exports"), "name")
    assert "main" in values(answer(client, "list_procedures"))
    assert "counter" in values(answer(client, "list_names"))
    assert "licence key is missing" in values(answer(client, "list_strings"))
    assert "Vault" in str(answer(client, "get_objc_classes"))
    assert "Locking" in str(answer(client, "get_objc_protocols"))
    assert "Safe" in str(answer(client, "swift_classes"))
    assert "Safe" in str(answer(client, "analyze_swift_types"))


def follow_a_string(client):
    assert "check_licence" in str(answer(client, "trace_feature", query="key is missing"))
    [string] = values(answer(client, "search_strings", pattern="key is missing"), "address")
    use = answer(client, "xrefs", address=string)[0]
    user = answer(client, "resolve_containing_procedure", address=use)["procedure"]
    assert values(answer(client, "search_procedures", pattern="check_lic"), "address") == [user["address"]]
    assert answer(client, "procedure_info", procedure=use)["name"] == "check_licence"
    assert string in str(answer(client, "procedure_references", procedure=use, direction="outgoing"))
    main = answer(client, "procedure_address", procedure="main")
    assert answer(client, "procedure_callers", procedure="check_licence") == [main]
    assert user["address"] in answer(client, "procedure_callees", procedure="main")
    assert answer(client, "find_xrefs_to_name", name="check_licence")["xrefs"]
    assert "check_licence" in [node["name"] for node in answer(client, "get_call_graph", address="main")["1"]]
    assert answer(client, "build_call_path", start={"name": "main"}, goal={"name": "add"})["paths"]["items"]

    assert answer(client, "goto_address", address="main") == answer(client, "current_address") == main
    assert answer(client, "current_procedure") == answer(client, "address_name") == "main"
    second = answer(client, "next_address")
    assert f"\n{second}: " in answer(client, "procedure_assembly", procedure="main")
    assert answer(client, "prev_address", address=second) == main


def annotate(client):
    assert answer(client, "set_address_name", address="check_licence", name="gate")
    assert answer(client, "set_addresses_names", names={"add": "sum"}) == {"add": True}
    for kind in ("comment", "inline_comment"):
        assert answer(client, f"set_{kind}", address="gate", comment=f"a {kind}")
        assert answer(client, kind, address="gate") == f"a {kind}"
    assert answer(client, "set_bookmark", address="gate", name="start here")
    assert [mark["name"] for mark in answer(client, "list_bookmarks")] == ["start here"]
    assert answer(client, "unset_bookmark", address="gate")


def judge_a_rewrite(client, programs, folder):
    left, right = (id_of(client.ok("analyze_function", target=program, procedure="check_licence",
                                   include_assembly=True)) for program in programs)
    code = id_of(client.ok("compare_functions", left=left, right=right))
    left, right = (id_of(client.ok("capture_process_scenario", approved=True, executable=program,
                                   working_directory=folder, network_access="none", timeout_ms=90_000,
                                   idle_timeout_ms=90_000)) for program in programs)
    runs = id_of(client.ok("compare_process_captures", left_evidence_id=left, right_evidence_id=right))
    found = answer(client, "find_changed_behavior", comparisons=[code, runs])
    assert found["behavior_status"] == "observed_changed"
    mapping = {"static": {"comparison_evidence_id": code,
                          "selector": {"kind": "function", "dimension": "strings_names"}},
               "runtime": {"comparison_evidence_id": runs, "dimension": "terminal"},
               "side_alignment": "left_to_left",
               "hypothesis": {"statement": "The message was reworded.", "expected_pattern": "cochanged"}}
    assert answer(client, "correlate_static_and_runtime", mappings=[mapping])["status"] == "correlated"
    claim = {"claim_id": "runs", "title": "It prints the same", "kind": "behavioral", "dimension": "overall",
             "comparison_evidence_id": runs}
    verdict = answer(client, "verify_reconstruction", specification={"name": "Licence", "claims": [claim]})
    assert verdict["status"] == "fail"
    return left


def keep_the_findings(client, capture):
    client.ok("export_evidence_bundle", path="before.json")
    before = client.ok("export_evidence_bundle")
    assert "licence key" in str(client.ok("read_evidence", evidence_id=capture, section="frames"))
    doubt = client.ok("record_unknown", question="What is printed without a key?", domain="output",
                      **unknown())["unknown_id"]
    assert [head["unknown_id"] for head in client.ok("list_unknowns")] == [doubt]
    client.ok("update_unknown", unknown_id=doubt, expected_revision=1, status="resolved",
              resolution={"disposition": "verified", "rationale": "It was run.", "evidence_ids": [capture]},
              **unknown(supporting_evidence_ids=[capture], required_authority="controlled-replay"))
    assert client.ok("verify_unknown_resolution", unknown_id=doubt)["valid"]
    assert doubt in str(answer(client, "compare_bundles", left=before,
                               right=client.ok("export_evidence_bundle")))


def look_into_an_apple_bundle(client, folder):
    contents = folder / "Demo.app/Contents"
    (contents / "MacOS").mkdir(parents=True)
    slices = {X86_64: macho(X86_64), ARM64: macho(ARM64, signature())}
    (contents / "MacOS/Demo").write_bytes(universal(slices))
    info = {"CFBundleExecutable": "Demo", "CFBundleVersion": "7"}
    (contents / "Info.plist").write_bytes(plistlib.dumps(info))
    client.ok("open_binary", path=contents.parent)
    assert values(answer(client, "list_architectures")["architectures"], "name") == ["x86_64", "arm64"]
    assert answer(client, "inspect_macho")["file_type"] == "EXECUTE"
    assert answer(client, "inspect_signature", architecture="arm64")["team_identifier"] == "TEAM1"
    assert answer(client, "inspect_plist")["bundle"]["version"] == "7"
    [symbol] = answer(client, "demangle_swift", symbols=["$s4main3fooyyF"])["symbols"]
    assert symbol["output"] == "main.foo() -> ()"


def decompile(client, program):
    client.ok("open_binary", path=program)
    assert answer(client, "procedure_pseudo_code", procedure="main") == "int main() { return 0; }"
    assert "int check()" in str(answer(client, "batch_decompile", addresses=["main", "check"]))


def test_the_promised_tools_are_listed(mcp):
    assert len(set(PROMISED)) == 68
    assert set(PROMISED) - set(mcp.tools) == set()


def test_every_listed_tool_answers_within_its_schema(rea, tmp_path):
    tools, programs = tmp_path / "tools/bin", tmp_path / "programs"
    tools.mkdir(parents=True)
    programs.mkdir()
    subprocess.run(["gcc", "-xc", "-", "-o", tools / "swift-demangle"], input=DEMANGLER.encode(), check=True)
    launcher = shutil.copy(STAND_IN_HOPPER, tools / "Hopper")
    old, new = (compile_elf(programs / name, source + APPLE_SYMBOLS, flags=("-O1", "-rdynamic"))
                for name, source in (("old", SAMPLE), ("new", SAMPLE.replace("is missing", "is absent"))))
    rea.settings |= {"REA_PROCESS_CAPTURE_ENABLED": True, "REA_PROCESS_EXECUTABLE_ROOTS_JSON": [programs],
                     "REA_PROCESS_WORKING_ROOTS_JSON": [tmp_path], "REA_EVIDENCE_ROOTS_JSON": [tmp_path]}
    called = set()
    client = Investigator(rea.mcp(PATH=f"{tools}:/usr/bin:/bin"), called)

    look_into_releases(client, tmp_path)
    look_into_an_apple_bundle(client, tmp_path)
    client.ok("open_binary", path=old)
    assert client.ok("binary_session")["path"] == str(old)
    survey_program(client)
    follow_a_string(client)
    capture = judge_a_rewrite(client, (old, new), programs)
    annotate(client)
    keep_the_findings(client, capture)
    client.ok("close_binary")

    colleague = Investigator(rea.mcp(HOPPER_LAUNCHER_PATH=launcher), called)
    decompile(colleague, old)
    colleague.ok("import_evidence_bundle", path="before.json")
    assert id_of(colleague.connection.read(f"rea://evidence/{capture}")) == capture

    assert set(client.connection.tools) - called == set()
