"""`rea diff` on what an archive says of its members: owners, ACLs, two meanings, and members that are bad."""
import errno
import gzip
import os
import re
import stat
import struct
import subprocess
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pytest
from diff_inputs import compile_program
from harness import Rea
from packages import (Listing, ZipEntry, cpio_of, deb_of, deflate, rpm_of, simple_tar, simple_zip, tar_entry,
                      tar_of, write, write_tree, zip_of)

Findings = set[tuple[str, str]]
Diff = Callable[..., Findings]
ACL = "user::rw-,user:nobody:rwx,group::r--,mask::rwx,other::r--"
APP = simple_zip({"docs/a.txt": b"x = 1\n"}, method=0)


def findings(rea: Rea, old: Path, new: Path, *flags: object) -> Findings:
    result = rea.ok("diff", old, new, *flags)["evidence"]["normalized_result"]
    return {(finding["kind"], finding["path"]) for finding in result["findings"]}


@pytest.fixture
def diff(rea: Rea, tmp_path: Path) -> Diff:
    return lambda old, new, *flags: findings(rea, write(tmp_path / "old", old), write(tmp_path / "new", new),
                                             *flags)


def one_file(**fields: object) -> bytes:
    return tar_of(tar_entry("bin/tool", b"x", **fields))


def in_deb(payload: bytes, **fields: object) -> bytes:
    return deb_of({"control.tar": tar_of(tar_entry("control", b"Package: demo\n", **fields)),
                   "data.tar": payload})


def test_a_program_before_a_zip_is_compared_as_a_program(diff: Diff, tmp_path: Path) -> None:
    old, new = (compile_program(tmp_path / call,
                                f'int {call}(); int main() {{ return {call}("a"); }}').read_bytes() + APP
                for call in ("puts", "system"))
    assert diff(old, new) == {("new_capability", "[before archive]")}


@pytest.mark.parametrize("mode, before, after, kind", [
    (0o4755, {"uid": 65534}, {"uid": 0}, "setuid"),
    (0o4755, {"uid": 7, "uname": "app"}, {"uid": 7, "uname": "root"}, "setuid"),
    (0o2755, {"gid": 60}, {"gid": 0}, "setgid"),
    (0o2755, {"gid": 60, "gname": "games"}, {"gid": 42, "gname": "shadow"}, "privileged_program"),
    (0o4755, {"uid": 0}, {"uid": 7}, "owner"),
    (0o4755, {"gid": 1}, {"gid": 2}, None),
    (0o755, {"uid": 1000, "uname": "one", "mtime": 1}, {"uid": 0, "uname": "root", "mtime": 2}, None),
])
def test_owners_matter_through_a_set_id_bit(diff: Diff, mode: int, before: dict, after: dict,
                                            kind: str | None) -> None:
    assert diff(one_file(mode=mode, **before), one_file(mode=mode, **after)) == ({(kind, "bin/tool")} if kind
                                                                                 else set())


def test_owners_matter_where_they_are_installed(diff: Diff) -> None:
    owned = {"uid": 33, "uname": "www-data"}
    assert diff(in_deb(one_file()), in_deb(one_file(**owned))) == {("owner", "bin/tool")}
    assert diff(in_deb(one_file()), in_deb(one_file(), **owned)) == set()
    assert diff(tar_of(tar_entry("etc/passwd")),
                tar_of(tar_entry("etc/passwd", **owned))) == {("owner", "etc/passwd")}
    assert diff(in_deb(tar_of()), in_deb(one_file(**owned))) >= {("owner", "bin/tool")}


def test_the_owner_of_a_set_id_file_in_a_zip(diff: Diff) -> None:
    old, new = (zip_of(ZipEntry(b"tool", b"x", mode=0o104755,
                                extra=struct.pack("<HHBBIBI", 0x7875, 11, 1, 4, owner, 4, 9)))
                for owner in (1000, 0))
    assert diff(old, new) == {("setuid", "tool")}


def test_an_rpm_installs_by_its_header(diff: Diff) -> None:
    def package(mode: int = 0o100644, owner: str = "root") -> bytes:
        tags = {1030: [mode], 1039: [owner], 1116: [0], 1117: ["tool"], 1118: ["/bin/"]}
        return rpm_of(tags, cpio_of(("./bin/tool", b"x", 1, 1)))

    assert diff(package(), package(mode=0o104755)) == {("setuid", "bin/tool")}
    assert diff(package(), package(owner="apache")) == {("owner", "bin/tool")}
    assert diff(package(), package(mode=0o60644)) == {("ambiguous_archive", "bin/tool")}


def test_rpm_scriptlets_triggers_and_dependencies(rea: Rea, diff: Diff, tmp_path: Path) -> None:
    tags = {1000: ["demo"], 1006: [1], 1007: ["builder"], 1023: ["true"], 1085: ["/bin/sh"],
            1086: ["/usr/bin/tool", "--setup"],
            1065: ["echo a"], 1092: ["/bin/sh"], 1066: ["glibc"], 1067: ["2.3"], 1068: [1 << 16 | 12],
            1069: [0],
            5066: ["cat"], 5067: ["<lua>"], 5069: ["/usr/lib"], 5072: [1 << 17], 5070: [0],
            1049: ["bash", "zlib"], 1048: [0, 8], 1050: ["", "1.2"], 1090: ["sudo"], 1047: ["demo"],
            1081: ["A Packager"], 1082: ["- First."], 1098: ["/opt"], 4242: [7]}
    package = write(tmp_path / "package", rpm_of(tags, cpio_of()))
    texts = {path: rea.ok("read-artifact", package, path)["normalized_result"]["content"]
             for path in Listing(rea, package).files if path != "RPM/metadata"}
    assert texts == {
        "RPM/prein": "true", "RPM/postin.interpreter": "/usr/bin/tool\n--setup\n",
        "RPM/triggers": "echo a", "RPM/triggers.conditions": "in glibc >= 2.3: script 0 of 6 bytes\n",
        "RPM/filetriggers": "cat", "RPM/filetriggers.interpreter": "<lua>\n",
        "RPM/filetriggers.conditions": "un /usr/lib: script 0 of 3 bytes\n",
        "RPM/requires": "bash\nzlib = 1.2\n", "RPM/provides": "demo\n", "RPM/obsoletes": "sudo\n",
        "RPM/changelog": "* A Packager\n- First.\n\n", "RPM/header": "Prefixes: /opt\nTag 4242: 7\n"}
    old = package.read_bytes()
    assert diff(old, rpm_of(tags | {1006: [2], 1007: ["another"]}, cpio_of())) == set()
    assert ("install_script", "RPM/postin.interpreter") in diff(old,
                                                                rpm_of(tags | {1086: ["/bin/x"]}, cpio_of()))
    assert diff(old,
                rpm_of(tags | {1066: ["bash"]}, cpio_of())) == {("install_script", "RPM/triggers.conditions")}


@pytest.mark.parametrize("fields, kind", [
    ({"pax_headers": {"SCHILY.acl.access": ACL}}, "access_list"),
    ({"pax_headers": {"SCHILY.acl.ace": "everyone@:rw::allow"}}, "access_list"),
    ({"pax_headers": {"SCHILY.xattr.security.selinux": "system_u:object_r:shadow_t"}}, "access_list"),
    ({"pax_headers": {"SCHILY.xattr.user.note": "text"}}, "mode"),
    ({"pax_headers": {f"SCHILY.xattr.user.{number}": "x" * 999 for number in range(40)}}, "mode"),
    ({"pax_headers": {"SCHILY.acl.access": "user::rw-,group::r--,other::r--"}}, None),
    ({"pax_headers": {"SCHILY.xattr.com.apple.provenance": "12345678901"}}, None),
])
def test_acls_and_extended_attributes(diff: Diff, fields: dict, kind: str | None) -> None:
    assert diff(one_file(), one_file(**fields)) == ({(kind, "bin/tool")} if kind else set())
    assert diff(one_file(**fields), one_file(mtime=9, **fields)) == set()


def with_top(*others: tuple, **fields: object) -> bytes:
    return tar_of(tar_entry("./", type=tarfile.DIRTYPE, **{"mode": 0o755} | fields), *others or [A])


@pytest.mark.parametrize("before, after, kind", [
    ({"mode": 0o700}, {}, None),
    ({}, {"mode": 0o777}, "world_writable"),
    ({"mode": 0o1777}, {"mode": 0o777}, "world_writable"),
    ({"mode": 0o777}, {"mode": 0o777, "mtime": 9}, None),
    ({"mode": 0o777}, {}, "mode"),
    ({}, {"mode": 0o1777}, "mode"),
    ({}, {"pax_headers": {"SCHILY.acl.access": ACL}}, "access_list"),
])
def test_the_top_folder_of_a_tar(diff: Diff, before: dict, after: dict, kind: str | None) -> None:
    assert diff(with_top(**before), with_top(**after)) == ({(kind, "[root folder]")} if kind else set())


def test_an_open_top_folder_is_found_wherever_the_tar_is(rea: Rea, diff: Diff, tmp_path: Path) -> None:
    usual, shared = with_top(), with_top(mode=0o777)
    assert diff(simple_zip({"a.tar": usual}), simple_zip({"a.tar": shared})) == {
        ("world_writable", "a.tar/[root folder]")}
    assert diff(with_top(tar_entry("./app-1.0/a")), with_top(tar_entry("./app-1.1/a"), mode=0o777)) == {
        ("world_writable", "[root folder]")}
    review = rea.ok("review", write(tmp_path / "shared.tar", shared))["evidence"]["normalized_result"]
    assert [finding["kind"] for finding in review["findings"]] == ["world_writable"]


def test_devices(diff: Diff) -> None:
    null, disk = (tar_of(tar_entry("dev/null", type=tarfile.CHRTYPE, devmajor=1, devminor=minor))
                  for minor in (3, 1))
    assert diff(null, null) == set()
    assert diff(null, disk) == {("access_list", "dev/null")}


def test_compare_artifacts_sees_owners_and_acls(rea: Rea, tmp_path: Path) -> None:
    mcp = rea.mcp()
    manifests = []
    for name, fields in {"plain": {}, "owned": {"uid": 33},
                         "shared": {"pax_headers": {"SCHILY.acl.access": ACL}}}.items():
        record = mcp.ok("inventory_artifact", target=write(tmp_path / name, in_deb(one_file(**fields))))
        manifests.append(record["normalized_result"]["manifest"]["manifest_id"])
    for other in manifests[1:]:
        changes = mcp.ok("compare_artifacts", left=manifests[0], right=other)["normalized_result"]["changes"]
        assert [item["dimensions"]
                for item in changes["items"] if item["logical_path"] == "bin/tool"] == [["metadata"]]


def test_an_acl_in_a_folder(rea: Rea, tmp_path: Path) -> None:
    old, new = (write_tree(tmp_path / name, {"a": b"x"}) for name in ("old", "new"))
    for folder, user in ((old, 33), (new, 34)):
        rules = (1, 6, -1), (2, 6, user), (4, 4, -1), (16, 6, -1), (32, 4, -1)
        value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *rule) for rule in rules)
        try:
            os.setxattr(folder / "a", "system.posix_acl_access", value)
        except OSError as error:
            assert error.errno == errno.EOPNOTSUPP
            pytest.skip("the file system has no ACLs")
    assert findings(rea, old, new) == {("access_list", "a")}
    assert "user:34:rw-" in Listing(rea, new).entries["a"]["attributes"][0]


def test_owners_and_special_files_in_a_folder(rea: Rea, tmp_path: Path) -> None:
    old, new = (write_tree(tmp_path / name, {"tool": b"x"}) for name in ("old", "new"))
    for folder in (old, new):
        (folder / "tool").chmod(0o4755)
    assert Listing(rea, new).entries["tool"]["owner"] == (str(os.geteuid()) if os.geteuid() else "root")
    os.mknod(new / "pipe", stat.S_IFIFO | 0o600)
    assert {path for _, path in findings(rea, old, new)} == {"pipe"}


def unicode_path(stored: bytes, name: str) -> bytes:
    return struct.pack("<HHBI", 0x7075, 5 + len(name.encode()), 1, zlib.crc32(stored)) + name.encode()


LINK = {"type": tarfile.LNKTYPE, "linkname": "a"}
A = tar_entry("a", b"1")
LARGE = bytes(range(256)) * 2000


@pytest.mark.parametrize("old, new, path", [
    (APP, APP.replace(b"docs/a.txt", b"bin/run.sh", 1), "docs/a.txt"),
    (APP, APP[:8] + b"\x08" + APP[9:], "docs/a.txt"),
    (APP, APP[:18] + struct.pack("<II", 1, 1) + APP[26:], "docs/a.txt"),
    (APP, zip_of(ZipEntry(b"start.pth", b"x = 1\n", extra=unicode_path(b"start.pth", "docs/a.txt"))),
     "docs/a.txt"),
    (APP, zip_of(ZipEntry(b"docs/a.txt", b"x = 1\n"), before_directory=simple_zip({"b": b"2"})[:40]),
     "[between members]"),
    (APP, zip_of(ZipEntry(b"docs/a.txt", b"x = 1\n", 8, deflate(b"x = 1\n") + b"more")), "docs/a.txt"),
    (APP, zip_of(ZipEntry(b"docs/a.txt", b"x = 1\n", 9, deflate(b"x = 1\n") + b"more")), "docs/a.txt"),
    (simple_zip({"a": LARGE}), zip_of(ZipEntry(b"a", LARGE, 8, deflate(LARGE) + b"x")), "a"),
    (tar_of(A), tar_of(A, tar_entry("a", b"2")), "a [copy 2]"),
    (tar_of(A, tar_entry("a", b"2")), tar_of(A, tar_entry("a", b"2"), A), "a [copy 3]"),
    (tar_of(A), tar_of(A, tar_entry("../b", b"2")), "[unsafe name] ..\\x2fb"),
    (tar_of(A), tar_of(A, tar_entry("a/b", b"2")), "a/b"),
    (tar_of(A), tar_of(A)[:1536] + tar_of(tar_entry("b", b"2")), "[after archive]"),
    (tar_of(A), tar_of(tar_entry("a", b"1", type=b"Z")), "a"),
    (tar_of(A, tar_entry("b", **LINK)), tar_of(A, tar_entry("b", mode=0o4755, **LINK)), "b"),
    (in_deb(tar_of(A)), in_deb(tar_of(A, tar_entry("./DEBIAN/note"))), "DEBIAN/note"),
    (in_deb(tar_of(A)), in_deb(tar_of(A)) + deb_of({"data.tar.gz": b"xx"})[72:], "DEBIAN/data.tar.gz"),
    (simple_zip({"[before archive]": b"#!"}), zip_of(ZipEntry(b"d/"), stub=b"#!"), "[before archive]"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_tools_read_differently(diff: Diff, old: bytes, new: bytes, path: str) -> None:
    assert ("ambiguous_archive", path) in diff(old, new)
    assert diff(new, new) == set()


def test_a_large_deflated_entry_and_a_repeat_of_the_same_bytes_are_plain(diff: Diff) -> None:
    assert diff(simple_zip({"a": LARGE}, method=0), simple_zip({"a": LARGE})) == set()
    assert diff(tar_of(A), tar_of(A, A, tar_entry("a", **LINK))) == set()


BOMB = ZipEntry(b"zeros", bytes(1 << 20), 8)


@pytest.mark.parametrize("pack, path", [
    (lambda entry: zip_of(BOMB, entry), "zeros"),
    (lambda entry: zip_of(ZipEntry(b"in.zip", zip_of(BOMB)), entry), "in.zip/zeros"),
    (lambda entry: zip_of(ZipEntry(b"in.zip", zip_of(ZipEntry(b"zeros", BOMB.data)), 8), entry), "in.zip"),
    (lambda entry: gzip.compress(simple_tar({"zeros": BOMB.data, "run.js": entry.data})), "zeros"),
    (lambda entry: zip_of(ZipEntry(b"in.gz", gzip.compress(simple_tar({"zeros": BOMB.data}))), entry),
     "in.gz/zeros"),
    (lambda entry: zip_of(ZipEntry(b"bad", b"right", packed=b"wrong"), entry), "bad"),
    (lambda entry: zip_of(ZipEntry(b"link", b"right", packed=b"wrong", mode=0o120777), entry), "link"),
    (lambda entry: zip_of(ZipEntry(b"vast", b"x", size=1 << 60), entry, zip64=True), "vast"),
])
def test_one_bad_member_is_a_finding_and_the_rest_is_compared(diff: Diff, pack: Callable, path: str) -> None:
    old, new = (pack(ZipEntry(b"run.js", code)) for code in (b"a()", b"b()"))
    found = diff(old, new, "--max-compression-ratio", 100)
    assert ("code", "run.js") in found and {other for _, other in found} == {"run.js", path}


def test_a_nested_bomb_leaves_the_budget_to_its_siblings(diff: Diff) -> None:
    bomb = zip_of(*(ZipEntry(b"%d" % number, b"x", size=1000) for number in range(200)))
    old, new = (simple_tar({"in.zip": bomb, "run.js": code * 2000}) for code in (b"a();\n", b"b();\n"))
    assert diff(old, new, "--max-total-bytes", 100_000) == {("code", "run.js"), ("unopened", "in.zip")}


def test_unreadable_files_and_folders_are_findings(rea: Rea, tmp_path: Path) -> None:
    old, new = (write_tree(tmp_path / name, {"run.js": name.encode(), "closed/a": b"1", "secret": b"2"})
                for name in ("old", "new"))
    for name in ("closed", "secret"):
        (new / name).chmod(0)
    # Without these, root is refused like anyone else.
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else ["env"]
    product = Rea(powerless[0], rea.cwd, rea.home, rea.settings["REA_CONTROL_FOLDER"])
    result = product.ok(*powerless[1:], rea.executable, "diff", old, new)["evidence"]["normalized_result"]
    (new / "closed").chmod(0o700)
    assert result["status"] == "unknown" and result["totals"]["removed"] == 0
    assert {finding["path"] for finding in result["findings"]} >= {"run.js", "secret", "closed/a"}


def test_a_package_of_the_size_of_a_kernel_is_unpacked_once(rea: Rea, tmp_path: Path) -> None:
    filler = {f"filler/{number}": bytes(10 << 20) for number in range(10)}
    old = write(tmp_path / "old.tar", simple_tar({"last.txt": b"1"}))
    new = write(tmp_path / "new.tar", simple_tar(filler | {"last.txt": b"2"}))
    subprocess.run(["strace", "-ff", "-o", tmp_path / "calls", "-e", "trace=pread64", "-P", new,
                    rea.executable, "diff", old, new, "--path", "last.txt"],
                   env=rea.environment(ASAN_OPTIONS="detect_leaks=0"), capture_output=True, check=True)
    read = sum(int(count) for calls in tmp_path.glob("calls.*")
               for count in re.findall(r"= (\d+)$", calls.read_text(), re.MULTILINE))
    # Once for its own digest, and once for its members.
    assert round(read / new.stat().st_size) == 2
