"""What lies outside an archive's members is listed, can be read, and is never called clean."""
import gzip
import io
import lzma
import os
import random
import shutil
import struct
import subprocess
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import Rea
from packages import (IMAGES, Listing, ZipEntry, asar_of, cpio_of, deb_of, hashes, refusal, rpm_of, sha256,
                      simple_tar, simple_zip, tar_entry, tar_of, write, write_tree, zip_of)

FILES = {"a.txt": b"alpha\n", "lib/b.js": b"let b = 1;\n"}
ENTRIES = [ZipEntry(path.encode(), data) for path, data in FILES.items()]
TAR = tar_of(*(tar_entry(*item) for item in FILES.items()), dialect=tarfile.USTAR_FORMAT)
CPIO = cpio_of(*((path, data, inode, 1) for inode, (path, data) in enumerate(FILES.items())))
CONTROL = {"control.tar": simple_tar({"control": b"Package: demo\n"})}
SEVEN_ZIP = shutil.which("7zz") or "7z"
SECRET, OTHER = b"first payload", b"other payload"
Maker = Callable[[bytes], bytes]


def run(*command: object, data: bytes | None = None, cwd: Path | None = None) -> bytes:
    return subprocess.run(list(map(str, command)), input=data, cwd=cwd, check=True,
                          capture_output=True).stdout


def overwritten(data: bytes, position: int, patch: bytes) -> bytes:
    return data[:position] + patch + data[position + len(patch):]


def in_first_header(position: int, patch: bytes) -> bytes:
    header = overwritten(overwritten(TAR[:512], position, patch), 148, b" " * 8)
    return overwritten(header, 148, b"%06o\0 " % sum(header)) + TAR[512:]


def with_global_header(**records: str) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", pax_headers=records) as archive:
        archive.addfile(tarfile.TarInfo("a"))
    return out.getvalue()


def gzip_with(flag: int, field: bytes, data: bytes = TAR) -> bytes:
    plain = gzip.compress(data, mtime=0)
    return overwritten(plain[:10], 3, bytes([flag])) + field + plain[10:]


def extra_field(data: bytes) -> bytes:
    return struct.pack("<HH", 0x4242, len(data)) + data


def signing_block(data: bytes) -> bytes:
    size = struct.pack("<Q", len(data) + 24)
    return size + data + size + b"APK Sig Block 42"


def rpm_with_signature(data: bytes) -> bytes:
    signature = b"\x8e\xad\xe8\1" + struct.pack(">7I", 0, 1, len(data), 268, 7, 0, len(data)) + data
    whole = rpm_of({1000: ["demo"]}, CPIO)
    return whole[:96] + signature + bytes(-len(signature) % 8) + whole[whole.rindex(b"\x8e\xad\xe8"):]


PLACES: dict[str, tuple[str, Maker]] = {
    "zip stub": ("[before archive]", lambda data: zip_of(*ENTRIES, stub=data)),
    "zip counted stub": ("[before archive]", lambda data: zip_of(*ENTRIES, stub=data, counts_stub=True)),
    "zip gap": ("[between members]", lambda data: zip_of(*ENTRIES, before_directory=data, zip64=True)),
    "zip comment": ("[archive comment]", lambda data: zip_of(*ENTRIES, comment=data)),
    "zip trailer": ("[after archive]", lambda data: zip_of(*ENTRIES) + data),
    "zip extra field": ("[member headers]", lambda data: zip_of(ZipEntry(b"a", extra=extra_field(data)))),
    "zip folder data": ("[between members]", lambda data: zip_of(ZipEntry(b"d/", packed=data * 3))),
    "apk signatures": ("[signing block]",
                       lambda data: zip_of(*ENTRIES, before_directory=signing_block(data))),
    "tar trailer": ("[after archive]", lambda data: gzip.compress(TAR + data, mtime=0)),
    "tar padding": ("[between members]", lambda data: overwritten(TAR, 600, data)),
    "tar name slack": ("[member headers]", lambda data: in_first_header(50, data)),
    "tar unused link name": ("[member headers]", lambda data: in_first_header(157, data)),
    "pax record": ("[member headers]",
                   lambda data: tar_of(tar_entry("a", pax_headers={"X.y": data.decode()}))),
    "pax comment": ("[archive comment]", lambda data: with_global_header(comment=data.decode())),
    "gzip trailer": ("[after compressed data]", lambda data: gzip.compress(TAR, mtime=0) + data),
    "gzip comment": ("[compression header]", lambda data: gzip_with(16, data + b"\0")),
    "gzip extra": ("[compression header]", lambda data: gzip_with(4, struct.pack("<H", len(data)) + data)),
    "xz trailer": ("[after compressed data]", lambda data: lzma.compress(TAR, preset=0) + data),
    "zstd frame": ("[compression header]",
                   lambda data: run("zstd", "-c", data=TAR) + struct.pack("<II", 0x184D2A57,
                                                                          len(data)) + data),
    "cpio trailer": ("[after archive]", lambda data: CPIO + bytes(200) + data),
    "deb trailer": ("[after package]", lambda data: deb_of(CONTROL | {"data.tar": TAR}) + data),
    "deb control trailer": ("DEBIAN/[after archive]",
                            lambda data: deb_of({"control.tar": CONTROL["control.tar"] + data,
                                                 "data.tar": TAR})),
    "rpm trailer": ("[after compressed data]",
                    lambda data: rpm_of({1000: ["demo"]}, gzip.compress(CPIO, mtime=0)) + data),
    "rpm signature": ("[signing block]", rpm_with_signature),
    "asar trailer": ("[after archive]", lambda data: asar_of(FILES) + data),
    "asar header": ("[member headers]", lambda data: asar_of(FILES, {"a.txt": {"note": data.decode()}})),
}


def content(rea: Rea, package: Path, path: str, *flags: str, **settings: object) -> bytes:
    result = rea.ok("read-artifact", package, path, "--encoding", "hex", "--length", 1 << 20, *flags,
                    **settings)
    return bytes.fromhex(result["normalized_result"]["content"])


def explained(rea: Rea, folder: Path, old: bytes, new: bytes, *flags: str, **settings: object) -> dict:
    pair = write(folder / "old/package", old), write(folder / "new/package", new)
    return rea.ok("diff", *pair, *flags, **settings)["evidence"]["normalized_result"]


def paths(result: dict) -> set[str]:
    return {finding["path"] for finding in result["findings"]}


@pytest.mark.parametrize("place", PLACES)
def test_outside_bytes_are_listed_read_and_compared(rea: Rea, tmp_path: Path, place: str) -> None:
    name, make = PLACES[place]
    package = write(tmp_path / "package", make(SECRET))
    listing = Listing(rea, package)
    found = content(rea, package, name)
    assert SECRET in found and listing.hashes_of("slice") == {name: sha256(found)}
    assert listing.limitations == []
    assert paths(explained(rea, tmp_path, make(SECRET), make(OTHER))) == {name}
    old, new = (simple_tar({"in.zip": make(data)}) for data in (SECRET, OTHER))
    assert paths(explained(rea, tmp_path, old, new)) == {f"in.zip/{name}"}


def test_a_writer_s_leftover_in_a_name_field_is_not_listed(rea: Rea, tmp_path: Path) -> None:
    assert Listing(rea, write(tmp_path / "package", in_first_header(6, b"ongLink"))).hashes_of("slice") == {}


def test_a_replaced_entry_left_in_a_zip_does_not_fail_an_inventory(rea: Rea, tmp_path: Path) -> None:
    package = write(tmp_path / "package", zip_of(*ENTRIES, before_directory=simple_zip({"old": b"1"})[:40]))
    listing = Listing(rea, package, "--expand-depth", 1)
    assert listing.files == hashes(FILES) and "does not list" in str(listing.entries["[between members]"])


def test_a_version_run_names_them(rea: Rea, tmp_path: Path) -> None:
    old, new = (write(tmp_path / name, zip_of(*ENTRIES, stub=data))
                for name, data in (("a", SECRET), ("b", OTHER)))
    run = rea.ok("investigate-versions", old, new, tmp_path / "w.json", "--yes",
                 REA_INVESTIGATION_INPUT_ROOTS_JSON=[tmp_path], REA_EVIDENCE_ROOTS_JSON=[tmp_path])
    changes = {item["dimension"]: item["status"] for item in run["normalized_result"]["findings"]["items"]}
    assert changes == {"artifact:.": "changed", "artifact:[before archive]": "changed"}


def test_they_are_extracted_only_by_name(rea: Rea, tmp_path: Path) -> None:
    package = write(tmp_path / "package", zip_of(ENTRIES[0], stub=SECRET))
    rea.ok("extract-artifact", package, "all", "--glob", "*")
    rea.ok("extract-artifact", package, "stub", "--glob", "[before archive]")
    assert os.listdir(tmp_path / "all") == ["a.txt"]
    assert (tmp_path / "stub/[before archive]").read_bytes() == SECRET


def test_a_compressed_file_has_them_too(rea: Rea, tmp_path: Path) -> None:
    package = write(tmp_path / "notes.gz", gzip.compress(b"text") + SECRET)
    assert Listing(rea, package).files == {"notes": sha256(b"text")}
    assert content(rea, package, "[after compressed data]") == SECRET


def test_a_trailer_is_whole_wherever_the_chunks_end(rea: Rea, tmp_path: Path) -> None:
    trailer = random.Random(1).randbytes(700)
    whole = TAR[:2560] + trailer
    pieces = b"".join(gzip.compress(whole[start:start + 100]) for start in range(0, len(whole), 100))
    assert content(rea, write(tmp_path / "package", pieces), "[after archive]") == trailer


def test_a_comment_does_not_hide_a_renamed_top_folder(rea: Rea, tmp_path: Path) -> None:
    old, new = (zip_of(ZipEntry(b"demo-%d.0/a.txt" % number, b"a"), comment=b"commit %d" % number)
                for number in (1, 2))
    assert paths(explained(rea, tmp_path, old, new)) == {"[archive comment]"}


def written_by(writer: str, folder: Path, time: int) -> bytes:
    tree = write_tree(folder / str(time), FILES)
    for path in tree.rglob("*"):
        os.utime(path, (time, time))
    package = folder / f"{time}.{writer}"
    if writer == "7z":
        run(SEVEN_ZIP, "a", package, ".", cwd=tree)
    elif writer == "info-zip":
        run("zip", "-r", package, ".", cwd=tree)
    else:
        run("bsdtar", f"--format={writer}", f"--uid={time}", f"--uname=u{time}", "-cf", package, "a.txt",
            "lib", cwd=tree)
    return package.read_bytes()


@pytest.mark.parametrize("writer",
                         ["7z", "7zip", "info-zip", "zip", "xar", "iso9660", "pax", "gnutar", "v7", "newc"])
def test_repacking_is_quiet_and_a_trailer_is_not(rea: Rea, tmp_path: Path, writer: str) -> None:
    old, new = (written_by(writer, tmp_path, time) for time in (1000, 200_000))
    assert old != new and explained(rea, tmp_path, old, new)["status"] == "unchanged"
    nested = explained(rea, tmp_path, simple_zip({"in.iso": old}), simple_zip({"in.iso": new}))
    assert (nested["status"], nested["findings"]) == ("noise_only", [])
    assert paths(explained(rea, tmp_path, old + SECRET, new + OTHER)) == {"[after archive]"}


def test_a_gap_in_a_7z(rea: Rea, tmp_path: Path) -> None:
    run(SEVEN_ZIP, "a", "-mhc=off", tmp_path / "plain.7z", ".", cwd=write_tree(tmp_path / "tree", FILES))
    for whole in (tmp_path / "plain.7z").read_bytes(), written_by("7z", tmp_path, 1000):
        (offset,) = struct.unpack_from("<Q", whole, 12)
        start = struct.pack("<Q", offset + len(SECRET)) + whole[20:32]
        moved = whole[:8] + struct.pack("<I", zlib.crc32(start)) + start
        moved += whole[32:32 + offset] + SECRET + whole[32 + offset:]
        assert content(rea, write(tmp_path / "package", moved), "[between members]") == SECRET


def seven_zip_of(method: bytes, packed: bytes, padding: bytes = b"") -> bytes:
    """Holds the file `a`. Every length is under 128, and so takes one byte."""
    header = (b"\x01\x04\x06\x00\x01\x09%c\x00" % len(packed)
              + b"\x07\x0b\x01\x00\x01" + method + b"\x0c\x06\x00\x08\x00\x00"
              + b"\x05\x01\x11\x05\x00a\x00\x00\x00\x19%c%b\x00\x00" % (len(padding), padding))
    start = struct.pack("<QQI", len(packed), len(header), zlib.crc32(header))
    return b"7z\xbc\xaf\x27\x1c\x00\x04" + struct.pack("<I", zlib.crc32(start)) + start + packed + header


def raw_lzma(version: int) -> bytes:
    return lzma.compress(FILES["a.txt"], lzma.FORMAT_RAW, filters=[{"id": version, "dict_size": 1 << 16}])


def xar_of(packed: bytes) -> bytes:
    table = (b'<xar><toc><file id="1"><name>a</name><type>file</type><data><offset>0</offset><size>6</size>'
             b'<length>%d</length><encoding style="application/x-gzip"/></data></file></toc></xar>'
             % len(packed))
    deflated = zlib.compress(table)
    return struct.pack(">4sHHQQI", b"xar!", 28, 1, len(deflated), len(table), 0) + deflated + packed


@pytest.mark.parametrize("make", [lambda slack: seven_zip_of(b"\x01\x00", FILES["a.txt"] + slack),
                                  lambda slack: seven_zip_of(b"\x01\x00", FILES["a.txt"], padding=slack)],
                         ids=["stream", "header"])
def test_slack_in_a_7z_is_not_called_clean(rea: Rea, tmp_path: Path, make: Maker) -> None:
    assert paths(explained(rea, tmp_path, make(b""), make(b"") + SECRET)) == {"[after archive]"}
    assert paths(explained(rea, tmp_path, make(SECRET), make(OTHER))) == {"[whole archive]"}


@pytest.mark.parametrize("make", [
    lambda slack: seven_zip_of(b"\x21\x21\x01\x08", raw_lzma(lzma.FILTER_LZMA2) + slack),
    lambda slack: seven_zip_of(b"\x23\x03\x01\x01\x05\x5d\0\0\1\0", raw_lzma(lzma.FILTER_LZMA1) + slack),
    lambda slack: xar_of(zlib.compress(FILES["a.txt"]) + slack)], ids=["lzma2", "lzma", "xar"])
def test_slack_after_compressed_data_is_refused(rea: Rea, tmp_path: Path, make: Maker) -> None:
    assert content(rea, write(tmp_path / "sound", make(b"")), "a") == FILES["a.txt"]
    error = rea.error("inventory-artifact", write(tmp_path / "slack", make(SECRET)))
    assert error["code"] == "artifact_operation_failed"


def test_what_an_iso_holds_beside_its_listed_files(rea: Rea, tmp_path: Path) -> None:
    image = written_by("iso9660", tmp_path, 1000)
    assert paths(explained(rea, tmp_path, image, overwritten(image, 0, SECRET))) == {"[before archive]"}
    # Windows reads the Joliet tree, and libarchive the other.
    record = image.index("a.txt".encode("utf-16-be")) - 33
    renamed = overwritten(image, record + 34, b"x")
    assert [finding["kind"]
            for finding in explained(rea, tmp_path, image, renamed)["findings"]] == ["container"]
    elsewhere = overwritten(image, record + 2, struct.pack("<I", len(image) // 2048))
    assert "[after archive]" in paths(explained(rea, tmp_path, elsewhere + b"first\n",
                                                elsewhere + b"other\n"))


def test_an_app_image_runtime_and_what_an_image_cannot_prove(rea: Rea, tmp_path: Path) -> None:
    run("mksquashfs", write_tree(tmp_path / "tree", FILES), tmp_path / "image", "-quiet", "-no-progress",
        "-processors", 1)
    image = (tmp_path / "image").read_bytes()
    old, new = (b"\x7fELF\2\1\1\0AI\2".ljust(5000, b"\0") + data + image for data in (SECRET, OTHER))
    result = explained(rea, tmp_path, old, new, "--native-mount-approved", **IMAGES)
    assert paths(result) == {"[before archive]", "[whole archive]"}
    assert explained(rea, tmp_path, old, old, "--native-mount-approved", **IMAGES)["status"] == "unchanged"


@pytest.mark.parametrize("writer, header_size", [("newc", 110), ("odc", 76)])
def test_a_cpio_with_a_bad_header_is_never_a_shorter_listing(rea: Rea, tmp_path: Path, writer: str,
                                                             header_size: int) -> None:
    # Whether libarchive finds the next header depends on where that lies.
    for size in range(12):
        tree = write_tree(tmp_path / "tree", dict.fromkeys(("first", "second", "third"), b"x" * size))
        archive = run("bsdtar", f"--format={writer}", "-cf", "-", "first", "second", "third", cwd=tree)
        for name in (b"second", b"third"):
            damaged = overwritten(archive, archive.index(name) - header_size + 20, b"g")
            assert refusal(rea, write(tmp_path / "package", damaged))[0] == "io"


def test_bytes_behind_a_cpio_name_are_not_called_clean(rea: Rea, tmp_path: Path) -> None:
    old, new = (cpio_of(("a\0" + data.decode(), b"1", 1, 1)) for data in (SECRET, OTHER))
    assert paths(explained(rea, tmp_path, old, new)) == {"[whole archive]"}


def test_a_missing_codec_is_not_called_damage(rea: Rea, tmp_path: Path) -> None:
    tree = write_tree(tmp_path / "tree", FILES | {"z.txt": b"last\n"})
    run(SEVEN_ZIP, "a", "-m0=Swap4", "-m1=LZMA", tmp_path / "mixed.7z", "lib/b.js", cwd=tree)
    run(SEVEN_ZIP, "a", "-ms=off", tmp_path / "mixed.7z", "a.txt", "z.txt", cwd=tree)
    listing = Listing(rea, tmp_path / "mixed.7z")
    assert listing.files == hashes({"a.txt": b"alpha\n", "z.txt": b"last\n"})
    assert "that REA does not read" in listing.entries["lib/b.js"]["limitations"][0]
    assert content(rea, tmp_path / "mixed.7z", "z.txt") == b"last\n"

    xz = lzma.compress(TAR, filters=[{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 0}])
    block = overwritten(xz[12:20], 2, b"\x3f")
    for package in (deb_of(CONTROL | {"data.tar.lzo": b"\x89LZO" + bytes(99)}),
                    rpm_of({1000: ["demo"]}, b"LZIP\1" + bytes(99)),
                    overwritten(xz, 12, block + struct.pack("<I", zlib.crc32(block)))):
        reason, message = refusal(rea, write(tmp_path / "package.tar.xz", package))
        assert reason == "unavailable" and "REA does not read" in message and "corrupt" not in message


def windows_program(overlay: bytes) -> bytes:
    header = b"MZ".ljust(60, b"\0") + struct.pack("<I4sHH16x", 64, b"PE\0\0", 0x8664, 1)
    return (header + struct.pack("<16xII16x", 512, 512)).ljust(1024, b"\0") + overlay


ELF = b"\x7fELF\2\1\1".ljust(64, b"\0")


@pytest.mark.parametrize("data, part", [
    (windows_program(b"zlb\x1a".ljust(2048, b"x")), "Inno Setup installer's payload (2.0 KiB)"),
    (windows_program(b"x" * 300), "data after its program (300 B)"),
    (b"#!/bin/sh\nexit\n" + b"\x1f\x8b\x08\0".ljust(100, b"x"), "payload after its script (100 B)"),
    (ELF + b"UPX!".ljust(960, b"x"), "packed with UPX (1.0 KiB)"),
    (ELF + bytes(500) + b"MEI\14\13\12\13\16" + struct.pack(">I", 400), "PyInstaller archive (400 B)"),
    (overwritten(overwritten(bytes(4000), 0x202, b"HdrS"), 0x24C, struct.pack("<I", 999)),
     "Linux kernel (999 B)"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0"), "MSI patch or other compound file (512 B)"),
    (b"any other file", "14 bytes were hashed as one"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_the_unread_part_is_named_with_its_size(rea: Rea, tmp_path: Path, data: bytes, part: str) -> None:
    (limitation,) = Listing(rea, write(tmp_path / "file", data)).limitations
    assert part in limitation and "not a container" not in limitation


def test_an_unopened_archive_is_unknown_only_if_it_changed(rea: Rea, tmp_path: Path) -> None:
    old, new = (b"Rar!\x1a\x07\0" + data for data in (SECRET, OTHER))
    for pack in (bytes, lambda data: simple_tar({"a.rar": data})):
        assert explained(rea, tmp_path, pack(old), pack(new))["status"] == "unknown"
        assert explained(rea, tmp_path, pack(old), pack(old))["status"] == "unchanged"
