"""Analysis snapshots, over MCP and through --snapshot."""
import hashlib
import json
import shutil
import zipfile

import pytest
from locations import PROJECT

STORED = PROJECT / "tests/stored"
MISMATCH = "evidence_integrity_mismatch"


@pytest.fixture
def program(tmp_path):
    return shutil.copy("/bin/true", tmp_path / "program")


@pytest.fixture
def mcp(rea, tmp_path):
    return rea.mcp(REA_ANALYSIS_SNAPSHOT_ROOTS_JSON=[tmp_path])


def is_from_snapshot(evidence):
    return any("snapshot" in limitation for limitation in evidence["limitations"])


def test_saved_answers_come_back_marked(mcp, program, tmp_path):
    path = tmp_path / "snapshot.json"
    mcp.ok("open_binary", path=program)
    first = mcp.ok("list_strings", limit=3)
    mcp.ok("current_address")
    [uri] = [item["uri"] for item in mcp.result("resources/list")["resources"] if "/snapshot/" in item["uri"]]
    live = mcp.read(uri)
    assert mcp.ok("close_binary", snapshot_path=path)["entries"] == 1
    assert json.loads(path.read_text()) == live and path.stat().st_mode & 0o777 == 0o600
    assert uri.endswith(hashlib.sha256(path.read_bytes()[:-1]).hexdigest())

    mcp.ok("open_binary", path=program, snapshot_path=path)
    assert mcp.read("rea://evidence/" + first["evidence_id"]) == first
    again = mcp.ok("list_strings", limit=3)
    assert is_from_snapshot(again) and again["normalized_result"] == first["normalized_result"]
    assert not is_from_snapshot(mcp.ok("list_strings", limit=4))

    shutil.copy("/bin/false", program)
    assert not is_from_snapshot(mcp.ok("list_strings", limit=3))


def test_a_failed_save_leaves_the_target_open(mcp, program, tmp_path):
    taken = tmp_path / "taken.json"
    taken.write_text("mine")
    mcp.ok("open_binary", path=program)
    assert mcp.error("close_binary", snapshot_path=taken)["details"]["reason"] == "exists"
    assert mcp.error("close_binary", snapshot_path=tmp_path / "../s")["code"] == "permission_required"
    mcp.ok("set_comment", address=mcp.ok("current_address")["normalized_result"], comment="mine")
    assert mcp.error("close_binary", snapshot_path=taken, overwrite=True)["code"] == MISMATCH
    assert taken.read_text() == "mine" and mcp.ok("binary_session")["open"]


def test_a_foreign_or_altered_snapshot_is_refused(mcp, program, tmp_path):
    path = tmp_path / "snapshot.json"
    mcp.ok("open_binary", path=program)
    mcp.ok("list_strings", limit=3)
    mcp.ok("close_binary", snapshot_path=path)
    assert mcp.error("open_binary", path="/bin/false", snapshot_path=path)["code"] == MISMATCH
    saved = path.read_text()
    for alter in (lambda entry: entry["parameters"].update(limit=4),
                  lambda entry: entry["execution"]["result"].update(total=0)):
        altered = json.loads(saved)
        alter(altered["entries"][0])
        path.write_text(json.dumps(altered))
        assert mcp.error("open_binary", path=program, snapshot_path=path)["code"] == MISMATCH
    assert not mcp.ok("binary_session")["open"]


def test_a_command_prints_the_stored_record_without_writing(rea, program, tmp_path):
    path = tmp_path / "snapshot.json"

    def analyze(*more):
        return rea.ok("analyze", program, "--snapshot", path, *more,
                      REA_ANALYSIS_SNAPSHOT_ROOTS_JSON=[tmp_path])

    first, written = analyze(), path.stat().st_ino
    assert analyze() == first and path.stat().st_ino == written
    analyze("--limit", 2)
    assert len(json.loads(path.read_text())["entries"]) == 2
    assert rea.error("analyze", program, "--snapshot", path)["code"] == "permission_required"


def write_package(path):
    with zipfile.ZipFile(path, "w") as package:
        package.writestr(zipfile.ZipInfo("a.js"), "1;\n")


@pytest.mark.parametrize("stored", sorted(STORED.glob("snapshots/*.json")), ids=lambda path: path.name)
def test_a_stored_snapshot_still_opens(mcp, tmp_path, stored):
    write_package(tmp_path / "package.zip")
    mcp.ok("open_binary", path=tmp_path / "package.zip", snapshot_path=shutil.copy(stored, tmp_path))
    assert is_from_snapshot(mcp.ok("inventory_artifact"))
