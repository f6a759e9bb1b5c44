"""The owners and components that RPM's database gives an image, in `rea diff` and `rea review`."""
import sqlite3
from pathlib import Path
from contextlib import closing

import pytest
from container_images import oci_files, rpm_database, symlink
from packages import simple_tar, tar_entry, write

DATABASE = "usr/lib/sysimage/rpm/rpmdb.sqlite"
DAMAGED_SCHEMA = Path(__file__).parents[2] / "fuzz/corpus/rpm_database/damaged_schema"
SCRIPTS = [f"usr/lib/{name}.js" for name in ("demo/a", "demo/b", "other", "own")]
UNKNOWN = "unknown, RPM's database was not read: "


def facts_of(holder):
    return {fact["label"]: fact["values"] for fact in holder["quoted"].get("facts", [])}


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """Before and after an update. They list lib/, which is a link."""
    return [rpm_database(tmp_path_factory.mktemp("rpm"), [
        ("demo-lib", version, ["lib/demo/a.js", "lib/demo/b.js"]), ("other", "5-1", ["lib/other.js"])
    ], "Epoch: 2") for version in ("1.0-1", "1.1-1")]


@pytest.fixture
def image(tmp_path):
    def make(records, edit=1):
        files = {path: f"{path[-4]}({edit});\n".encode() for path in SCRIPTS} | records
        files["etc/os-release"] = b"ID=fedora\nVERSION_ID=41\n"
        layer = [symlink("lib", "usr/lib"), *(tar_entry(*file) for file in files.items())]
        return write(tmp_path / f"image-{edit}", simple_tar(oci_files(layer)))
    return make


def answer(rea, *words):
    return rea.ok(*words, "--all")["evidence"]["normalized_result"]


def owners_in(diff):
    return {facts_of(finding).get("Package", [None])[0]: finding
            for finding in diff["findings"] if finding["path"].endswith(".js")}


@pytest.mark.parametrize("path", [DATABASE, "var/lib/rpm/rpmdb.sqlite"])
def test_a_diff_groups_files_by_their_package(rea, image, databases, path):
    old, new = image({path: databases[0]}), image({path: databases[1], path + "-wal": b""}, 2)
    diff = answer(rea, "diff", old, new)
    owners = owners_in(diff)
    assert set(owners) == {None, "other 2:5-1, the same version in both", "demo-lib 2:1.0-1 → 2:1.1-1"}
    assert facts_of(owners["demo-lib 2:1.0-1 → 2:1.1-1"])["Its other files"] == ["usr/lib/demo/b.js"]
    assert [finding["level"] for finding in diff["findings"] if finding["path"] == path] == ["low"]
    assert [(item["name"], item["old"], item["new"]) for item in diff["components"]["items"]] == [
        ("demo-lib", ["1.0-1"], ["1.1-1"])]


def test_a_review_counts_files_and_lists_components(rea, image, databases):
    review = answer(rea, "review", image({DATABASE: databases[0]}))
    assert facts_of(review["about"])["Files by package"] == ["none (4)", "demo-lib (2)", "other (1)"]
    assert [(item["purl"], item["license"]) for item in review["components"]["items"]] == [
        (f"pkg:rpm/fedora/{package}?arch=noarch&distro=fedora-41&epoch=2", "MIT")
        for package in ("demo-lib@1.0-1", "other@5-1")]
    assert review["components"]["unread"]["total"] == 0


def test_a_relocated_package_owns_its_files_where_they_are(rea, image, tmp_path):
    database = rpm_database(tmp_path / "rpm", [("moved", "1-1", ["opt/own.js"])], "Prefix: /opt",
                            ["--prefix", "/usr/lib"])
    assert "moved (1)" in facts_of(answer(rea, "review", image({DATABASE: database}))["about"])[
        "Files by package"]


def test_two_versions_of_one_package(rea, image, tmp_path):
    old, new = ("kernel", "1-1", ["lib/other.js"]), ("kernel", "2-1", ["lib/own.js"])
    before, after = rpm_database(tmp_path / "a", [old]), rpm_database(tmp_path / "b", [old, new])
    assert "kernel 1-1 → 1-1 and 2-1" in owners_in(
        answer(rea, "diff", image({DATABASE: before}), image({DATABASE: after}, 2)))


def assert_unknown(rea, target, path, cause):
    review = answer(rea, "review", target)
    [unknown] = [text for text in facts_of(review["about"])["Files by package"]
                 if text.startswith(("unknown", "none"))]
    assert unknown.startswith(UNKNOWN + cause)
    assert [gap["path"] for gap in review["components"]["unread"]["items"]] == [path]


@pytest.mark.parametrize("path, kind", [("var/lib/rpm/Packages", "Berkeley DB"),
                                        ("usr/lib/sysimage/rpm/Packages.db", "ndb")])
def test_another_kind_of_database_leaves_owners_unknown(rea, image, databases, path, kind):
    old = image({path: b"\0old"})
    assert_unknown(rea, old, path, f"it is in the {kind} format")
    assert set(owners_in(answer(rea, "diff", old, image({path: b"\0new"}, 2)))) == {
        f"{UNKNOWN}it is in the {kind} format"}
    assert "other 2:5-1, unknown in the old image" in owners_in(
        answer(rea, "diff", old, image({DATABASE: databases[1]}, 3)))


def test_a_log_or_damage_leaves_owners_unknown(rea, image, databases):
    for records, cause in [({DATABASE: databases[0], DATABASE + "-wal": b"\0frames"}, "its write-ahead log"),
                           ({DATABASE: databases[0][:5000]}, "it is damaged"),
                           ({DATABASE: DAMAGED_SCHEMA.read_bytes()}, "it is damaged"),
                           ({DATABASE: b"\0text"}, "it is not an SQLite database")]:
        assert_unknown(rea, image(records), DATABASE, cause)


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.mark.parametrize("script, cause", [
    (f"CREATE VIEW Packages AS {ENDLESS} SELECT i AS blob FROM n ORDER BY i DESC", "it has no plain table"),
    ("CREATE VIRTUAL TABLE Packages USING fts5(blob)", "it has no plain table"),
    ("CREATE TABLE Packages(a); INSERT INTO Packages VALUES (1);"
     "ALTER TABLE Packages ADD COLUMN blob AS (zeroblob(200000000))", "it has no plain table"),
    ("CREATE TABLE Other(blob)", "it has no plain table"),
    ("CREATE TABLE Packages(blob); INSERT INTO Packages VALUES (NULL)", "the data is truncated"),
    ("CREATE TABLE Packages(blob); INSERT INTO Packages "
     f"{ENDLESS} SELECT zeroblob(8) FROM n LIMIT 400000", "it holds more than"),
    ("CREATE TABLE Packages(blob);" + "".join(f"CREATE VIEW v{n} AS SELECT 1;" for n in range(2000)),
     "it holds more than"),
], ids=["view", "virtual table", "generated column", "no table", "null", "many rows", "vast schema"])
def test_a_hostile_database_runs_nothing(rea, image, tmp_path, script, cause):
    with closing(sqlite3.connect(tmp_path / "hostile")) as connection:
        connection.executescript(f"BEGIN; {script}; COMMIT")
    assert_unknown(rea, image({DATABASE: (tmp_path / "hostile").read_bytes()}), DATABASE, cause)
