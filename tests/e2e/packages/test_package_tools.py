"""open_binary, close_binary, read_artifact and extract_artifact."""
import gzip
import os
import plistlib
import resource
import signal
import stat
import struct
import subprocess
import tarfile

import pytest
from harness import PATIENCE, wait_until
from packages import (
    ARM64,
    X86_64,
    Listing,
    ZipEntry,
    mach_o,
    sha256,
    simple_tar,
    simple_zip,
    tar_entry,
    tar_of,
    universal_of,
    write,
    write_tree,
    zip_of,
)

INNER = simple_zip({"deep/x.js": b"nested"})
FILES = {
    "a.js": b"first",
    "lib/b.js": b"second",
    "lib/data.bin": bytes(range(256)) * 1000,
    "empty": b"",
    "inner.zip": INNER,
}


def on_disk(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if not path.is_dir()}


@pytest.fixture
def package(tmp_path):
    return write(tmp_path / "package.zip", simple_zip(FILES))


def elf(machine, order="<"):
    return (
        b"\x7fELF\2"
        + (b"\1" if order == "<" else b"\2")
        + bytes(12)
        + struct.pack(order + "H", machine)
        + bytes(44)
    )


def test_content_decides_what_a_target_is(mcp, tmp_path):
    pe = b"MZ".ljust(60, b"\0") + struct.pack("<I4sH", 64, b"PE", 0x14C)
    cases = {
        "tool.js": (elf(183), "elf", "executable", "arm64", ["-l", "ELF", "--aarch64"]),
        "big-endian": (elf(40, ">"), "elf", "executable", "arm", ["-l", "ELF", "--armv7"]),
        "riscv": (elf(243), "elf", "executable", None, []),
        "a.exe": (pe, "pe", "executable", "x86", ["-l", "WinPE", "--intel-32"]),
        "fat": (
            universal_of(mach_o(18), mach_o(ARM64)),
            "mach-o",
            "executable",
            "arm64",
            ["-l", "FAT", "--aarch64", "-l", "Mach-O"],
        ),
        "A.class": (b"\xca\xfe\xba\xbe\0\0\0\x34" + bytes(2000), "java-class", "executable", None, []),
        "MZ.txt": (b"MZ is a text", "file", "artifact", None, []),
        "App.IPA": (INNER, "ipa", "archive", None, []),
        "error-page.zip": (b"<html>", "file", "artifact", None, []),
        "a.mjs": (b"export {}", "javascript", "artifact", None, []),
        "saved.hop": (b"?", "hopper", "database", None, []),
    }
    for name, (data, *expected) in cases.items():
        opened = mcp.ok("open_binary", path=write(tmp_path / name, data))
        assert [opened[key] for key in ("format", "kind", "architecture", "loaderArgs")] == expected, name
        assert opened["sha256"] == sha256(data)


@pytest.mark.parametrize(
    "name, form, found",
    [
        ("Demo", plistlib.FMT_XML, True),
        ("Demo", plistlib.FMT_BINARY, True),
        ("../MacOS/Demo", plistlib.FMT_XML, False),
        (7, plistlib.FMT_XML, False),
    ],
)
def test_an_application_bundle_opens_its_program(mcp, tmp_path, name, form, found):
    bundle = write_tree(
        tmp_path / "Demo.app",
        {
            "Contents/Info.plist": plistlib.dumps({"CFBundleExecutable": name}, fmt=form),
            "Contents/MacOS/Demo": mach_o(X86_64),
        },
    )
    opened = mcp.ok("open_binary", path=bundle)
    expected = (bundle / "Contents/MacOS/Demo", sha256(mach_o(X86_64))) if found else (bundle, None)
    assert (opened["path"], opened["sha256"]) == (str(expected[0]), expected[1])
    assert mcp.ok("inventory_artifact")["subject"]["format"] == "directory"


def test_switching_reopening_and_closing(mcp, tmp_path):
    target = write(tmp_path / "a.js", b"one")
    mcp.ok("open_binary", path=target)
    assert mcp.error("open_binary", path=tmp_path / "missing")["code"] == "target_unavailable"
    record = mcp.ok("read_artifact")
    assert record["normalized_result"]["content"] == "one"
    assert mcp.ok("open_binary", path=write(target, b"another"))["sha256"] == sha256(b"another")
    uri = f"rea://evidence/{record['evidence_id']}"
    assert mcp.read(uri) == record
    assert mcp.ok("close_binary") is None
    assert "error" in mcp.request("resources/read", {"uri": uri})
    assert mcp.error("read_artifact")["code"] == "target_unavailable"


def test_text_is_paged_without_splitting_characters(mcp, tmp_path):
    text = "añ€😀\n" * 5
    target = write(tmp_path / "a.tgz", gzip.compress(simple_tar({"é.txt": text.encode()})))
    pages, offset = [], 0
    while offset is not None:
        page = mcp.ok("read_artifact", target=target, logical_path="./e\u0301.txt", offset=offset, length=7)[
            "normalized_result"
        ]
        assert (page["encoding"], page["sha256"], page["size"]) == (
            "text",
            sha256(text.encode()),
            len(text.encode()),
        )
        pages.append(page["content"])
        offset = page["next_offset"]
    assert "".join(pages) == text


def test_ranges_nesting_and_decompression(rea, package, tmp_path):
    def read(*arguments):
        return rea.ok("read-artifact", *arguments)["normalized_result"]

    page = read(package, "lib/data.bin", "--offset", 131070, "--length", 4)
    assert (page["encoding"], page["content"], page["next_offset"]) == ("hex", "feff0001", 131074)
    assert read(package, "a.js", "--offset", 99)["content"] == ""
    assert read(package, "inner.zip/deep/x.js")["content"] == "nested"
    notes = write(tmp_path / "docs/notes.gz", gzip.compress(b"changelog"))
    assert read(notes.parent, "notes.gz")["encoding"] == "hex"
    page = read(notes.parent, "notes.gz", "--decompress")
    assert (page["content"], page["sha256"]) == ("changelog", sha256(notes.read_bytes()))


def test_reading_stays_inside_the_target(rea, tmp_path):
    secret = write(tmp_path / "outside/secret", b"secret")
    folder = write_tree(tmp_path / "folder", {"sub/file": b"x"})
    os.symlink(secret, folder / "link")
    os.symlink(secret.parent, folder / "door")
    for path, why in (
        ("link", "never followed"),
        ("door/secret", "never followed"),
        ("../outside/secret", "no such entry"),
        (secret, "no such entry"),
        ("sub", "folder"),
    ):
        assert why in rea.error("read-artifact", folder, path)["message"]


def test_a_client_reads_content_only_where_it_may(rea, package, tmp_path):
    with rea.mcp(cwd=write(tmp_path / "project/readme", b"").parent) as mcp:
        assert (
            mcp.error("read_artifact", target=package, logical_path="a.js")["code"] == "permission_required"
        )


def test_content_stays_text_on_a_terminal(rea, tmp_path):
    target = write(
        tmp_path / "a.zip", simple_zip({"\x1b[2Jname": b"a\tb\r\n\x1b]0;title\x07\rc", "raw": b"\0\x1bAB"})
    )
    assert rea.run("read-artifact", target, "\x1b[2Jname", "--format", "text").stdout.startswith(
        "a\tb\n\\x1b]0;title\\x07\\"
    )
    assert (
        rea.run("read-artifact", target, "raw", "--format", "text").stdout.split()
        == "00000000 00 1b 41 42 ..AB".split()
    )
    shown = rea.run("extract-artifact", target, "out", "--glob", "*", "--format", "text").stdout
    assert "\\x1b[2Jname" in shown and "\x1b" not in shown and "2 files" in shown


@pytest.mark.parametrize(
    "pack",
    [
        write_tree,
        lambda path, files: write(path, simple_zip(files)),
        lambda path, files: write(path, gzip.compress(simple_tar(files))),
    ],
    ids=["folder", "zip", "tgz"],
)
def test_extraction_by_glob_and_by_id(rea, tmp_path, pack):
    target = pack(tmp_path / "target", FILES)
    rea.ok("extract-artifact", target, "all", "--glob", "**")
    assert on_disk(tmp_path / "all") == FILES
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "all").rglob("*")}
    assert modes == {0o600, 0o700} and stat.S_IMODE((tmp_path / "all").stat().st_mode) == 0o700

    nested = Listing(rea, target, "--expand-depth", 1).entries["inner.zip/deep/x.js"]["occurrence_id"]
    result = rea.ok("extract-artifact", target, "some", nested, "--glob", "lib/*.js", "--expand-depth", 1)[
        "normalized_result"
    ]
    expected = {"inner.zip/deep/x.js": b"nested", "lib/b.js": b"second"}
    assert on_disk(tmp_path / "some") == expected
    assert [(file["relative_path"], file["sha256"]) for file in result["artifacts"]["items"]] == [
        (path, sha256(data)) for path, data in expected.items()
    ]


def test_a_glob_takes_members_in_place_of_their_archive(rea, package, tmp_path):
    rea.ok("extract-artifact", package, "out", "--glob", "*.{zip,js}", "--expand-depth", 1)
    assert set(on_disk(tmp_path / "out")) == {"a.js", "lib/b.js", "inner.zip/deep/x.js"}


def test_hard_links_become_files_and_symbolic_links_are_not_made(rea, tmp_path):
    target = write(
        tmp_path / "a.tar",
        tar_of(
            tar_entry("file", b"data", mode=0o4755),
            tar_entry("hard", type=tarfile.LNKTYPE, linkname="file"),
            tar_entry("soft", type=tarfile.SYMTYPE, linkname="file"),
        ),
    )
    rea.ok("extract-artifact", target, "out", "--glob", "*")
    assert on_disk(tmp_path / "out") == {"file": b"data", "hard": b"data"}
    assert (tmp_path / "out/file").stat().st_mode & 0o7777 == 0o600


def test_a_glob_says_what_it_could_not_take(rea, tmp_path):
    write(tmp_path / "a.zip", zip_of(ZipEntry(b"plain", b"1"), ZipEntry(b"secret", bytes(20), flags=1)))
    shown = rea.run("extract-artifact", "a.zip", "all", "--glob", "**", "--format", "text").stdout
    assert os.listdir(tmp_path / "all") == ["plain"] and '"secret" matched but cannot be read' in shown
    assert len(rea.ok("extract-artifact", "a.zip", "one", "--glob", "p*")["limitations"]) == 1
    write(tmp_path / "a.tar", simple_tar({"first": b"1"}) + simple_tar({"unlisted": b"2"}))
    assert "[after archive]" in str(rea.ok("extract-artifact", "a.tar", "tar", "--glob", "**")["limitations"])


def test_a_name_too_long_for_the_disk_leaves_nothing(rea, tmp_path):
    write(tmp_path / "a.zip", simple_zip({"a": b"1", "d/" + "n" * 300: b"2"}))
    error = rea.error("extract-artifact", "a.zip", "out", "--glob", "**")
    assert "Leave it out" in error["remediation"]["action"] and not (tmp_path / "out").exists()


def test_refused_extractions_touch_nothing(rea, mcp, tmp_path):
    target = write(
        tmp_path / "a.zip", zip_of(ZipEntry(b"file", b"x"), ZipEntry(b"link", b"file", mode=0o120777))
    )
    ids = {path: entry["occurrence_id"] for path, entry in Listing(rea, target).entries.items()}
    kept = write(tmp_path / "existing/kept", b"mine")
    os.symlink(tmp_path / "elsewhere", tmp_path / "dangling")
    before = sorted(tmp_path.rglob("*"))

    def refused(**changes):
        arguments = {
            "target": target,
            "approved": True,
            "output_root": tmp_path / "out",
            "occurrence_ids": [ids["file"]],
        }
        error = mcp.error(
            "extract_artifact",
            **{key: value for key, value in (arguments | changes).items() if value is not None},
        )
        return error.get("details", {}).get("reason", error["code"])

    assert (
        refused(approved=False) == refused(approved=None) == refused(occurrence_ids=None) == "invalid_request"
    )
    assert refused(output_root=kept.parent) == refused(output_root="relative") == "path"
    assert refused(occurrence_ids=[ids["file"]] * 2) == "path"
    assert refused(occurrence_ids=["occ_" + "0" * 64]) == refused(path_globs=["*.none"]) == "unavailable"
    assert refused(occurrence_ids=[ids["link"]]) == "format"
    assert refused(output_root=tmp_path / "dangling") and refused(output_root=tmp_path / "missing/out")
    assert sorted(tmp_path.rglob("*")) == before and kept.read_bytes() == b"mine"
    denied = rea.error(
        "extract-artifact", target, "out", ids["file"], REA_ARTIFACT_EXTRACT_ROOTS_JSON=[kept.parent]
    )
    assert denied["code"] == "permission_required"


def test_a_failed_write_removes_what_was_made(rea, package, tmp_path):
    done = subprocess.run(
        [rea.executable, "extract-artifact", package, tmp_path / "out", "--glob", "**"],
        env=rea.environment(),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert done.returncode == 1 and 'Could not write \\"lib/data.bin\\": File too large' in done.stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("number, intruder", [(signal.SIGINT, False), (signal.SIGINT, True),
                                              (signal.SIGHUP, False)])
def test_cancellation_removes_what_was_made_and_nothing_else(rea, tmp_path, number, intruder):
    target = write(tmp_path / "a.tar", simple_tar({f"files/{index}": b"x" for index in range(3000)}))
    out = tmp_path / "out"

    def is_held_while_writing():
        # Stopped, the broker can be looked at and signalled without a race against its end.
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if (out / "files/0").exists():
            return True
        process.send_signal(signal.SIGCONT)
        return False

    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    process = rea.start("extract-artifact", target, out, "--glob", "**")
    signal.signal(signal.SIGHUP, inherited)
    wait_until(is_held_while_writing)
    if (out / "files/2999").exists():
        pytest.skip("the extraction ended between two looks")
    if intruder:
        write(out / "files/not-ours", b"keep")
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    output = process.communicate(timeout=PATIENCE)[0]
    if intruder:
        assert b"cleanup_incomplete" in output and on_disk(out) == {"files/not-ours": b"keep"}
    else:
        assert process.returncode == 128 + number and not out.exists()
