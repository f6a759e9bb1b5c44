"""Bundles, unknowns and Evidence resources."""
import json
import os
import random
import stat
from pathlib import Path

import pytest
from obstacles import OBSTACLES, error_when_writing
from records import bundle, canonical, record, save, unknown
from locations import PROJECT

STORED = PROJECT / "tests/stored/bundles"
NOTE = record({"text": "naïve “quotes” 😀", "rows": list(range(250))})
OTHER = record("other")


@pytest.fixture(autouse=True)
def evidence_roots(rea, tmp_path):
    rea.settings["REA_EVIDENCE_ROOTS_JSON"] = [tmp_path, STORED]


@pytest.fixture
def session(rea, tmp_path):
    """A connection that holds NOTE and OTHER."""
    connection = rea.mcp()
    imported = connection.ok("import_evidence_bundle", path=save(tmp_path / "notes.json", NOTE, OTHER))
    assert imported == {"imported": 2, "total": 2}
    return connection


def ask(session, question="Is it so?", **details):
    return session.ok("record_unknown", question=question, domain="tests", **unknown(**details))


def update(head, status, resolution=None, **details):
    return unknown(unknown_id=head["unknown_id"], expected_revision=head["revision"], status=status,
                   resolution=resolution, **details)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.name)
def test_the_bundles_of_every_release_still_open(rea, tmp_path, path):
    exported = rea.ok("evidence-export", path, "./copy.json")
    assert exported == {"path": str(tmp_path / "copy.json"), "bytes": path.stat().st_size,
                        "records": len(json.loads(path.read_bytes())["records"])}
    assert (tmp_path / "copy.json").read_bytes() == path.read_bytes()
    assert stat.S_IMODE((tmp_path / "copy.json").stat().st_mode) == 0o600


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("escaped", [False, True])
def test_a_resaved_bundle_reads_like_a_clean_one(rea, tmp_path, encoding, escaped):
    clean = bundle(NOTE, record("é" * 300_000))
    text = json.dumps(clean | {"comment": "dropped"}, indent="\t", ensure_ascii=escaped).replace("\n", "\r\n")
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    (tmp_path / "resaved.json").write_bytes((mark + text).encode(encoding))
    rea.ok("evidence-export", "resaved.json", "clean.json")
    assert (tmp_path / "clean.json").read_bytes() == canonical(clean).encode()


@pytest.mark.parametrize("content, named", [
    (bundle(OTHER, NOTE | {"normalized_result": "forged"}), NOTE["evidence_id"]),
    (bundle(OTHER, record(1, schema_version=3)), "schema_version"),
    (bundle(OTHER, record(1, confidence="certain")), "confidence"),
    (bundle(OTHER, OTHER), "repeats"),
    (bundle(OTHER) | {"providers": []}, "providers"),
    (bundle(OTHER) | {"bundle_version": 3}, "bundle_version"),
    (bundle(OTHER, record({}, predicate_type="rea.process-capture/v3")), "version 3"),
    (OTHER, "bundle_version"),
    ([], "an object"),
])
def test_a_faulty_bundle_is_refused_whole(mcp, tmp_path, content, named):
    (tmp_path / "faulty.json").write_text(json.dumps(content))
    error = mcp.error("import_evidence_bundle", path="faulty.json")
    assert (error["code"], error["category"]) == ("evidence_integrity_mismatch", "integrity_mismatch")
    assert named in error["message"] and "faulty.json" in error["message"]
    assert mcp.ok("export_evidence_bundle") == bundle()


def test_file_failures_name_their_reason(rea, tmp_path):
    good = save(tmp_path / "good.json", NOTE)
    (tmp_path / "cut.json").write_bytes(good.read_bytes()[:-9])
    (tmp_path / "empty.json").touch()
    (tmp_path / "deep.json").write_text('{"x":' + "[" * 100 + "]" * 100 + "}")
    (tmp_path / "folder").mkdir()
    with open(tmp_path / "huge.json", "wb") as sparse:
        sparse.truncate((2 << 30) + 1)
    for name, reason in [("cut.json", "invalid-json"), ("empty.json", "invalid-json"), ("folder", "not-file"),
                         ("deep.json", "too-large"), ("huge.json", "too-large")]:
        assert rea.error("evidence-import", name)["details"] == {"operation": "read", "reason": reason}

    (tmp_path / "link.json").symlink_to("cut.json")
    kept = (tmp_path / "cut.json").read_bytes()
    for arguments, reason in [(["cut.json"], "exists"), (["link.json", "--overwrite"], "not-file"),
                              (["folder", "--overwrite"], "not-file")]:
        details = rea.error("evidence-export", good, *arguments)["details"]
        assert (details["operation"], details["reason"]) == ("write", reason)
    assert (tmp_path / "cut.json").read_bytes() == kept
    assert rea.error("evidence-export", good, rea.home / "out.json")["code"] == "permission_required"
    assert rea.error("evidence-import", good, REA_EVIDENCE_ROOTS_JSON=None)["code"] == "permission_required"


def test_a_killed_export_leaves_the_old_file_or_the_new(rea, tmp_path):
    records = [record([index, "x" * 500_000]) for index in range(4)]
    new = save(tmp_path / "source.json", *records).read_bytes()
    (tmp_path / "out").mkdir()
    output = tmp_path / "out/bundle.json"

    def bytes_written(process):
        """To a file of the output's folder, named or not."""
        try:
            return max((link.stat().st_size for link in Path(f"/proc/{process.pid}/fd").iterdir()
                        if os.readlink(link).startswith(f"{output.parent}/")), default=0)
        except OSError:
            return 0

    moments = random.Random(7)
    for moment in [0, len(new)] + [moments.randrange(len(new)) for _ in range(198)]:
        old = save(output, NOTE).read_bytes()
        process = rea.start("evidence-export", "source.json", output, "--overwrite")
        while process.poll() is None and bytes_written(process) < moment:
            pass
        process.kill()
        process.wait()
        assert output.read_bytes() in (old, new)
    rea.ok("evidence-export", "source.json", output, "--overwrite")
    assert output.read_bytes() == new
    # Only a kill between naming the file and renaming it can leave one, and a later write clears it.
    assert [path.name for path in output.parent.iterdir()] == [output.name]


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_an_export_that_cannot_be_written_loses_nothing(rea, tmp_path, obstacle):
    source = save(tmp_path / "source.json", NOTE, OTHER)
    (tmp_path / "out").mkdir()
    output = save(tmp_path / "out/bundle.json", NOTE)
    old = output.read_bytes()
    error = error_when_writing(rea, output.parent, obstacle, "evidence-export", source, output, "--overwrite")
    assert obstacle in error["message"] and error["remediation"]["action"]
    assert (list(output.parent.iterdir()), output.read_bytes()) == ([output], old)


def test_an_unknown_keeps_every_revision(session, rea):
    first = ask(session, "  Is it\n really\u00a0 so? ", supporting_evidence_ids=[NOTE["evidence_id"]])
    assert (first["question"], first["status"]) == ("Is it really so?", "open")
    again = session.error("record_unknown", question="Is it really so?", domain="tests", **unknown())
    assert (again["code"], again["details"]["reason"]) == ("revision_conflict", "already-exists")
    assert session.read("rea://unknowns/active") == session.ok("list_unknowns", status="open") == [first]
    assert session.ok("list_unknowns", domain="other") == []

    absent = "ev_" + "0" * 64
    proof = {"disposition": "verified", "rationale": "Seen.", "evidence_ids": [NOTE["evidence_id"]]}
    for arguments, reason in [(update(first, "resolved"), "invalid-transition"),
                              (update(first, "contradicted"), "invalid-transition"),
                              (update(first, "resolved", proof), "integrity"),
                              (update(first, "open", supporting_evidence_ids=[absent]), "integrity"),
                              (update(first | {"revision": 2}, "open"), "revision-conflict"),
                              (update(first | {"unknown_id": "unk_1"}, "open"), "not-found")]:
        assert session.error("update_unknown", **arguments)["details"]["reason"] == reason
    resolved = update(first, "resolved", proof, supporting_evidence_ids=proof["evidence_ids"])
    second = session.ok("update_unknown", **resolved)
    assert second["previous_revision_digest"] == first["revision_digest"]
    assert session.read("rea://unknowns/active") == []

    session.ok("export_evidence_bundle", path="saved.json")
    later = rea.mcp()
    assert later.ok("import_evidence_bundle", path="saved.json") == {"imported": 4, "total": 4}
    assert later.read(f"rea://unknown/{first['unknown_id']}") == {
        "current": second, "history": [first, second]}
    assert later.ok("verify_unknown_resolution", unknown_id=first["unknown_id"]) == {
        "valid": True, "truthVerified": True, "unknown": second}


def test_diverged_histories_are_compared_but_never_merged(session, rea):
    first = ask(session)
    session.ok("export_evidence_bundle", path="base.json")
    other = rea.mcp()
    other.ok("import_evidence_bundle", path="base.json")
    for connection, status in [(session, "blocked"), (other, "investigating")]:
        connection.ok("update_unknown", **update(first, status))
        connection.ok("export_evidence_bundle", path=f"{status}.json")

    ours = session.ok("export_evidence_bundle")
    refused = session.error("import_evidence_bundle", path="investigating.json")
    assert refused["code"] == "evidence_integrity_mismatch"
    assert session.ok("export_evidence_bundle") == ours
    assert other.error("compare_bundles", left=ours, right=ours)["code"] == "evidence_integrity_mismatch"

    diverged = session.ok("compare_bundles", left=ours, right="investigating.json")["normalized_result"]
    assert (diverged["status"], diverged["summary"]["unknowns_diverged"]) == ("unknown", 1)
    assert diverged == rea.ok("compare", "blocked.json", "investigating.json")
    assert f"history_advanced  {first['unknown_id']}" in rea.run(
        "compare-bundles", "base.json", "blocked.json", "--format", "text").stdout


def test_records_are_resources_of_their_own_connection(session, rea):
    uri = f"rea://evidence/{NOTE['evidence_id']}"
    session.notification("notifications/resources/list_changed")
    assert uri in [resource["uri"] for resource in session.result("resources/list")["resources"]]
    assert session.read(uri) == NOTE
    assert session.read(uri + "/section/text")["value"] == NOTE["normalized_result"]["text"]
    assert "error" in session.request("resources/read", {"uri": uri + "/section/terminal"})
    assert "error" in rea.mcp().request("resources/read", {"uri": uri})
    completed = session.result("completion/complete", {
        "ref": {"type": "ref/resource", "uri": "rea://evidence/{evidenceId}"},
        "argument": {"name": "evidenceId", "value": NOTE["evidence_id"][:12]}})
    assert completed["completion"]["values"] == [NOTE["evidence_id"]]
    session.ok("close_binary")
    assert "error" in session.request("resources/read", {"uri": uri})


def test_read_evidence_reaches_all_of_a_large_record_in_bounded_steps(mcp, tmp_path):
    rows, text = [str(index) * 20_000 for index in range(40)], "ü" * 200_000
    large = record({"frames": rows, "small": 1, "text": text})
    mcp.ok("import_evidence_bundle", path=save(tmp_path / "large.json", large))

    def read(**arguments):
        value = mcp.ok("read_evidence", evidence_id=large["evidence_id"], **arguments)["value"]
        assert len(canonical(value).encode()) < 300_000
        return value

    def read_all(offset=0, **arguments):
        page = read(offset=offset, limit=100, **arguments)
        return page["items"] + (read_all(page["next_offset"], **arguments) if page["next_offset"] else [])

    assert read()["small"] == 1 and read()["frames"] == {"omitted_bytes": len(canonical(rows))}
    assert read_all(section="terminal", path=["frames"]) == rows
    assert "".join(read_all(path=["text"])) == text
    assert read(section="record", path=["normalized_result", "frames", "3"]) == rows[3]
    error = mcp.error("read_evidence", evidence_id=large["evidence_id"], section="nodes")
    assert "frames" in error["remediation"]["action"]


def test_a_section_too_large_for_a_message_is_bounded(mcp, tmp_path):
    rows = ['"' * 3000] * 1000  # 6 MB, which the message's own quoting doubles
    large = record({"nodes": rows, "small": 1,
                    "zigzag": {f"{index:04}": '"' * 2000 for index in range(1500)}})
    mcp.ok("import_evidence_bundle", path=save(tmp_path / "large.json", large))
    nodes, result, small, zigzag = (mcp.read(f"rea://evidence/{large['evidence_id']}/section/{name}")
                                    for name in ("nodes", "result", "small", "zigzag"))
    assert "read_evidence" in nodes["truncated"] and "truncated" not in small
    assert nodes["value"]["total"] == 1000 and nodes["value"]["items"] == rows[:nodes["value"]["next_offset"]]
    assert result["value"]["small"] == 1
    assert result["value"]["nodes"] == {"omitted_bytes": len(canonical(rows))}
    assert zigzag["value"] == {f"{index:04}": {"omitted_bytes": 4002} for index in range(1500)}
