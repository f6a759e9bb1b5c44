"""Installers list what they install, and the program or script around it."""
import importlib.util
import random
import shutil
import struct

import pytest
from installers import bytecode, cabinet_of, makeself, msi, nsis, pyinstaller_archive, pyz_of, run
from native_programs import link_bare_elf, link_macho, link_pe
from packages import Listing, hashes, refusal, sha256, simple_zip, write, write_tree

SEVEN_ZIP = shutil.which("7zz") or "7z"
NOISE = random.Random(1).randbytes(70_000)
# Runs, which bzip2 treats apart, and bytes that Deflate can only store.
FILES = {"read me.txt": b"alpha\n" * 999 + bytes(999), "lib/noise.bin": NOISE + b"a" * 50_000,
         "lib/twin.bin": NOISE + b"a" * 50_000, "lib/café.ini": b"x=1\n", "empty": b""}


def text_of(rea, package, path):
    return rea.ok("read-artifact", package, path, "--length", 1 << 20)["normalized_result"]["content"]


def flipped(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    return write(path.with_name("damaged"), data)


@pytest.fixture(scope="module")
def stub(tmp_path_factory):
    return link_pe(tmp_path_factory.mktemp("stub") / "stub.dll", "x86_64").read_bytes()


@pytest.mark.parametrize("settings", [
    *(f"SetCompressor {solid} {codec}" for codec in ("zlib", "bzip2", "lzma") for solid in ("", "/SOLID")),
    "SetCompress off", "Unicode false", "Target amd64-unicode", "CRCCheck off"])
def test_nsis(rea, tmp_path, settings):
    installer = nsis(tmp_path, FILES, settings)
    listing = Listing(rea, installer)
    assert (listing.format, listing.files) == ("nsis", hashes(FILES))
    assert set(listing.hashes_of("slice")) == {"[before archive]", "[install script]", "[compiled script]"}
    assert text_of(rea, installer, "lib/café.ini") == "x=1\n"


def test_what_an_nsis_script_does(rea, tmp_path):
    write(tmp_path / "other.txt", b"other")
    installer = nsis(tmp_path, {"a.txt": b"first"}, script=r"""
        File /oname=a.txt other.txt
        SetOutPath $INSTDIR\..\up
        File other.txt
        File /oname=$SMSTARTUP\run.txt other.txt
        WriteRegStr HKCU "Software\Demo" Path "$APPDATA\$R1"
        ExecWait '"$INSTDIR\a.exe" /quiet'
        nsExec::Exec "cmd /c dir"
        WriteUninstaller $INSTDIR\remove.exe
        SectionEnd
        Section Uninstall
        ExecShell open https://bye.example""")
    files = Listing(rea, installer, "--expand-depth", 1).files
    assert files.pop("$PLUGINSDIR/nsExec.dll")
    assert files == hashes({"a.txt": b"first"} | dict.fromkeys(
        ["a.txt [copy 2]", "[parent]/up/other.txt", "$SMSTARTUP/run.txt"], b"other"))
    assert text_of(rea, installer, "[install commands]").splitlines() == [
        r'Exec "$\"$INSTDIR\a.exe$\" /quiet" - 1', 'Push "cmd /c dir"',
        r'CallInstDLL "$PLUGINSDIR\nsExec.dll" "Exec"']
    assert r'"Software\Demo" "Path" "$APPDATA\$R1"' in text_of(rea, installer, "[install script]")
    assert "https://bye.example" in text_of(rea, installer, "[uninstaller]/[install commands]")


def test_the_stored_blocks_of_nsis_2(rea, tmp_path):
    def made(name_size):
        settings = f"SetCompress off\nCRCCheck off\nUnicode false\nName {'n' * name_size}"
        return nsis(tmp_path, {"a": b"plain"}, settings).read_bytes()

    data = made(2)
    start = data.index(b"NullsoftInst") + 20
    # Its fourth byte is then that of a block which is compressed by itself.
    data = made(2 + (0x80 - data[start]) % 256)
    assert data[start] == 0x80
    solid = b"\1" + struct.pack("<H", len(data) - start) + data[start:]
    installer = write(tmp_path / "old.exe", data[:start - 4] + struct.pack("<I", 28 + len(solid)) + solid)
    assert Listing(rea, installer).files == hashes({"a": b"plain"})


def test_a_damaged_nsis_installer_is_refused(rea, tmp_path):
    installer = nsis(tmp_path, FILES, "SetCompress off")
    assert "fails its CRC check" in refusal(rea, flipped(installer, -999))[1]
    assert "truncated" in refusal(rea, write(tmp_path / "cut", installer.read_bytes()[:-999]))[1]


def test_an_installer_is_still_a_program_and_opens_inside_an_archive(rea, tmp_path):
    installer = nsis(tmp_path, {"a.txt": b"a"})
    assert '"pe"' in rea.run("analyze", installer, "--json").stdout
    package = write(tmp_path / "a.zip", simple_zip({"setup.exe": installer.read_bytes()}))
    assert Listing(rea, package, "--expand-depth", 1).files["setup.exe/a.txt"] == sha256(b"a")
    assert "read me.txt" in rea.run("grep", nsis(tmp_path, FILES), "alpha").stdout


def test_msi(rea, tmp_path):
    installer = msi(tmp_path, FILES)
    run("msiextract", "-C", "out", installer, cwd=tmp_path)
    extracted = {str(path.relative_to(tmp_path / "out")): path.read_bytes()
                 for path in (tmp_path / "out").rglob("*") if path.is_file()}
    listing = Listing(rea, installer)
    assert (listing.format, listing.files) == ("msi", hashes(extracted)) and len(extracted) == len(FILES)
    assert "ProductName\tDemo\n" in text_of(rea, installer, "[tables]/Property")
    assert text_of(rea, installer, "Program Files/Demo App/lib/café.ini") == "x=1\n"
    assert "truncated" in refusal(rea, write(tmp_path / "cut", installer.read_bytes()[:-600]))[1]


def test_an_msi_without_its_cabinet_names_the_files_that_it_lacks(rea, tmp_path):
    installer = msi(tmp_path, {"a.txt": b"a"})
    run("msibuild", installer, "-a", "media.cab", write(tmp_path / "other", b"no cabinet"))
    listing = Listing(rea, installer)
    assert "beside the installer" in listing.entries["Program Files/Demo App/a.txt"]["limitations"][0]
    assert listing.hashes_of("slice")["[streams]/media.cab"] == sha256(b"no cabinet")


@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_cabinets(rea, tmp_path, flags):
    run("gcab", "-c", *flags, "../a.cab", *FILES, cwd=write_tree(tmp_path / "tree", FILES))
    listing = Listing(rea, tmp_path / "a.cab")
    assert (listing.format, listing.files) == ("cab", hashes(FILES))
    assert "checksum" in refusal(rea, flipped(tmp_path / "a.cab", 5000))[1]


def test_files_of_a_cabinet_may_share_their_bytes(rea, tmp_path):
    cabinet = write(tmp_path / "a.cab",
                    cabinet_of(b"onetwo", (b"a", 0, 3), (b"b", 3, 3), (b"d\\c", 0, 3), (b"e", 2, 2)))
    assert Listing(rea, cabinet).files == hashes({"a": b"one", "b": b"two", "d/c": b"one", "e": b"et"})
    assert text_of(rea, cabinet, "d/c") == "one"


def test_archives_behind_a_program(rea, tmp_path, stub):
    run(SEVEN_ZIP, "a", tmp_path / "a.7z", ".", cwd=write_tree(tmp_path / "tree", FILES))
    packed = (tmp_path / "a.7z").read_bytes()
    settings = b';!@Install@!UTF-8!\nRunProgram="a.exe"\n;!@InstallEnd@!'
    listing = Listing(rea, write(tmp_path / "a.exe", stub + settings + packed + b"signed"))
    assert (listing.format, listing.files) == ("7z", hashes(FILES))
    assert listing.hashes_of("slice") == hashes(
        {"[before archive]": stub, "[install commands]": settings, "[after archive]": b"signed"})

    bundle = stub + cabinet_of(b"1", (b"a", 0, 1)) + b"signed" + cabinet_of(b"2", (b"b", 0, 1))
    listing = Listing(rea, write(tmp_path / "b.exe", bundle))
    assert listing.files == hashes({"a": b"1", "b": b"2"})
    assert listing.hashes_of("slice") == hashes({"[before archive]": stub, "[between members]": b"signed"})


@pytest.mark.parametrize("flag", ["--gzip", "--xz", "--zstd", "--lz4", "--nocomp"])
def test_makeself(rea, tmp_path, flag):
    installer = makeself(tmp_path, FILES, flag, "--complevel", 1)
    listing = Listing(rea, installer)
    assert (listing.format, listing.files) == ("makeself", hashes(FILES))
    assert text_of(rea, installer, "[install commands]") == "./setup.sh\n"


def test_makeself_encoded_as_text_is_not_called_clean(rea, tmp_path):
    review = rea.ok("review", makeself(tmp_path, FILES, "--base64"))["evidence"]["normalized_result"]
    assert "not_examined" in [finding["kind"] for finding in review["findings"]]


def test_makeself_with_an_appended_archive(rea, tmp_path):
    installer = makeself(tmp_path, {"a": b"1"})
    run("makeself", "--append", write_tree(tmp_path / "more", {"b": b"2"}), installer)
    assert Listing(rea, installer).files == hashes({"a": b"1", "b": b"2"})


@pytest.mark.parametrize("link, machine", [(link_pe, "x86_64"), (link_macho, "x86_64"),
                                           (link_bare_elf, "x86_64-linux-gnu")])
def test_pyinstaller(rea, tmp_path, link, machine):
    modules = pyz_of({"demo": "x = 1", "demo.part": "y = 2"})
    archive = pyinstaller_archive(("main", "s", bytecode("import demo")), ("PYZ.pyz", "z", modules),
                                  ("data\\a.txt", "x", b"a"), ("b.txt", "n", b"data/a.txt\0"),
                                  ("v", "o", b""))
    program = link(tmp_path / "stub", machine).read_bytes() + archive
    listing = Listing(rea, write(tmp_path / "a.zip", simple_zip({"app": program})), "--expand-depth", 2)
    header = importlib.util.MAGIC_NUMBER + bytes(12)
    assert listing.files == hashes({
        "app": program, "app/main": bytecode("import demo"), "app/PYZ.pyz": modules, "app/data/a.txt": b"a",
        "app/main/main.pyc": header + bytecode("import demo"),
        "app/PYZ.pyz/demo/__init__.pyc": header + bytecode("x = 1", "demo"),
        "app/PYZ.pyz/demo/part.pyc": header + bytecode("y = 2", "demo.part")})
    assert listing.entries["app/b.txt"]["link_target"] == "data/a.txt"
    assert "script main\n" in text_of(rea, tmp_path / "a.zip", "app/[table of contents]")


def test_a_pyinstaller_member_cannot_outgrow_its_size(rea, tmp_path, stub):
    archive = pyinstaller_archive(("a", "x", bytes(5000))).replace(struct.pack(">I", 5000),
                                                                   struct.pack(">I", 50))
    assert "more bytes than it declares" in refusal(rea, write(tmp_path / "app", stub + archive))[1]
