"""`rea diff` on programs that are packed: it covers the payload and what unpacks it."""
import gzip
import json
import lzma
import random
from pathlib import Path

import pytest
from diff_inputs import compile_program, tarball
from installers import bytecode, makeself, msi, nsis, pyinstaller_archive, pyz_of, run
from native_programs import compile_object
from packages import simple_zip, write

QUIET, LOUD = (f'int {name}(char*); int main() {{ return {name}("a"); }}' for name in ("puts", "system"))


def compare(rea, old, new):
    return rea.ok("diff", old, new)["evidence"]["normalized_result"]


def kinds(result):
    return {finding["path"]: finding["kind"] for finding in reversed(result["findings"])}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return [compile_program(folder / name, source).read_bytes()
            for name, source in (("a", QUIET), ("b", LOUD))]


def test_the_payload_of_an_nsis_installer(rea, tmp_path, programs):
    old, new = (nsis(tmp_path / host, {"app.exe": program, "settings.ini": f"url=https://{host}/\n".encode()})
                for host, program in zip(("a.test", "relay.demo.example"), programs))
    expected = {"app.exe": "new_capability", "settings.ini": "new_host"}
    assert kinds(compare(rea, old, new)) == expected
    old, new = (write(path.with_suffix(".zip"), simple_zip({"s.exe": path.read_bytes()}))
                for path in (old, new))
    assert kinds(compare(rea, old, new)) == {f"s.exe/{path}": kind for path, kind in expected.items()}


def test_every_part_of_an_nsis_installer_is_compared(rea, tmp_path):
    def made(name, settings="", script=""):
        return nsis(tmp_path / name, {"a.txt": b"a"}, f"CRCCheck off\n{settings}", script)

    old = made("old")
    assert compare(rea, old, made("again"))["status"] == "unchanged"
    runs = made("runs", script="Exec calc")
    assert kinds(compare(rea, old, runs))["[install commands]"] == "install_script"
    assert "[install script]" in kinds(compare(rea, old, made("writes", script="WriteRegStr HKCU a b c")))
    assert "[compiled script]" in kinds(compare(rea, old, made("silent", "SilentInstall silent")))
    data = old.read_bytes()
    assert list(kinds(compare(rea, old, write(tmp_path / "longer", data + b"more")))) == ["[after archive]"]
    patched = data[:0x500] + b"\xcc" + data[0x501:]
    assert list(kinds(compare(rea, old, write(tmp_path / "patched", patched)))) == ["[before archive]"]


RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


@pytest.mark.parametrize("script, starts", [
    (rf'WriteRegStr HKCU "{RUN_KEY}" Demo "$INSTDIR\a.exe"', True),
    (rf'StrCpy $0 "{RUN_KEY.upper()}Once"' + '\nWriteRegStr HKLM $0 Demo a.exe', True),
    (r'WriteRegExpandStr HKLM "SYSTEM\CurrentControlSet\Services\demo" ImagePath a.exe', True),
    (r'CreateShortcut "$SMSTARTUP\a.lnk" "$INSTDIR\a.exe"', True),
    (rf'DeleteRegValue HKCU "{RUN_KEY}" Demo', False),
    (r'WriteRegStr HKLM "Software\Microsoft\Windows\CurrentVersion\Uninstall\Demo" ImagePath a', False)])
def test_what_an_nsis_installer_has_windows_start(rea, tmp_path, script, starts):
    old, new = (nsis(tmp_path / name, {"a.txt": b"a"}, "SetCompressor zlib", text)
                for name, text in (("old", ""), ("new", script)))
    assert kinds(compare(rea, old, new)).get("[autostart]") == ("autostart" if starts else None)


@pytest.mark.parametrize("content, path", [
    (f'<RegistryValue Root="HKCU" Key="{RUN_KEY}" Name="Demo" Type="string" Value="a.exe"/>', "[autostart]"),
    ('<ServiceInstall Id="s" Name="demo" Type="ownProcess" Start="auto" ErrorControl="normal"/>',
     "[autostart]"),
    ('<Shortcut Id="s" Name="Demo" Target="[APP]a.txt"/>', "[autostart]"),
    ('<File Id="s" Name="a.vbs" Source="files/a.txt"/>', "StartupFolder/a.vbs")])
def test_what_an_msi_has_windows_start(rea, tmp_path, content, path):
    setting = r'<RegistryValue Root="HKCU" Key="Software\Demo" Name="a" Type="string" Value="1"/>'
    old, new = (msi(tmp_path / name, {"a.txt": b"a"}, at_startup=setting + more)
                for name, more in (("old", ""), ("new", content)))
    assert kinds(compare(rea, old, new))[path] == "autostart"
    for installer, count in ((old, 0), (new, 1)):
        findings = rea.ok("review", installer)["evidence"]["normalized_result"]["findings"]
        assert [finding["kind"] for finding in findings].count("autostart") == count


def test_what_an_msi_and_a_makeself_installer_run(rea, tmp_path, programs):
    action = '<CustomAction Id="go" FileKey="f0" ExeCommand="/now"/>'
    found = kinds(compare(rea, msi(tmp_path / "1", {"a.exe": programs[0]}),
                          msi(tmp_path / "2", {"a.exe": programs[1]}, action)))
    assert found["[install commands]"] == "install_script"
    assert found["Program Files/Demo App/a.exe"] == "new_capability"
    old, new = (makeself(tmp_path / word, {"setup.sh": f"#!/bin/sh\necho {word}\n".encode()})
                for word in "ab")
    assert kinds(compare(rea, old, new))["setup.sh"] == "install_script"


@pytest.mark.parametrize("is_in_section", [False, True])
def test_the_code_of_a_pyinstaller_program(rea, tmp_path, programs, is_in_section):
    def frozen(name, source):
        archive = pyinstaller_archive(("main", "s", bytecode(source)),
                                      ("PYZ.pyz", "z", pyz_of({"part": source})))
        if not is_in_section:
            return write(tmp_path / name, programs[0] + archive)
        run("objcopy", "--add-section", f"pydata={write(tmp_path / 'archive', archive)}",
            write(tmp_path / name, programs[0]))
        return tmp_path / name

    findings = compare(rea, frozen("old", "import os"),
                       frozen("new", "import os; os.system('up https://s.demo.example')"))["findings"]
    for finding in findings:
        assert finding["level"] == "high"
        assert "s.demo.example" in json.dumps(finding) and "system" in json.dumps(finding)
    assert set(kinds({"findings": findings})) == {"main/main.pyc", "PYZ.pyz/part.pyc"}


def test_a_program_packed_with_upx_is_named_as_packed(rea, tmp_path):
    def packed(seed):
        noise = ",".join(map(str, random.Random(seed).randbytes(8000)))
        data = compile_program(tmp_path / str(seed),
                               f'asm(".text; .globl main; main: .byte {noise}");').read_bytes()
        return write(tmp_path / str(seed), data[:9] + b"UPX!" + data[13:])

    result = compare(rea, packed(1), packed(2))
    assert result["status"] == "unknown" and "packed with UPX" in json.dumps(result)
    assert "No function changed" not in json.dumps(result)
    assert "packed with UPX" in rea.run("analyze", tmp_path / "2").stdout


@pytest.mark.parametrize("suffix, pack", [(".xz", lzma.compress), (".gz", gzip.compress),
                                          (".zst", lambda data: run("zstd", data=data))])
def test_compressed_modules(rea, tmp_path, suffix, pack):
    def module(name, first, second):
        source = f"int reset() {{ return {first}(1) + 1; }} int wait() {{ return {second}(2) + 2; }}"
        code = compile_object(tmp_path / name, "x86_64-linux-gnu", source="int nap(int), doze(int);" + source)
        return write(tmp_path / f"{name}.ko{suffix}", pack(Path(code).read_bytes()))

    old, new = module("old", "nap", "doze"), module("new", "doze", "nap")
    for pair in ((old, new), [write(path.with_suffix(".tgz"), tarball({f"a.ko{suffix}": path.read_bytes()}))
                              for path in (old, new)]):
        (finding,) = compare(rea, *pair)["findings"]
        assert finding["kind"] == "native_code" and "2 functions changed" in finding["summary"]
    assert "doze" in rea.run("decompile", new, "reset").stdout
    assert rea.ok("review", new)["evidence"]["normalized_result"]["status"] == "reviewed"


def test_the_objects_of_a_static_library(rea, tmp_path):
    for name, source in (("old", QUIET), ("new", LOUD)):
        (tmp_path / name).mkdir()
        run("llvm-ar-19", "q", tmp_path / f"{name}.a",
            compile_object(tmp_path / name / "a", "x86_64-linux-gnu", source=source))
    assert kinds(compare(rea, tmp_path / "old.a", tmp_path / "new.a")) == {"a.o": "new_capability"}
