"""rea grep and search_artifact."""
import gzip
import json
import lzma
import random
import re
import tarfile

import pytest
from native_programs import link_pe
from packages import (
    ARM64,
    X86_64,
    ZipEntry,
    asar_of,
    mach_o,
    simple_tar,
    simple_zip,
    tar_entry,
    tar_of,
    universal_of,
    write,
    write_tree,
    zip_of,
)

BLOCK = 512 << 10


def grep(rea, *arguments, **settings):
    return rea.ok("grep", *arguments, **settings)["normalized_result"]


def places(result, *keys):
    return [tuple(item.get(key) for key in keys) for item in result["matches"]["items"]]


def unread(result):
    return {item["path"]: item["reason"] for item in result["unread"]["items"]}


def test_every_member_is_searched_once_through_nesting_and_compression(rea, tmp_path):
    inner = gzip.compress(simple_tar({"deep.asar": asar_of({"main.js": b"\n\n  needle();"})}))
    files = {
        "a.txt": b"one needle, two needle\r\nnone\nneedle",
        "inner.tgz": inner,
        "notes.xz": lzma.compress(b"needle"),
        "stored.zip": simple_zip({"x": b"needle"}, method=0),
        "tool": b"\x7fELF\0\xff\x01a needle b\0\x02",
    }
    expected = [
        ("a.txt", 1, 4, "one ", ", two needle"),
        ("a.txt", 1, 16, "one needle, two ", ""),
        ("a.txt", 3, 29, "", ""),
        ("inner.tgz/deep.asar/main.js", 3, 4, "", "();"),
        ("notes.xz/notes", 1, 0, "", ""),
        ("stored.zip/x", 1, 0, "", ""),
        ("tool", 1, 9, "a ", " b"),
    ]
    for target in write(tmp_path / "p.zip", simple_zip(files)), write_tree(tmp_path / "tree", files):
        result = grep(rea, target, "needle")
        assert places(result, "path", "line", "offset", "before", "after") == expected
        assert result["complete"] and result["totals"]["matches"] == 7
        assert result["totals"]["files_matched"] == result["totals"]["files_searched"] == 5
        for path, offset in places(result, "path", "offset"):
            shown = rea.ok("read-artifact", target, path, "--offset", offset, "--length", 6)
            assert shown["normalized_result"]["content"] == "needle"


def test_the_subject_is_that_of_the_inventory(rea, tmp_path):
    files = {"a": b"x", "in.zip": simple_zip({"b": b"x"})}
    for target in write(tmp_path / "p.zip", simple_zip(files)), write_tree(tmp_path / "tree", files):
        assert rea.ok("grep", target, "x")["subject"] == rea.ok("inventory-artifact", target)["subject"]


def test_a_universal_binary_is_searched_whole(rea, tmp_path):
    program = universal_of(mach_o(X86_64, b"needle"), mach_o(ARM64, b"needle"))
    offsets = [found.start() for found in re.finditer(b"needle", program)]
    assert len(offsets) == 2
    assert places(grep(rea, write(tmp_path / "p", program), "needle"), "path", "offset") == [
        (".", offset) for offset in offsets]
    assert places(grep(rea, write(tmp_path / "p.zip", simple_zip({"p": program})), "needle"), "offset") == [
        (offset,) for offset in offsets]


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be"])
@pytest.mark.parametrize("pattern, flags, found", [
    ("Größe", [], "Größe"), ("GRÖßE", ["-i"], "Größe"), ("^Gr.+e", ["-E"], "Größe"), ("G", [], "G"),
    ("密码", [], "密码"), (r"密\p{Han}", ["-E"], "密码")])
def test_utf16_is_found_in_marked_files_and_among_other_bytes(rea, tmp_path, encoding, pattern, flags, found):
    marked = "\ufeff上\r\nGröße 密码\r\n".encode(encoding)
    program = b"\x7fXYZ\xff\xff\0\0" + "Größe 密码".encode(encoding) + b"\0\0\xff"
    package = write(tmp_path / "p.zip", simple_zip({"marked": marked, "program": program}))
    wide = found.encode(encoding)
    length = len(wide) if len(wide) != len(found.encode()) else None
    result = grep(rea, package, pattern, *flags)
    assert places(result, "path", "line", "offset", "length", "encoding", "match") == [
        (path, line, data.index(wide), length, encoding, found)
        for path, line, data in (("marked", 2, marked), ("program", 1, program))]


def test_utf16_at_an_odd_offset_and_bytes_behind_a_false_mark(rea, tmp_path):
    odd = write(tmp_path / "odd", b"\xff" + "needle".encode("utf-16le") + b"\xff")
    assert places(grep(rea, odd, "needle"), "offset", "encoding") == [(1, "utf-16le")]
    batch = write(tmp_path / "run.bat", b"\xff\xfe&cls\r\nneedle\r\n")
    assert places(grep(rea, batch, "needle"), "line", "offset", "encoding") == [(2, 8, None)]
    # These two bytes are that character in UTF-16.
    assert grep(rea, write(tmp_path / "plain", b"sort -N -N\n"), "中")["totals"]["matches"] == 0


@pytest.mark.parametrize("pattern, data, found", [
    ("^a$", b"\xef\xbb\xbfa\nab\na", ["a", "a"]),
    (r"\Aa", b"a\na", ["a"]),
    (r"a[^\n]b|a\sb", b"a\nb a b", ["a b"]),
    ("k=.+;", b"k=\xff\0;", ["k=\\xff\0;"]),
    (r"\xca\xfe", b"..\xca\xfe", ["\\xca\\xfe"]),
    (r"\bin\b", b"bin in", ["in"]),
    ("caf.", "café".encode(), ["café"]),
])
def test_expressions(rea, tmp_path, pattern, data, found):
    result = grep(rea, write(tmp_path / "f", data), pattern, "-E")
    assert [match for match, in places(result, "match")] == found


@pytest.mark.parametrize("arguments, cause", [
    (["(", "-E"], "not valid"), ([r"(a)\1", "-E"], "not valid"), (["a*", "-E"], "empty text"),
    (["a\nb"], "line break"), ([r"a\nb", "-E"], "line break"), (["a", "-g", "{a,b}" * 9], "alternatives")])
def test_a_bad_pattern_is_refused_with_its_cause(rea, tmp_path, arguments, cause):
    done = rea.run("grep", write(tmp_path / "f", b"a"), *arguments)
    assert done.returncode == 1 and "invalid_request" in done.stdout and cause in done.stdout


@pytest.mark.parametrize("encoding, mark", [("utf-8", ""), ("utf-16le", "\ufeff"), ("utf-16be", "")])
@pytest.mark.parametrize("pattern, flags", [("abcab", []), ("abc[ab]+", ["-E"]), ("^abc.b", ["-E"])])
def test_matches_do_not_depend_on_where_buffers_end(rea, tmp_path, encoding, mark, pattern, flags):
    pieces = random.Random(1).choices(["abcab", "abc", "ab", "\n", " "], [8, 4, 4, 1, 1], k=BLOCK * 3 // 4)
    text = "".join(pieces)
    width = len("a".encode(encoding))
    expected = [(len(mark) + found.start()) * width for found in re.finditer(pattern, text, re.MULTILINE)]
    package = write(tmp_path / "p.tar", simple_tar({"f": (mark + text).encode(encoding)}))
    first = next(index for index, offset in enumerate(expected) if offset > BLOCK - (16 << 10)) - 50
    for start in first, len(expected) - 100:
        result = grep(rea, package, pattern, *flags, "--offset", start)
        assert result["totals"]["matches"] == len(expected)
        assert places(result, "offset", "line") == [
            (offset, text.count("\n", 0, offset // width - len(mark)) + 1)
            for offset in expected[start:start + 100]]


def test_a_match_in_a_huge_line_is_small_and_a_long_match_is_found(rea, tmp_path):
    file = write(tmp_path / "f", b"x" * 1_000_000 + b"begin" + b"y" * 2_000_000 + b"end")
    [match] = grep(rea, file, "begin")["matches"]["items"]
    assert match["offset"] == 1_000_000 and len(json.dumps(match)) < 200
    result = grep(rea, file, "begin.*end", "-E")
    assert places(result, "length") == [(2_000_008,)] and result["complete"]


def test_a_line_too_long_to_hold_is_named_only_where_it_matters(rea, tmp_path):
    file = write(tmp_path / "f.gz", gzip.compress(b"begin" + b"y" * (10 << 20) + b"end", 1))
    assert grep(rea, file, "yend")["complete"]
    result = grep(rea, file, "begin.*end|yen+d", "-E")
    assert places(result, "match") == [("yend",)] and "line of over 8" in unread(result)["f"]


def test_pages_fit_and_continue_to_the_exact_total(mcp, tmp_path):
    files = {f"{'d' * 200}/{index}.js": b"\\\"needle\"" * 20 + b"%d" % (index % 5) for index in range(12)}
    package, seen, offset = write(tmp_path / "p.zip", simple_zip(files)), [], 0
    while offset is not None:
        answer = mcp.call("search_artifact", {"target": package, "pattern": "needle", "offset": offset})
        assert len(json.dumps(answer["structuredContent"], separators=",:")) <= 24_000
        result = answer["structuredContent"]["normalized_result"]
        assert result["matches"]["total"] == 240
        seen += places(result, "path", "offset")
        offset = result["matches"]["next_offset"]
    assert seen == [(path, 2 + 9 * index) for path in files for index in range(20)]
    whole = mcp.ok("search_artifact", target=package, pattern="needle", limit=1000)["normalized_result"]
    assert places(whole, "path", "offset") == seen
    listed = mcp.ok("search_artifact", target=package, pattern="needle", per_file=True)["normalized_result"]
    assert places(listed, "path", "count") == [(path, 20) for path in files]


def test_a_glob_selects_files_their_links_and_the_members_of_archives(rea, tmp_path):
    package = write(tmp_path / "p.tar", tar_of(
        tar_entry("a.txt", b"needle"), tar_entry("b.js", type=tarfile.LNKTYPE, linkname="a.txt"),
        tar_entry("lib/c.jar", simple_zip({"d.js": b"a needle", "e": b"the needle"})),
        tar_entry("s.js", type=tarfile.SYMTYPE, linkname="a.txt")))
    for glob, paths in {"*.js": ["b.js", "lib/c.jar/d.js"], "*.jar": ["lib/c.jar/d.js", "lib/c.jar/e"],
                        "*.none": []}.items():
        assert [path for path, in places(grep(rea, package, "needle", "--glob", glob), "path")] == paths


def test_what_was_not_read_is_named(rea, tmp_path):
    deep = b"needle" * 9
    for _ in range(10):
        deep = simple_zip({"z": deep})
    package = write(tmp_path / "p.zip", zip_of(
        ZipEntry(b"a/damaged", b"needle", 8, packed=b"\xff\xff"), ZipEntry(b"a/locked", b"x" * 20, flags=1),
        ZipEntry(b"a/cut.tgz", gzip.compress(simple_tar({"f": b"needle" * 9}))[:-20]),
        ZipEntry(b"a/old.rar", b"Rar!\x1a\x07\0"), ZipEntry(b"a/packed", b"\x7fELF UPX!"),
        ZipEntry(b"a/app", b"#!/usr/bin/python3\n" + simple_zip({"__main__.py": b"needle" * 9})),
        ZipEntry(b"a/z", deep), ZipEntry(b"b/sound", b"\nfound")))
    result = grep(rea, package, "found")
    assert places(result, "path") == [("b/sound",)] and not result["complete"]
    assert set(unread(result)) == {
        "a/damaged", "a/locked", "a/cut.tgz", "a/old.rar", "a/packed", "a/app", "a" + "/z" * 9}
    assert grep(rea, package, "found", "-g", "b/**")["complete"]
    assert "a/cut.tgz" in unread(grep(rea, package, "found", "-g", "*.js"))
    shown = rea.run("grep", package, "absent", "--format", "text").stdout
    assert "unread a/locked" in shown and "7 unread members may hold more" in shown


@pytest.mark.parametrize("payload, name", [(b"zlb\x1a", "Inno Setup"), (b"Rar!\x1a\x07\0", "RAR")])
def test_an_installer_that_does_not_open_is_named_inside_an_archive(rea, tmp_path, payload, name):
    stub = link_pe(tmp_path / "stub.dll", "x86_64").read_bytes()
    files = {"plain.exe": stub + bytes(99), "setup.exe": stub + payload + random.Random(1).randbytes(300_000)}
    [(path, reason)] = unread(grep(rea, write(tmp_path / "p.zip", simple_zip(files)), "needle")).items()
    assert path == "setup.exe" and name in reason


def test_many_unread_members_are_paged(mcp, tmp_path):
    names = [f"locked-{index}" for index in range(150)]
    locked = (ZipEntry(name.encode(), b"x" * 20, flags=1) for name in names)
    package = write(tmp_path / "p.zip", zip_of(*locked))
    seen, offset = [], 0
    while offset is not None:
        record = mcp.ok("search_artifact", target=package, pattern="x", unread_offset=offset)
        result = record["normalized_result"]
        seen += unread(result)
        offset = result["unread"]["next_offset"]
    assert seen == names


def test_a_contradiction_stops_the_search_unless_it_is_approved(rea, tmp_path):
    package = write(tmp_path / "app.asar", asar_of({"a": b"needle"}).replace(b"needle", b"noodle"))
    assert "artifact_integrity_mismatch" in rea.run("grep", package, "noodle").stdout
    result = grep(rea, package, "noodle", "--integrity-policy", "record-and-continue",
                  "--integrity-continue-approved", REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED="true")
    assert places(result, "path") == [("a",)] and "SHA-256" in unread(result)["a"]


def test_matched_text_stays_text(rea, tmp_path):
    package = write(tmp_path / "p.zip", simple_zip({"a\x1b[2J": "x\x1b[31m\u202ey".encode()}))
    assert rea.run("grep", package, "x.*y", "-E", "--format", "text").stdout.splitlines() == [
        "a\\x1b[2J:1 @0  x\\x1b[31m\\u{202e}y", "1 match in 1 of 1 file searched (10 B)"]


def test_a_file_is_read_by_the_unique_end_of_its_path(rea, tmp_path):
    package = write(tmp_path / "p.zip", simple_zip({
        "pkg/a/index.js": b"1", "pkg/b/index.js": b"2", "pkg/in.zip": simple_zip({"x/main.js": b"3"}),
        "top": b"4", "pkg/top": b"5"}))
    for typed, path in ("a/index.js", "pkg/a/index.js"), ("main.js", "pkg/in.zip/x/main.js"), ("top", "top"):
        assert rea.ok("read-artifact", package, typed)["normalized_result"]["logical_path"] == path
    assert "2 paths end in" in rea.run("read-artifact", package, "index.js").stdout
    assert "no such entry" in rea.run("read-artifact", package, "ain.js").stdout
