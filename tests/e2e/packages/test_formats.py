"""Each kind of package gives the right paths and hashes, and each kind of damage an error."""
import bz2
import gzip
import lzma
import os
import random
import shutil
import socket
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest
from packages import (
    ARM64,
    IMAGES,
    X86_64,
    Listing,
    ZipEntry,
    asar_of,
    cpio_of,
    deb_of,
    deflate,
    dmg_of,
    hashes,
    hfs_plus_of,
    mach_o,
    refusal,
    rpm_of,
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

NOISE = random.Random(1).randbytes(40_000)
# The large file spans several chunks, and repeats itself from further back than Deflate can reach.
FILES = {"a.txt": b"alpha\n", "empty": b"", "lib/größe.bin": NOISE * 8, "lib/z.js": b"let z = 1;\n" * 50}


def run(*command, data=None, cwd=None):
    return subprocess.run(
        command, input=data, cwd=cwd, check=True, capture_output=True, env=os.environ | {"LC_ALL": "C.UTF-8"}
    ).stdout


def zstd(data):
    return run("zstd", "-c", data=data)


CODECS = {
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstd,
    "bzip2": bz2.compress,
}
SEVEN_ZIP = shutil.which("7zz") or "7z"


@pytest.fixture
def listed(rea, tmp_path):
    """Lists bytes under a name that says nothing of their format."""
    return lambda data, *flags, name="package", **settings: Listing(
        rea, write(tmp_path / name, data), *flags, **settings
    )


@pytest.fixture
def refused(rea, tmp_path):
    return lambda data, *flags, name="package", **settings: refusal(
        rea, write(tmp_path / name, data), *flags, **settings
    )


@pytest.fixture
def tree(tmp_path):
    return write_tree(tmp_path / "tree", FILES)


def flip(data, position):
    return data[:position] + bytes([data[position] ^ 0x55]) + data[position:][1:]


# ZIP


def test_zip_names_in_every_encoding(listed):
    def unicode_path(of, name):
        return struct.pack("<HHBI", 0x7075, 5 + len(name.encode()), 1, zlib.crc32(of)) + name.encode()

    names = {
        "Grüße░.txt": ZipEntry("Grüße░.txt".encode("cp437")),
        "résumé": ZipEntry("re\u0301sume\u0301".encode()),
        "資料": ZipEntry("資料".encode(), flags=0x800),
        "bin/naïve.exe": ZipEntry("bin\\naïve.exe".encode(), flags=0x800),
        "файл": ZipEntry(b"????", extra=unicode_path(b"????", "файл")),
        "renamed": ZipEntry(b"renamed", extra=unicode_path(b"former", "stale")),
        "dot/slash": ZipEntry(b"./dot//slash"),
        "res/a": ZipEntry(b"res/a"),
        "res/A": ZipEntry(b"res/A"),
    }
    for name, entry in names.items():
        entry.data = name.encode()
    assert listed(zip_of(*names.values())).files == {name: sha256(name.encode()) for name in names}


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"zip64": True},
        {"comment": b"PK\5\6" + b"c" * 65000},
        {"before_directory": b"APK Sig Block 42" * 256},
        {"stub": b"#!/bin/sh\n"},
        {"stub": b"MZ" + bytes(999), "counts_stub": True},
        {"stub": b"Cr24" + bytes(500), "zip64": True, "comment": b"c" * 20000},
    ],
    ids=lambda layout: "+".join(layout),
)
def test_zip_layouts(listed, layout):
    files = FILES | {"inner.zip": simple_zip({"hidden": b"x"})}
    entries = [ZipEntry(path.encode(), data, flags=8, extra=bytes(3)) for path, data in files.items()]
    listing = listed(zip_of(*entries, **layout))
    assert (listing.format, listing.files) == ("zip", hashes(files))


def test_empty_zip(listed):
    listing = listed(zip_of())
    assert (listing.format, listing.entries, listing.limitations) == ("zip", {}, [])


@pytest.mark.parametrize(
    "method, number", [("Deflate", 8), ("Deflate64", 9), ("BZip2", 12), ("LZMA", 14), ("PPMd", 98)]
)
def test_zip_methods_as_7zip_writes_them(rea, tree, tmp_path, method, number):
    files = FILES | {"lib/größe.bin": NOISE.hex().encode()[:40_000] * 8}
    run(SEVEN_ZIP, "a", f"-mm={method}", tmp_path / "a.zip", ".", cwd=write_tree(tree, files))
    assert number in {entry.compress_type for entry in zipfile.ZipFile(tmp_path / "a.zip").infolist()}
    assert Listing(rea, tmp_path / "a.zip").files == hashes(files)


@pytest.mark.parametrize("codec, number", [("zstd", 93), ("xz", 95)])
def test_zip_methods_that_wrap_a_stream(listed, codec, number):
    assert listed(zip_of(ZipEntry(b"a", NOISE, number, CODECS[codec](NOISE)))).files == {"a": sha256(NOISE)}


def test_zip_links_modes_and_unreadable_entries(listed):
    listing = listed(
        zip_of(
            ZipEntry(b"run", b"#!", mode=0o104755),
            ZipEntry(b"link", b"../run", mode=0o120777),
            ZipEntry(b"dir\\"),
            ZipEntry(b"secret", b"????", flags=1),
            ZipEntry(b"old", b"?", method=6),
        )
    )
    entries = listing.entries
    assert listing.files == {"run": sha256(b"#!")}
    assert (entries["run"]["mode"], entries["link"]["link_target"]) == (0o4755, "../run")
    assert entries["dir"]["entry_kind"] == "directory"
    assert entries["secret"]["encrypted"] and "encrypted" in entries["secret"]["limitations"][0]
    assert entries["old"]["hash_status"] == "unavailable" and "method 6" in entries["old"]["limitations"][0]


def test_a_repeated_name_is_listed_once_or_refused(rea, listed, refused):
    assert listed(zip_of(*[ZipEntry(b"d/"), ZipEntry(b"d/a", b"1")] * 2)).files == {"d/a": sha256(b"1")}
    reason, message = refused(zip_of(ZipEntry("é".encode(), b"1"), ZipEntry("e\u0301".encode(), b"2")))
    assert reason == "path" and '"é" occurs twice' in message
    assert "occurs twice" in rea.error("read-artifact", "package", "é")["message"]


def test_a_repeated_name_has_the_mode_that_unpacking_leaves(listed):
    entries = listed(tar_of(tar_entry("sh", b"1", mode=0o644), tar_entry("sh", b"1", mode=0o4755))).entries
    assert (entries["sh"]["mode"], entries["sh"]["executable"]) == (0o4755, True)


def test_two_zips_in_one_file_are_not_taken_for_the_first(listed, refused):
    first, second = {"shown": b"1"}, simple_zip({"unpacked": b"2"})
    assert "a second ZIP follows" in refused(simple_zip(first) + second)[1]
    assert listed(zip_of(ZipEntry(b"shown", b"1"), comment=second)).files == hashes(first)


@pytest.mark.parametrize("name", ["../up", "a/../../up", "/etc/up", "..\\up", "C:/up", "up\0.txt"])
def test_escaping_names_are_refused(refused, name):
    reason, message = refused(simple_zip({name: b"x"}))
    assert reason == "path" and "up" in message


def test_an_entry_beneath_a_link_is_refused(refused):
    link, beneath = tar_entry("lib", type=tarfile.SYMTYPE, linkname="/etc"), tar_entry("lib/x/cron", b"x")
    for entries in ((link, beneath), (beneath, link)):
        reason, message = refused(tar_of(*entries))
        assert reason == "path" and '"lib/x/cron" lies beneath "lib"' in message


def test_a_truncated_zip_is_never_taken_for_the_zip_inside_it(refused):
    inner = simple_zip({"hidden": b"x"})
    for stub in (b"", b"#!/bin/sh\n"):
        whole = zip_of(ZipEntry(b"inner.zip", inner), stub=stub)
        ends = [len(whole) - 1, len(whole) - 30, 50] + ([] if stub else [whole.index(inner) + len(inner)])
        for end in ends:
            reason, message = refused(whole[:end], name="cut.jar")
            assert reason == "io" and "truncated" in message


@pytest.mark.parametrize(
    "entry, cause",
    [
        (ZipEntry(b"bad", b"right", packed=b"wrong"), "CRC-32"),
        (ZipEntry(b"bad", NOISE * 8, 8, deflate(NOISE * 8)[:-999]), "truncated"),
        (ZipEntry(b"bad", b"x", 8, b"\xff\xff"), "corrupt"),
        (ZipEntry(b"bad", b"x", 9, b"\xff\xff"), "corrupt"),
        (ZipEntry(b"bad", bytes(9999), 8, size=10), "more bytes than it declares"),
        (ZipEntry(b"bad", bytes(9 << 20), 8, size=1 << 20), "more bytes than it declares"),
        (ZipEntry(b"bad", b"short", size=10), "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_zip_entry_is_named(refused, entry, cause):
    reason, message = refused(zip_of(ZipEntry(b"good", b"x"), entry))
    assert reason == "io" and '"bad"' in message and cause in message


# Tar and single compressed files


@pytest.mark.parametrize("dialect", ["v7", "ustar", "oldgnu", "gnu", "posix"])
def test_tar_dialects_with_links(rea, tree, tmp_path, dialect):
    files = FILES | {"same": FILES["a.txt"]} | ({} if dialect == "v7" else {"long/" * 25 + "name": b"far"})
    write_tree(tree, {path: data for path, data in files.items() if path != "same"})
    os.link(tree / "a.txt", tree / "same")
    os.symlink("lib/z.js", tree / "link")
    run("tar", f"--format={dialect}", "-cf", tmp_path / "package", "-C", tree, ".")
    listing = Listing(rea, tmp_path / "package")
    assert (listing.format, listing.files) == ("tar", hashes(files))
    assert listing.entries["link"]["link_target"] == "lib/z.js"


@pytest.mark.parametrize(
    "flags",
    [
        ["--format=gnu"],
        *(["--format=posix", f"--sparse-version={version}"] for version in ("0.0", "0.1", "1.0")),
    ],
    ids=str,
)
def test_holes_in_sparse_files_are_zeros(rea, tmp_path, flags):
    for name, islands in {"blank": [], "middle": [300_000], "both": [0, 999_996]}.items():
        with open(write(tmp_path / "tree" / name, b""), "r+b") as file:
            file.truncate(1_000_000)
            for offset in islands:
                os.pwrite(file.fileno(), b"data", offset)
    run(
        "tar",
        "--sparse",
        "--hole-detection=raw",
        *flags,
        "-cf",
        tmp_path / "package",
        "-C",
        tmp_path / "tree",
        ".",
    )
    assert Listing(rea, tmp_path / "package").files == {
        path.name: sha256(path.read_bytes()) for path in (tmp_path / "tree").iterdir()
    }


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_tars_and_files(listed, refused, codec):
    compress, tar = CODECS[codec], simple_tar(FILES)
    in_members = compress(tar[:700]) + compress(tar[700:]) + bytes(8)
    assert listed(in_members).files == hashes(FILES)
    single = listed(compress(NOISE), name="notes.txt.z")
    assert (single.format, single.files) == (codec, {"notes.txt": sha256(NOISE)})
    whole = compress(tar)
    for damaged in (whole[:-1], whole[:len(whole) // 2], flip(whole, len(whole) // 2)):
        assert refused(damaged)[0] == "io"
    assert listed(whole + b"more").hashes_of("slice") == {"[after compressed data]": sha256(b"more")}


def test_gzip_data_that_still_inflates_fails_its_crc(refused):
    stored = gzip.compress(simple_tar(FILES), compresslevel=0)
    assert "CRC" in refused(flip(stored, stored.index(b"alpha")))[1]


def test_a_cut_or_corrupt_tar_is_never_a_shorter_listing(refused):
    tar = tar_of(tar_entry("first", b"1"), tar_entry("second", NOISE), dialect=tarfile.USTAR_FORMAT)
    for damaged, named in (
        (tar[:1024], "first"),
        (tar[:1100], "first"),
        (tar[:9000], "second"),
        (flip(tar, 1030), "first"),
    ):
        reason, message = refused(damaged)
        assert reason == "io" and f'"{named}"' in message


def test_data_after_the_end_of_a_tar_is_reported(listed):
    listing = listed(simple_tar({"a": b"1"}) + simple_tar({"b": b"2"}))
    assert list(listing.files) == ["a"]
    assert "follow the tar's end marker" in listing.entries["[after archive]"]["limitations"][0]


def test_a_tar_cut_inside_its_first_compressed_block_is_no_leaf(rea, tmp_path):
    cut = write(tmp_path / "cut.tar.bz2", bz2.compress(simple_tar(FILES))[:5000])
    for command in (["inventory-artifact", cut], ["read-artifact", cut, "a.txt"], ["diff", cut, cut]):
        assert '"cut.tar.bz2": the data is truncated' in rea.error(*command)["message"]


def test_chains_and_rings_of_hard_links(rea, listed, refused):
    def link(name, target):
        return tar_entry(str(name), type=tarfile.LNKTYPE, linkname=str(target))

    chain = tar_of(tar_entry("0", b"shared"), *(link(number + 1, number) for number in range(10)))
    assert listed(chain).files == {str(number): sha256(b"shared") for number in range(11)}
    assert rea.ok("read-artifact", "package", "10")["normalized_result"]["content"] == "shared"
    assert '"a": it is a hard link to "b"' in refused(tar_of(link("a", "b"), link("b", "a")))[1]


def test_tar_oddities(listed):
    capability = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0).decode()
    entries = listed(
        tar_of(
            tar_entry("caf\udce9"),
            tar_entry("unit\\x2d.slice"),
            tar_entry("null", type=tarfile.CHRTYPE),
            tar_entry("ping", pax_headers={"SCHILY.xattr.security.capability": capability}),
        )
    ).entries
    assert set(entries) == {"caf\\xe9", "unit\\x2d.slice", "null", "ping"}
    assert entries["null"]["hash_status"] == "unavailable"
    assert entries["ping"]["capabilities"] == "cap_net_raw=ep"


# Distribution packages, and the rest of what libarchive reads


@pytest.mark.parametrize(
    "suffix, compress",
    [
        ("", bytes),
        (".xz", CODECS["xz"]),
        (".zst", zstd),
        (".lzma", lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0)),
    ],
)
def test_deb(listed, refused, suffix, compress):
    control = {"control.tar.gz": gzip.compress(simple_tar({"./postinst": b"#!/bin/sh\n"}))}
    listing = listed(deb_of(control | {f"data.tar{suffix}": compress(simple_tar(FILES))}))
    assert (listing.format, listing.files) == ("deb", hashes(FILES | {"DEBIAN/postinst": b"#!/bin/sh\n"}))
    assert "no data.tar" in refused(deb_of(control))[1]


def test_rpm_with_scripts_capabilities_and_hard_links(rea, listed, refused):
    payload = cpio_of(("./bin/first", b"", 7, 2), ("./bin/empty", b"", 8, 1), ("./bin/last", b"shared", 7, 2))
    tags = {
        1000: ["demo"],
        1024: ["ldconfig"],
        1116: [0, 0],
        1117: ["empty", "last"],
        1118: ["/bin/"],
        5010: ["cap_chown=p", ""],
    }
    package = rpm_of(tags, gzip.compress(payload))
    listing = listed(package)
    assert listing.files == hashes(
        {
            "bin/first": b"shared",
            "bin/last": b"shared",
            "bin/empty": b"",
            "RPM/postin": b"ldconfig",
            "RPM/metadata": b"Name: demo\n",
        }
    )
    assert listing.entries["bin/empty"]["capabilities"] == "cap_chown=p"
    assert rea.ok("read-artifact", "package", "bin/first")["normalized_result"]["content"] == "shared"
    for end in (100, 200, -5):
        assert refused(package[:end])[0] == "io"


@pytest.mark.parametrize("name_length, reason", [(b"7fffffff", "io"), (b"fffffff0", "unavailable")])
def test_a_cpio_name_longer_than_memory_is_refused(refused, name_length, reason):
    first = cpio_of(("a", b"text", 1, 1))
    archive = first.replace(b"0000000b00000000TRAILER", name_length + b"00000000TRAILER")
    assert archive != first and refused(archive)[0] == reason


@pytest.mark.parametrize(
    "writer, name", [("newc", "cpio"), ("odc", "cpio"), ("7zip", "7z"), ("xar", "pkg"), ("iso9660", "iso")]
)
def test_what_bsdtar_writes(rea, refused, tree, tmp_path, writer, name):
    os.link(tree / "a.txt", tree / "same")
    os.symlink("a.txt", tree / "link")
    package = tmp_path / "whole"
    run("bsdtar", f"--format={writer}", "-cf", package, "-C", tree, *sorted(os.listdir(tree)))
    listing = Listing(rea, package)
    assert (listing.format, listing.files) == (name, hashes(FILES | {"same": FILES["a.txt"]}))
    assert listing.entries["link"]["link_target"] == "a.txt"
    assert (
        rea.ok("read-artifact", package, "lib/z.js")["normalized_result"]["content"]
        == FILES["lib/z.js"].decode()
    )
    assert refused(package.read_bytes()[:package.stat().st_size * 2 // 3])[0] == "io"


def test_encrypted_7z(rea, tree, tmp_path):
    run(SEVEN_ZIP, "a", "-psecret", tmp_path / "content.7z", ".", cwd=tree)
    entries = Listing(rea, tmp_path / "content.7z").entries
    assert all(entries[path]["encrypted"] for path, data in FILES.items() if data)
    run(SEVEN_ZIP, "a", "-psecret", "-mhe", tmp_path / "names.7z", ".", cwd=tree)
    reason, message = refusal(rea, tmp_path / "names.7z")
    assert reason == "unavailable" and "encrypted" in message


# ASAR, universal binaries and folders


def test_asar_with_shared_bytes_a_link_and_a_zip_at_its_end(listed):
    files = FILES | {"copy.txt": FILES["a.txt"], "last.zip": simple_zip({"hidden": b"x"})}
    listing = listed(asar_of(files, {"alias": {"link": "a.txt"}}))
    assert (listing.format, listing.files) == ("asar", hashes(files))
    assert listing.entries["alias"]["link_target"] == "a.txt"


def test_a_short_or_malformed_asar_is_refused(refused):
    whole = asar_of({"main.js": b"code"}, integrity=None)
    assert "truncated" in refused(whole[:-1])[1] and '"main.js"' in refused(whole[:-1])[1]
    for damaged in (whole[:10], whole[:30], flip(whole, 25), asar_of({"a": b"1"}, {"a": {"offset": "-1"}})):
        assert refused(damaged, name="app.asar")[0] == "io"


def test_asar_companions(rea, tmp_path):
    files = {"here.node": b"native", "gone.node": b"lost", "linked.node": b"outside", "main.js": b"code"}
    asar = write(
        tmp_path / "app.asar", asar_of(files, {path: {"unpacked": True} for path in files if "node" in path})
    )
    write(tmp_path / "app.asar.unpacked/here.node", b"native")
    os.symlink(write(tmp_path / "outside", b"outside"), tmp_path / "app.asar.unpacked/linked.node")
    listing = Listing(rea, asar)
    assert listing.files == hashes({"here.node": b"native", "main.js": b"code"})
    assert {listing.entries[path]["hash_status"] for path in ("gone.node", "linked.node")} == {"unavailable"}


def test_only_a_universal_binary_has_slices(rea, listed):
    slices = {"x86_64": mach_o(X86_64, NOISE * 4), "arm64": mach_o(ARM64, NOISE)}
    fat = universal_of(*slices.values())
    assert listed(fat).hashes_of("slice") == hashes(slices)
    listing = listed(
        simple_tar({"fat": fat, "cut": fat[:-1], "Main.class": b"\xca\xfe\xba\xbe\0\0\0\x34" + NOISE})
    )
    assert listing.hashes_of("slice") == hashes({f"fat/{name}": data for name, data in slices.items()})
    assert listing.entries["Main.class"]["node"]["format"] == "file"
    assert "arm64 slice ends past" in listing.entries["cut"]["limitations"][0]
    assert rea.ok("read-artifact", "package", "fat/arm64")["normalized_result"]["sha256"] == sha256(
        slices["arm64"]
    )


@pytest.mark.parametrize(
    "data", [b"", bytes(20000), b"#mtree\nplain text\n", b"!<thin>\n", b"]\0\0\0" + NOISE], ids=len
)
def test_other_files_are_leaves(listed, data):
    listing = listed(data)
    assert (listing.format, listing.entries) == ("file", {})


def test_a_folder_with_special_files_and_odd_names(rea, tree, tmp_path, monkeypatch):
    os.mkfifo(tree / "pipe")
    monkeypatch.chdir(tree)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    os.symlink(write(tmp_path / "outside/secret", b"x").parent, tree / "door")
    write_tree(tree, {"caf\udce9/menu": b"1", "caf\udce8": b"2", "new\nline": b"3", "c:": b"4"})
    listing = Listing(rea, tree)
    assert listing.files == hashes(
        FILES | {"caf\\xe9/menu": b"1", "caf\\xe8": b"2", "new\nline": b"3", "c:": b"4"}
    )
    assert listing.entries["door"]["link_target"] == str(tmp_path / "outside")
    assert rea.ok("read-artifact", tree, "caf\\xe9/menu")["normalized_result"]["content"] == "1"


def test_an_unreadable_file_in_a_folder_is_named(rea, tree):
    (tree / "lib/z.js").chmod(0)
    if os.geteuid() == 0:
        assert Listing(rea, tree).files == hashes(FILES)
    else:
        assert '"lib/z.js": it could not be opened (Permission denied)' in refusal(rea, tree)[1]


# Nesting and bombs


def test_nested_archives_open_one_level_at_a_time(listed):
    jar = simple_zip({"Main.class": b"class"})
    tgz = gzip.compress(simple_tar({"lib.jar": jar}))
    levels = [
        {"data.tgz": tgz, "fake.zip": b"text"},
        {"data.tgz/lib.jar": jar},
        {"data.tgz/lib.jar/Main.class": b"class"},
    ]
    expected = {}
    for depth, level in enumerate(levels):
        expected |= hashes(level)
        assert listed(simple_zip(levels[0]), "--expand-depth", depth).files == expected


def test_a_folder_expands_only_its_asars_by_default(rea, tmp_path):
    files = {"app.asar": asar_of({"main.js": b"code"}), "other.zip": simple_zip({"a": b"1"})}
    assert Listing(rea, write_tree(tmp_path / "app", files)).files == hashes(
        files | {"app.asar/main.js": b"code"}
    )


def test_a_hard_link_to_an_archive_has_its_members_too(rea, listed):
    tar = tar_of(
        tar_entry("a.zip", simple_zip({"x": b"1"})),
        tar_entry("b.zip", type=tarfile.LNKTYPE, linkname="a.zip"),
    )
    assert listed(tar, "--expand-depth", 1).files["b.zip/x"] == sha256(b"1")
    assert rea.ok("read-artifact", "package", "b.zip/x")["normalized_result"]["content"] == "1"


def test_a_damaged_nested_archive_is_named(refused):
    reason, message = refused(simple_tar({"inner.zip": simple_zip(FILES)[:-9]}), "--expand-depth", 1)
    assert reason == "io" and '"inner.zip"' in message


def test_levels_share_one_budget(listed, refused):
    bomb = bytes(1000)
    for _ in range(8):
        bomb = simple_zip({f"{index}.zip": bomb for index in range(16)})
    assert len(listed(bomb).files) == 16
    assert "--max-entries" in refused(bomb, "--expand-depth", 8, "--max-entries", 2000)[1]
    assert "--max-total-bytes" in refused(bomb, "--expand-depth", 8, "--max-total-bytes", 1 << 20)[1]


def test_declared_sizes_are_refused_before_anything_is_unpacked(refused):
    def claiming(size, packed, count=1):
        return zip_of(
            *(
                ZipEntry(b"big%d" % index, packed=bytes(packed), method=8, size=size)
                for index in range(count)
            ),
            zip64=True,
        )

    for package, flag in (
        (claiming(1 << 30, 1000), "--max-compression-ratio"),
        (claiming(5 << 30, 10), "--max-entry-bytes"),
        (claiming(64 << 20, 10, count=257), "--max-total-bytes"),
    ):
        reason, message = refused(package)
        assert reason == "limit" and flag in message and '"big' in message


def test_the_default_ratio_spares_small_entries_and_a_given_one_does_not(listed, refused):
    for package in (zstd(simple_tar({"zeros": bytes(4 << 20)})), zstd(bytes(4 << 20))):
        assert list(listed(package).files.values()) == [sha256(bytes(4 << 20))]
        assert refused(package, "--max-compression-ratio", 1000)[0] == "limit"
    assert "compression ratio" in refused(zstd(bytes(65 << 20)))[1]


def test_overlapping_entries_are_refused(refused):
    package = simple_zip({"a": NOISE, "b": NOISE}, method=0)
    offset = package.rindex(b"PK\1\2") + 42
    for start in (0, 40):
        assert "overlaps" in refused(package[:offset] + struct.pack("<I", start) + package[offset + 4:])[1]


# Disk images


@pytest.fixture
def squashfs(tree, tmp_path):
    os.symlink("a.txt", tree / "link")
    (tree / "a.txt").chmod(0o4750)
    run("mksquashfs", tree, tmp_path / "image", "-quiet", "-no-progress", "-processors", "1")
    return (tmp_path / "image").read_bytes()


@pytest.mark.parametrize(
    "runtime", [b"", b"\x7fELF\2\1\1\0AI\2".ljust(5000, b"\0")], ids=["snap", "AppImage"]
)
def test_squashfs(rea, listed, refused, squashfs, runtime):
    listing = listed(runtime + squashfs, "--native-mount-approved", **IMAGES)
    assert (listing.format, listing.files) == ("squashfs", hashes(FILES))
    assert (listing.entries["link"]["link_target"], listing.entries["a.txt"]["mode"]) == ("a.txt", 0o4750)
    excerpt = rea.ok("read-artifact", "package", "a.txt", "--native-mount-approved", **IMAGES)
    assert excerpt["normalized_result"]["content"] == "alpha\n"
    assert refused(runtime + squashfs[:9000], "--native-mount-approved", **IMAGES)[0] == "io"


def test_a_dmg_opens_only_with_the_setting_and_the_approval(rea, listed):
    files = {"notes.txt": b"on a volume\n", "résumé": NOISE[:4096]}
    image = dmg_of(hfs_plus_of(files))
    listing = listed(image, "--native-mount-approved", **IMAGES)
    assert (listing.format, listing.files) == ("dmg", hashes(files))
    unapproved = listed(image, **IMAGES)
    assert unapproved.entries == {} and "--native-mount-approved" in unapproved.limitations[0]
    assert unapproved.result["manifest"]["root_sha256"] == sha256(image)
    for command in (
        ["inventory-artifact", "package"],
        ["read-artifact", "package", "notes.txt"],
        ["extract-artifact", "package", "out", "--glob", "*"],
    ):
        assert rea.error(*command, "--native-mount-approved")["code"] == "permission_required"
    assert (
        "--native-mount-approved" in rea.error("read-artifact", "package", "notes.txt", **IMAGES)["message"]
    )
