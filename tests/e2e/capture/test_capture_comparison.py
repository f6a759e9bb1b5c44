"""Comparing captures, and keeping, showing and exporting them."""
import json
import socket
import subprocess

import pytest

from capture_records import STORED_CAPTURE, differing, resealed, stored
from capture_site import PYTHON, on_each_tier, on_this_host  # noqa: F401

SHIM = {"name": "tool", "routes": [{"arguments": [], "termination": {"type": "exit", "code": 0}}]}


@pytest.fixture
def busy_cores():
    spinners = [subprocess.Popen(["timeout", "120", "sh", "-c", "while :; do :; done"]) for _ in range(2)]
    yield
    for spinner in spinners:
        spinner.terminate()
        spinner.wait()


def rerun(site, times):
    def capture():
        (site.state / "out").unlink(missing_ok=True)
        script = "echo $$ $HOME; seq 9 | sort -r | tr -d '\\n' > ../state/out; cat ../state/out; tool; exit 2"
        return site.capture(script, filesystem_roots=[site.state], command_shims=[SHIM])

    first = capture()
    for _ in range(times):
        comparison = site.compare(first, capture())
        assert (comparison["status"], comparison["first_divergence"]) == ("unchanged", {"status": "none"})


def test_100_reruns_are_unchanged_with_the_cores_busy(site, busy_cores):
    rerun(site, 100)


def test_reruns_are_unchanged(site):
    rerun(site, 10)


@pytest.mark.parametrize("script,limits,ending", [
    ("sleep 600; echo {} > out", {"timeout_ms": 1000}, "unknown"),
    ("trap '' HUP; (sleep 600; echo {} > out) & sleep 0.3", {"settle_ms": 0}, "unchanged")])
def test_runs_that_were_cut_short_are_not_unchanged(site, script, limits, ending):
    comparison = site.compare(*(site.capture(executable=site.program(name, script.format(name)), **limits)
                                for name in ("v1", "v2")))
    assert (comparison["status"], comparison["filesystem"], comparison["exit"]) == (
        "unknown", "unknown", ending)
    assert comparison["first_divergence"]["status"] == "unknown"
    assert any("still running" in text for text in comparison["limitations"])


def test_where_reads_end_and_when_does_not_matter(site):
    def capture(delay):
        (site.work / "delay").write_text(delay)
        source = ("import os, time\nfor byte in 'Zoë\\n'.encode():\n"
                  " os.write(1, bytes([byte])); time.sleep(float(open('delay').read()))")
        return site.capture(executable=PYTHON, arguments=["-ISc", source])

    assert site.compare(capture("0"), capture("0.03"))["status"] == "unchanged"


@pytest.mark.parametrize("left,right,dimension,shown", [
    ("echo same; echo n=41", "echo same; echo n=42", "terminal", {"line": 2, "data": "n=42\r\n"}),
    ("printf '\\376'", "printf '\\377'", "terminal", {}),
    ("echo a > ../state/f", "echo b > ../state/f", "filesystem", {"checkpoint": "after_settlement"}),
    ("exit 1", "exit 2", "exit", {"code": 2}),
    ("/bin/true a; :", "/bin/true b; :", "process", {"arguments": ["/bin/true", "b"]}),
    ("/bin/true a b; :", "/bin/true 'a b'; :", "process", {"arguments": ["/bin/true", "a b"]}),
    ("/bin/true a; /bin/true b; :", "/bin/true b; /bin/true a; :", "process",
     {"arguments": ["/bin/true", "b"]}),
    ("(exit 1); :", "(exit 2); :", "process", {"event": "exit", "code": 2}),
    (":", "exec 2>/dev/null; true < ../outside/key; :", "filesystem", {"operation": "open"})])
def test_the_smallest_change_between_two_versions_is_found(site, left, right, dimension, shown):
    captures = []
    for name, script in (("v1", left), ("v2", right)):
        (site.state / "f").unlink(missing_ok=True)
        captures.append(site.capture(executable=site.program(name, script), filesystem_roots=[site.state]))
    comparison = site.compare(*captures)
    assert comparison["status"] == "changed" and differing(comparison) == {dimension}
    divergence = comparison["first_divergence"]
    assert divergence["dimension"] == dimension and shown.items() <= divergence["right"].items()


@pytest.mark.parametrize("record_attempts", [True, False])
def test_files_that_no_snapshot_covers_are_not_called_unchanged(site, record_attempts):
    def compare(left, right, roots):
        captures = []
        for name, script in (("v1", left), ("v2", right)):
            for folder in (site.work, site.state):
                (folder / "f").unlink(missing_ok=True)
            captures.append(site.capture(executable=site.program(name, script), filesystem_roots=roots,
                                         record_attempts=record_attempts))
        comparison = site.compare(*captures)
        return comparison["status"], comparison["filesystem"]

    assert compare("echo a > f", "echo b > f", []) == ("unknown", "unknown")
    alike = "unchanged" if record_attempts else "unknown"
    assert compare("echo a > f", "echo a > f", [site.work]) == (alike, alike)
    both = "echo a > f; echo %s > ../state/f"
    assert compare(both % "a", both % "b", [site.state]) == ("changed", "changed")


def test_traffic_with_the_host_is_not_called_unchanged(site):
    def protocol(port, **fields):
        source = (f"import os, socket\npeer = socket.socket()\npeer.connect(('127.0.0.1', {port}))\n"
                  "peer.sendall(b'GET / HTTP/1.0\\r\\n\\r\\n')\n" + ("peer.recv(1)" if fields else ""))
        capture = site.capture(executable=PYTHON, arguments=["-ISc", source], network_access="host", **fields)
        return site.compare(capture, capture)["protocol"]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert protocol(listener.getsockname()[1]) == "unknown"
    replay = {"http": [{"method": "GET", "path": "/", "status": 200, "body": ""}]}
    assert protocol("int(os.environ['REA_REPLAY_HTTP_URL'].split(':')[2])", replay=replay) == "unchanged"


def test_captures_of_different_scenarios_or_too_old_are_refused(any_site):
    left, right = any_site.capture("true"), any_site.capture("true", terminal={"rows": 5})
    ids = {"left_evidence_id": left["evidence_id"], "right_evidence_id": right["evidence_id"]}
    refuse = any_site.client.error
    assert refuse("compare_process_captures", **ids)["details"]["fields"] == ["terminal"]

    ids["right_evidence_id"] = left["evidence_id"]
    assert "max_capture_age_ms" in refuse("compare_process_captures", **ids, max_capture_age_ms=0)["message"]
    assert any_site.compare(left, left, left=left["normalized_result"], right=left)["status"] == "unchanged"
    swapped = refuse("compare_process_captures", **ids, left=right["normalized_result"])
    assert swapped["code"] == "evidence_integrity_mismatch"


def test_unknowns_are_recorded_on_approval(any_site):
    left = any_site.capture("echo a", network_access="host", unknown_registry_approved=True)
    any_site.compare(left, any_site.capture("echo b", network_access="host"), unknown_registry_approved=True)
    active = json.dumps(any_site.client.read("rea://unknowns/active"))
    assert active.count('"process-network"') == 1 and active.count('"process-comparison"') == 1


def test_the_command_line_captures_compares_and_shows(any_site):
    rea = any_site.rea
    for name in ("one", "two"):
        script = any_site.program(name,
                                  f"printf '\\033]0;title\\a{name}\\n'; /bin/true \"$(printf '\\033[2J')\"")
        any_site.save(f"{name}.json", rea.ok("capture-process", any_site.file(executable=script)))
    comparison = rea.ok("compare-process-captures", "one.json", "two.json")
    assert differing(comparison["normalized_result"]) == {"terminal"}

    summary = rea.run("show-capture", "one.json", "--format", "text").stdout
    assert summary.startswith("one exited with 0\n") and "/bin/true \\x1b[2J" in summary
    difference = rea.run("compare-process-captures", "one.json", "two.json", "--format", "text").stdout
    assert "First divergence, in terminal" in difference and "\x1b" not in summary + difference


def test_a_scenario_file_may_come_from_any_editor(any_site):
    path = any_site.file("exit 7")
    text = path.read_text()
    path.write_text(text, encoding="utf-16")
    assert any_site.rea.ok("capture-process", path)["normalized_result"]["exit"]["code"] == 7
    path.write_text(text[:-1] + ",\n}")
    assert "line 2" in any_site.rea.error("capture-process", path)["message"]


def test_a_stored_capture_opens_and_exports_as_an_asciicast(rea):
    path = STORED_CAPTURE
    comparison = rea.ok("compare-process-captures", path, path)["normalized_result"]
    assert (comparison["status"], differing(comparison)) == ("unknown", {"filesystem", "protocol"})
    cast = rea.run("show-capture", path, "--format", "asciicast").stdout
    header, *events = map(json.loads, cast.splitlines())
    assert (header["version"], header["width"], header["height"]) == (2, 30, 4)
    assert "".join(data for _, code, data in events if code == "o") == "name? Zoë\r\nhello Zoë\r\n"
    assert [data for _, code, data in events if code != "o"] == ["40x4", "Zoë\r"]
    assert [time for time, _, _ in events] == sorted(time for time, _, _ in events)


def test_a_capture_stored_by_3_0_0_still_equals_itself(rea):
    path = STORED_CAPTURE.with_name("3.0.0.json")
    assert rea.ok("compare-process-captures", path, path)["normalized_result"]["status"] == "unchanged"
    assert "hello" in rea.run("show-capture", path, "--format", "asciicast").stdout


def test_sampled_captures_compare_with_their_times(rea, tmp_path):
    """As REA 1.4 wrote them: the lineage is never known, and lists are compared whole."""
    sampled = stored()
    record = sampled["normalized_result"]
    record["manifest"]["pty_backend"] = "node-pty"
    record["residual_unknowns"] = [{"scope": "process", "reason": "sampled"}]
    for key in ("sandbox", "attempts", "output_sha256"):
        del record[key]
    (tmp_path / "a.json").write_text(json.dumps(resealed(sampled)))
    record["settlement"]["elapsed_ms"] += 1
    (tmp_path / "b.json").write_text(json.dumps(resealed(sampled)))

    same = rea.ok("compare-process-captures", "a.json", "a.json")["normalized_result"]
    assert (same["status"], differing(same)) == ("unknown", {"process"})
    assert same["first_divergence"]["status"] == "unknown"
    slower = rea.ok("compare-process-captures", "a.json", "b.json")["normalized_result"]
    assert (slower["status"], slower["first_divergence"]["dimension"]) == ("changed", "exit")


@pytest.mark.parametrize("path,value,fault", [
    (["manifest", "scenario", "settle_ms"], 1, "full_scenario_sha256"),
    (["normalization", "pids"], False, "normalization_sha256"),
    (["frames", 0, "sequence"], 1, "numbered"), (["frames", 0, "at_ms"], 10 ** 9, "time order"),
    (["exit", "reason"], "timeout", "no exit code"),
    (["settlement", "cleanup_outcome"], "cleaned", "quiesced"),
    (["filesystem_checkpoints", 0, "truncated"], True, "truncated"),
    (["filesystem_checkpoints", 0, "name"], "x", "before"),
    (["shim_events", 0, "route_index"], 5, "route"), (["process_samples", 1, "parent_pid"], 9, "precedes"),
    (["process_samples"], [], "lacks"), (["schema_version"], 3, "must be 4")])
def test_an_altered_capture_is_refused_even_with_a_fitting_id(rea, tmp_path, path, value, fault):
    evidence = stored()
    place = evidence["normalized_result"]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    (tmp_path / "altered.json").write_text(json.dumps(resealed(evidence)))
    error = rea.error("show-capture", "altered.json")
    assert error["code"] == "evidence_integrity_mismatch" and fault in error["message"]


def test_an_imported_bundle_has_its_captures_validated(rea, tmp_path):
    def bundle(record):
        def of(*keys):
            return [{key: record[key] for key in ("evidence_id", *keys)}]

        return json.dumps({"bundle_version": 2, "artifacts": [], "unknowns": [], "records": [record],
                           "providers": [record["provider"]], "environments": [record["environment"]],
                           "scenarios": of("operation", "authority"), "captures": of("predicate_type")})

    client = rea.mcp(REA_EVIDENCE_ROOTS_JSON=[tmp_path])
    evidence = stored()
    (tmp_path / "sound.json").write_text(bundle(evidence))
    evidence["normalized_result"]["frames"][0]["sequence"] = 1
    (tmp_path / "altered.json").write_text(bundle(resealed(evidence)))

    client.ok("import_evidence_bundle", path=tmp_path / "sound.json")
    assert "numbered" in client.error("import_evidence_bundle", path=tmp_path / "altered.json")["message"]
