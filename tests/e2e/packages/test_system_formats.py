"""What kernels, toolchains and distributions pack: libraries, boot images, v6 RPMs, UDF, 7z for arm64."""
import gzip
import lzma
import random
import shutil
import struct

import pytest
from installers import bz_image, run
from native_programs import compile_object, link_bare_elf, link_pe
from packages import Listing, cpio_of, hashes, refusal, rpm_of, sha256, write, write_tree

SEVEN_ZIP = shutil.which("7zz") or "7z"
CODECS = {"plain": bytes, "gzip": gzip.compress, "xz": lzma.compress,
          "zstd": lambda data: run("zstd", data=data), "lz4": lambda data: run("lz4", data=data),
          "lz4-legacy": lambda data: run("lz4", "-l", data=data)}


def text_of(rea, package, path):
    return rea.ok("read-artifact", package, path)["normalized_result"]["content"]


@pytest.mark.parametrize("dialect, triple", [("gnu", "x86_64-linux-gnu"), ("bsd", "x86_64-linux-gnu"),
                                             ("coff", "x86_64-windows-msvc")])
def test_static_libraries(rea, tmp_path, dialect, triple):
    files = {}
    for path, name, source in [("a", "a.o", "int one;"), ("other/a", "a.o [copy 2]", "int two;"),
                               ("a_name_of_over_16_bytes", "a_name_of_over_16_bytes.o", "int three;")]:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        run("llvm-ar-19", f"--format={dialect}", "q", tmp_path / "lib.a",
            compile_object(tmp_path / path, triple, source=source))
        files[name] = (tmp_path / f"{path}.o").read_bytes()
    listing = Listing(rea, tmp_path / "lib.a")
    assert (listing.format, listing.files) == ("ar", hashes(files))
    assert "two in a.o [copy 2]\n" in text_of(rea, tmp_path / "lib.a", "[symbol index]")
    assert "truncated" in refusal(rea, write(tmp_path / "cut", (tmp_path / "lib.a").read_bytes()[:-9]))[1]


def archive(**files):
    return cpio_of(*((name, data, inode, 1) for inode, (name, data) in enumerate(files.items(), 1)))


@pytest.mark.parametrize("codec", CODECS)
def test_an_initramfs_of_several_archives(rea, tmp_path, codec):
    main = CODECS[codec](archive(init=b"#!", conf=b"old") + archive(more=b"3"))
    image = write(tmp_path / "initrd", archive(microcode=b"1").ljust(512, b"\0") + main
                  + bytes(4 + -len(main) % 4)
                  + archive(conf=b"new") + lzma.compress(archive(last=b"4")) + b"bootconfig")
    listing = Listing(rea, image)
    assert listing.files == hashes({"microcode": b"1", "init": b"#!", "conf": b"old", "more": b"3",
                                    "conf [copy 2]": b"new", "last": b"4"})
    assert listing.hashes_of("slice") == hashes({"[after compressed data]": b"bootconfig"})
    assert text_of(rea, image, "conf [copy 2]") == "new"


@pytest.mark.parametrize("first", ["plain", "gzip"])
@pytest.mark.parametrize("codec", CODECS)
def test_an_initramfs_that_is_cut_in_a_later_archive_is_refused(rea, tmp_path, first, codec):
    later = CODECS[codec](archive(init=random.Random(1).randbytes(5000)))
    for size in (1, 5, 20, 200, len(later) - 5):
        image = write(tmp_path / "initrd", CODECS[first](archive(microcode=b"1")) + later[:size])
        assert "truncated" in refusal(rea, image)[1], size


@pytest.mark.parametrize("rest, cause", [(b"\x89LZO\0\r\n\x1a\n" + b"x" * 99, "LZO"),
                                         (archive(a=b"1") * 32, "32 in a row")], ids=["lzo", "many"])
def test_an_initramfs_names_the_archives_that_were_not_unpacked(rea, tmp_path, rest, cause):
    [limitation] = Listing(rea, write(tmp_path / "initrd", archive(microcode=b"1") + rest)).limitations
    assert cause in limitation


def test_an_rpm_installs_only_its_first_archive(rea, tmp_path):
    package = write(tmp_path / "a.rpm", rpm_of({1000: ["demo"]}, archive(a=b"1") + archive(b=b"2")))
    assert "b" not in Listing(rea, package).files


@pytest.mark.parametrize("codec", list(CODECS)[1:])
def test_the_kernel_in_a_vmlinuz(rea, tmp_path, codec):
    kernel = b"\x7fELF" + random.Random(1).randbytes(999) * 99
    packed = CODECS[codec](kernel)
    listing = Listing(rea, write(tmp_path / "vmlinuz", bz_image(packed, len(kernel))))
    assert (listing.format, listing.files) == ("vmlinuz", hashes({"vmlinux": kernel}))
    assert listing.hashes_of("slice")["[after archive]"] == sha256(b"decompressor")
    zboot = struct.pack("<4s4sII48x", b"MZ", b"zimg", 64, len(packed)) + packed
    assert Listing(rea, write(tmp_path / "vmlinuz.efi", zboot)).files == hashes({"Image": kernel})


def v6_rpm(*files, order=None):
    """Of (name, mode, inode, bytes), all in /bin. The last name of an inode has its bytes."""
    names, modes, inodes, contents = map(list, zip(*files))
    payload = b""
    for number in order or range(len(files)):
        data = b"" if inodes[number:].count(inodes[number]) > 1 else contents[number]
        payload += b"07070X%08x\0\0" % number + data + bytes(-len(data) % 4)
    end = b"070701" + b"%08x" * 13 % (0, 0, 0, 0, 1, *bytes(6), 11, 0) + b"TRAILER!!!" + bytes(4)
    tags = {1000: ["demo"], 1030: modes, 1095: [1] * len(files), 1096: inodes, 1116: [0] * len(files),
            1117: names, 1118: ["/bin/"], 5008: list(map(len, contents)), 5114: [6], 5121: [sha256(payload)]}
    return rpm_of(tags, run("zstd", data=payload + end))


def test_rpm_v6(rea, tmp_path):
    files = [("first", 0o104755, 1, b"shared"), ("link", 0o120777, 2, b"first"),
             ("last", 0o104755, 1, b"shared"), ("folder", 0o40755, 3, b""), ("odd", 0o100644, 4, b"12345")]
    package = write(tmp_path / "a.rpm", v6_rpm(*files, order=[1, 3, 4, 0, 2]))
    listing = Listing(rea, package)
    assert {path: digest for path, digest in listing.files.items() if not path.startswith("RPM/")} == hashes(
        {"bin/first": b"shared", "bin/last": b"shared", "bin/odd": b"12345"})
    assert listing.hashes_of("slice") == {} and listing.entries["bin/link"]["link_target"] == "first"
    assert text_of(rea, package, "bin/first") == "shared"
    old, new = (write(tmp_path / f"{mode}.rpm", v6_rpm(("a", mode, 1, b"%d" % mode)))
                for mode in (0o100755, 0o104755))
    findings = rea.ok("diff", old, new)["evidence"]["normalized_result"]["findings"]
    assert findings[0]["kind"] == "setuid" and {finding["path"] for finding in findings} == {"bin/a"}


@pytest.mark.parametrize("flags", [[], ["-J"], ["-R"]])
def test_udf(rea, tmp_path, flags):
    files = {"A long name.txt": b"a", "sources/hidden é.bin": random.Random(1).randbytes(600_000),
             "empty": b""}
    image = tmp_path / "a.iso"
    run("genisoimage", "-udf", "-input-charset", "utf-8", *flags, "-hide", "hidden*", "-o", image,
        write_tree(tmp_path / "tree", files))
    listing = Listing(rea, image)
    assert listing.files == hashes(files) and listing.limitations == []
    outside = sum(listing.entries[path]["node"]["size"] for path in listing.hashes_of("slice"))
    assert outside < image.stat().st_size - 600_000
    assert text_of(rea, image, "A long name.txt") == "a"


@pytest.mark.parametrize("flags", [[], ["-ms=off"], ["-mx=9"], ["-m0=ARM64", "-m1=LZMA"]])
def test_7z_with_the_arm64_filter(rea, tmp_path, flags):
    files = {"lib/arm.so": link_bare_elf(tmp_path / "arm", "aarch64-linux-gnu").read_bytes(), "a.txt": b"a",
             "lib/arm.dll": link_pe(tmp_path / "a.dll", "arm64").read_bytes(), "empty": b"",
             "x86.dll": link_pe(tmp_path / "x.dll", "x86_64").read_bytes()}
    tree = write_tree(tmp_path / "tree", files)
    (tree / "lib/arm.so").chmod(0o755)
    if "-mx=9" not in flags:
        (tree / "link").symlink_to("a.txt")
    package = tmp_path / "a.7z"
    run(SEVEN_ZIP, "a", "-snl", *flags, package, ".", cwd=tree)
    assert b"ARM64" in run(SEVEN_ZIP, "l", "-slt", package)
    listing = Listing(rea, package)
    assert listing.files == hashes(files) and listing.entries["lib/arm.so"]["executable"]
    read = rea.ok("read-artifact", package, "lib/arm.dll")["normalized_result"]
    assert read["sha256"] == sha256(files["lib/arm.dll"])
