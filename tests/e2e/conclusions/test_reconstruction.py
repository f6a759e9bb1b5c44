"""The derived tools on real programs, and the tutorial that follows the same path."""
import json
import re
import subprocess

import pytest
from harness import PATIENCE
from native_programs import compile_elf
from packages import asar_of, integrity_of
from records import unknown
from locations import PROJECT

NAMES = ("original", "faithful", "faulty")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name in NAMES:
        subprocess.run(["cc", "-O1", "-o", folder / name, PROJECT / f"docs/reconstruction/{name}.c"],
                       check=True)
    return folder


@pytest.fixture(autouse=True)
def settings(rea, programs, tmp_path):
    rea.settings |= {"REA_PROCESS_CAPTURE_ENABLED": True, "REA_PROCESS_EXECUTABLE_ROOTS_JSON": [programs],
                     "REA_PROCESS_WORKING_ROOTS_JSON": [tmp_path], "REA_EVIDENCE_ROOTS_JSON": [tmp_path],
                     "REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED": True}


def id_of(record):
    return record["evidence_id"]


def result_of(record):
    return record["normalized_result"]


def analyze(client, program, procedure="check_digit", **more):
    return client.ok("analyze_function", target=program, procedure=procedure, include_assembly=True, **more)


def capture(client, program, folder, arguments=("4711", "47-11")):
    return client.ok("capture_process_scenario", approved=True, executable=program, arguments=arguments,
                     working_directory=folder, network_access="none", timeout_ms=90_000,
                     idle_timeout_ms=90_000)


def compare(client, programs, folder, name):
    """The comparisons of a rewrite's code and of its run with the original's."""
    sides = (programs / "original", programs / name)
    left, right = (analyze(client, side) for side in sides)
    code = client.ok("compare_functions", left=id_of(left), right=right)
    left, right = (id_of(capture(client, side, folder)) for side in sides)
    return code, client.ok("compare_process_captures", left_evidence_id=left, right_evidence_id=right)


def claims(**cited):
    kinds = {"code": "structural-function", "runs": "behavioral", "package": "structural-artifact"}
    return {"name": "Check digits", "claims": [
        {"claim_id": name, "title": f"The same {name}", "kind": kinds[name], "dimension": "overall",
         "comparison_evidence_id": id_of(comparison)} for name, comparison in cited.items()]}


def verify(client, **cited):
    return result_of(client.ok("verify_reconstruction", specification=claims(**cited)))


def verdicts(result):
    return result["status"], [claim["status"] for claim in result["claims"]["items"]]


def mapping(code, runs, expected):
    return {"static": {"comparison_evidence_id": id_of(code),
                       "selector": {"kind": "function", "dimension": "assembly"}},
            "runtime": {"comparison_evidence_id": id_of(runs), "dimension": "terminal"},
            "side_alignment": "left_to_left",
            "hypothesis": {"statement": "The loop decides the \x1b[31moutput.", "expected_pattern": expected}}


def test_the_whole_journey_with_the_official_client(rea, programs, tmp_path):
    client = rea.official()

    code, runs = compare(client, programs, tmp_path, "faulty")
    assert verdicts(verify(client, code=code, runs=runs)) == ("fail", ["fail", "fail"])
    divergence = result_of(runs)["first_divergence"]
    assert divergence["dimension"] == "terminal" and "47-11" in json.dumps(divergence["right"])
    found = result_of(client.ok("find_changed_behavior", comparisons=[id_of(code), id_of(runs)]))
    assert (found["behavior_status"], found["summary"]["observed_changes"]) == ("observed_changed", 1)
    correlation = client.ok("correlate_static_and_runtime", mappings=[mapping(code, runs, "cochanged")])
    assert result_of(correlation)["status"] == "correlated"

    code, runs = compare(client, programs, tmp_path, "faithful")
    left, right = (result_of(client.read(f"rea://evidence/{link}")) for link in code["evidence_links"])
    assert left["procedure"]["address"] != right["procedure"]["address"]
    assert verdicts(verify(client, code=code, runs=runs)) == ("pass", ["pass", "pass"])

    probe = {"operation": "capture_process_scenario", "rationale": "Run both on accented text."}
    doubt = client.ok("record_unknown", question="Do both treat bytes above 127 alike?", domain="input",
                      **unknown(supporting_evidence_ids=[id_of(runs)], recommended_probes=[probe]))
    withheld = verify(client, code=code, runs=runs)
    assert verdicts(withheld) == ("unknown", ["pass", "unknown"])
    assert withheld["recommended_probes"] == [
        probe | {"claim_ids": ["runs"], "unknown_ids": [doubt["unknown_id"]]}]
    proof = [id_of(capture(client, programs / "faithful", tmp_path, ["é"]))]
    client.ok("update_unknown", unknown_id=doubt["unknown_id"], expected_revision=1, status="resolved",
              resolution={"disposition": "verified", "rationale": "Run.", "evidence_ids": proof},
              **unknown(supporting_evidence_ids=proof + [id_of(runs)],
                        required_authority="controlled-replay"))
    assert verify(client, code=code, runs=runs)["status"] == "pass"

    def inventory(name):
        """Both packages hold the same tampered file."""
        (tmp_path / name).write_bytes(asar_of({"main.js": b"tampered", "name": name.encode()},
                                              {"main.js": {"integrity": integrity_of(b"original")}}))
        return id_of(client.ok("inventory_artifact", target=tmp_path / name,
                               integrity_policy="record-and-continue", integrity_continue_approved=True))

    package = client.ok("compare_artifacts", left=inventory("a.asar"), right=inventory("b.asar"))
    changes = {item["logical_path"]: item for item in result_of(package)["changes"]["items"]}
    assert changes["main.js"]["classification"] == "contradiction"
    [claim] = verify(client, package=package)["claims"]["items"]
    assert (claim["status"], claim["observed_status"]) == ("fail", "contradiction")


def test_the_tutorial_prints_what_it_shows(rea, tmp_path):
    page = (PROJECT / "docs/reconstruction.md").read_text()
    environment = rea.environment(TMPDIR=tmp_path)
    environment["PATH"] = f"{rea.executable.parent}:{environment['PATH']}"
    done = subprocess.run(["bash", "-euc", "".join(re.findall(r"```sh\n(.*?)```", page, re.S))], cwd=PROJECT,
                          env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    shown = re.findall(r"```text\n(.*?)```", page, re.S)
    assert len(shown) == 2 and all(block in done.stdout for block in shown), done.stdout
    assert done.stdout.startswith("unchanged\nchanged\n") and "exit status 1" in done.stdout


def test_a_call_path_fetches_its_own_dossiers(mcp, rea, programs):
    ends = {"start": {"name": "main"}, "goal": {"name": "check_digit"}}
    assert mcp.error("build_call_path", **ends)["code"] == "target_unavailable"
    mcp.ok("open_binary", path=programs / "original")
    mcp.error("build_call_path", start=ends["start"], goal={"name": "absent"})
    assert mcp.ok("export_evidence_bundle")["records"] == []
    found = result_of(mcp.ok("build_call_path", **ends))
    assert all(mcp.read(f"rea://evidence/{link}") for link in found["evidence_links"])
    [path] = found["paths"]["items"]
    assert [node["name"] for node in path["nodes"]] == ["main", "check_digit"]
    back = mcp.ok("build_call_path", start={"address": found["goal"]}, goal={"address": found["start"]})
    assert result_of(back)["status"] == "not_found"
    assert result_of(mcp.ok("build_call_path", max_depth=0, **ends))["status"] == "unknown"

    mcp.ok("export_evidence_bundle", path="paths.json")
    shown = rea.run("build-call-path", "main", "check_digit", "paths.json", "--format", "text")
    assert "  main -> check_digit\n" in shown.stdout


@pytest.mark.parametrize("flags, status", [(("-O2", "-c"), "truncated"), (("-O2",), "changed")])
def test_a_one_letter_change_is_never_unchanged(mcp, tmp_path, flags, status):
    """An object file's references are unresolved, and a row of letters looks like one wide string."""
    source = ('int puts(const char*); void pad(void) { puts("a"); puts("b"); puts("c"); puts("d"); }'
              'void say(void) { puts("%s"); } int main(void) {}')
    left, right = (analyze(mcp, compile_elf(tmp_path / letter, source % letter, flags=flags), "say")
                   for letter in "yn")
    assert result_of(mcp.ok("compare_functions", left=id_of(left), right=id_of(right)))["status"] == status


def test_each_undecided_comparison_gets_an_unknown_of_its_own(mcp, programs):
    original, faithful, faulty = (id_of(analyze(mcp, programs / name, max_instructions=2)) for name in NAMES)
    mcp.ok("compare_functions", left=original, right=faithful)
    assert mcp.ok("list_unknowns") == []
    made = [mcp.ok("compare_functions", left=original, right=right, unknown_registry_approved=True)
            for right in (faithful, faulty, faulty)]
    assert {result_of(record)["status"] for record in made} == {"truncated"}
    cited = sorted(head["supporting_evidence_ids"] for head in mcp.ok("list_unknowns"))
    assert cited == sorted([id_of(record)] for record in made[:2])


def test_refusals_name_the_record_or_claim(mcp, programs):
    dossier = analyze(mcp, programs / "original")
    other = analyze(mcp, programs / "faulty")
    code = mcp.ok("compare_functions", left=dossier, right=other)
    absent = {"evidence_id": "ev_" + "0" * 64}
    for tool, arguments, named in [
            ("compare_functions", {"left": id_of(absent), "right": other}, id_of(absent)),
            ("compare_functions", {"left": dossier | {"limitations": ["?"]}, "right": other}, id_of(dossier)),
            ("compare_functions", {"left": [dossier, other], "right": other}, id_of(other)),
            ("compare_functions", {"left": code, "right": other}, id_of(code)),
            ("find_changed_behavior", {"comparisons": [dossier]}, id_of(dossier)),
            ("correlate_static_and_runtime", {"mappings": [mapping(code, code, "cochanged")]}, id_of(code)),
            ("verify_reconstruction", {"specification": claims(runs=code)}, '"runs"'),
            ("verify_reconstruction", {"specification": claims(code=absent)}, '"code"')]:
        assert named in mcp.error(tool, **arguments)["message"]


def test_commands_give_the_same_evidence_as_tools(mcp, rea, programs, tmp_path):
    code, runs = compare(mcp, programs, tmp_path, "faulty")
    cut_short = [analyze(mcp, programs / "original", max_pseudocode_chars=most) for most in (20, 21)]
    partial = mcp.ok("compare_functions", left=cut_short[0], right=cut_short[1])
    mcp.ok("export_evidence_bundle", path="saved.json")
    mappings = [mapping(code, runs, "static_only")]
    (tmp_path / "mappings.json").write_text(json.dumps(mappings), encoding="utf-8-sig")
    left, right = code["evidence_links"]
    for command, record, text in [
            (["compare-functions", "saved.json", "--left", left, "--right", right], code,
             "check_digit: changed"),
            (["find-changed-behavior", "saved.json"],
             mcp.ok("find_changed_behavior", comparisons=sorted(map(id_of, (code, partial, runs)))),
             "observed_changed"),
            (["correlate-static-and-runtime", "mappings.json", "saved.json"],
             mcp.ok("correlate_static_and_runtime", mappings=mappings), "Hypotheses: contradicted")]:
        assert rea.ok(*command) == record
        shown = rea.run(*command, "--format", "text").stdout
        assert text in shown and "\x1b" not in shown

    (tmp_path / "claims.json").write_text(json.dumps(claims(code=partial)).replace("overall", "pseudocode"))
    undecided = rea.run("verify-reconstruction", "claims.json", "saved.json", "--output", "verdict.json")
    assert (undecided.returncode, result_of(undecided.json)["status"]) == (2, "unknown")
    assert undecided.json in json.loads((tmp_path / "verdict.json").read_text())["records"]
