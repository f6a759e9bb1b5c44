"""`rea review` on .NET, WebAssembly and Python bytecode."""
import random

import pytest

from bytecode_inputs import assemble_wasm, compile_csharp, compile_python
from diff_inputs import compile_program, zipped
from installers import bytecode, pyinstaller_archive, pyz_of
from packages import write

CSHARP = """using System.Runtime.InteropServices;
    namespace Shop.Front { public class Till {
      [DllImport("libc")] static extern int setuid(int user);
      void Open(string drawer) { System.Diagnostics.Process.Start(drawer); }
      string Report() { return new System.Net.WebClient().DownloadString("https://203.0.113.9/till"); }
      string Key(string home) { return home + "/.ssh/id_rsa"; }
    }}"""

WAT = """(module (import "env" "system" (func $system (param i32)))
    (import "wasi_snapshot_preview1" "sock_open" (func $open))
    (memory 1) (table 1 funcref) (elem (i32.const 0) $open) (data (i32.const 1024) "cat ~/.npmrc")
    (func $checkout (call $system (i32.const 1024))))"""

PYTHON = '''"""See https://module.acme.dev and ~/.netrc."""
from os import system as run
import ctypes
class Till:
    """See https://class.acme.dev."""
    def open(self, drawer):
        """See https://method.acme.dev."""
        run(drawer)
def update():
    return ctypes.CDLL("libtill.so"), "https://updates.acme.dev/till"
'''


@pytest.fixture
def review(rea):
    return lambda path: rea.ok("review", path, "--all")["evidence"]["normalized_result"]


def places(result):
    return {finding["kind"]: finding["quoted"]["places"] for finding in result["findings"]}


def shown(result):
    return {kind: [(place.get("function"), place["text"]) for place in found]
            for kind, found in places(result).items()}


def code_files(result):
    return {fact["label"]: fact["values"] for fact in result["about"]["quoted"]["facts"]}


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    return compile_csharp(tmp_path_factory.mktemp("assembly"), CSHARP)


def test_an_assembly_shows_its_calls_and_strings_and_is_not_native(review, assembly):
    result = review(assembly)
    assert (result["status"], code_files(result)) == ("reviewed", {"Code files": ["1 .NET"]})
    assert shown(result) == {
        "runs_programs": [("Till.Open", "Process.Start")],
        "uses_network": [("Till.Report", "WebClient..ctor"), ("Till.Report", "WebClient.DownloadString")],
        "reads_secrets": [("Till.Key", "/.ssh/id_rsa")], "takes_privileges": [("Till.setuid", "setuid")],
        "hosts": [("Till.Report", "https://203.0.113.9/till")]}


def test_what_an_assembly_holds_beside_its_il_is_named(review, assembly, tmp_path):
    usual = assembly.read_bytes()
    runtime = usual.index(b"H\0\0\0\2\0\5\0")
    loader = compile_csharp(tmp_path, CSHARP, f"-resource:{assembly}", name="Loader.dll")
    result = review(write(tmp_path / "a.zip", zipped({
        "overlay.dll": usual + random.Random(1).randbytes(500), "loader.dll": loader.read_bytes(),
        "ready.dll": usual[:runtime + 64] + b"\1" + usual[runtime + 65:],
        "mixed.dll": usual[:runtime + 16] + b"\0" + usual[runtime + 17:]})))
    causes = {place["path"]: place["text"] for place in places(result)["not_examined"]}
    for path, cause in ("overlay.dll", "nothing refers"), ("loader.dll", "embeds"), \
                       ("ready.dll", "precompiled"), ("mixed.dll", "managed code"):
        assert cause in causes[path]
    assert [place["path"] for place in places(result)["native_code"]] == ["mixed.dll"]
    assert len(places(result)["runs_programs"]) == 3


def test_a_webassembly_module_shows_its_imports_called_or_not(review, tmp_path):
    result = review(assemble_wasm(tmp_path, WAT))
    assert code_files(result) == {"Code files": ["1 WebAssembly"]}
    assert shown(result) == {"runs_programs": [("checkout", "env.system")],
                             "uses_network": [(None, "wasi_snapshot_preview1.sock_open")],
                             "reads_secrets": [("checkout", "cat ~/.npmrc")]}


@pytest.mark.parametrize("padding", [0, 200_000], ids=["plain", "mostly text"])
def test_a_pyc_shows_what_its_source_would(review, tmp_path, padding):
    source = PYTHON.replace("import ctypes", f"import ctypes; TEXT = '{'a ' * padding}'")
    result = review(write(tmp_path / "shop.pyc", compile_python(source)))
    assert code_files(result) == {"Code files": ["1 Python bytecode"]}
    assert shown(result) == {"runs_programs": [("shop.<module>", "os.system"),
                                               ("shop.Till.open", "os.system")],
                             "loads_code": [("shop.update", "ctypes.CDLL")],
                             "hosts": [("shop.update", "https://updates.acme.dev/till")]}


def test_a_cache_counts_only_for_what_its_source_does_not_show(review, tmp_path):
    cache = compile_python(PYTHON + "def check(): return 'https://other.acme.dev', '/.pypirc'")
    found = places(review(write(tmp_path / "a.zip", zipped({
        "lib/shop.py": PYTHON, "lib/__pycache__/shop.cpython-311.pyc": cache}))))
    assert {kind: [place["path"].endswith(".pyc") for place in each] for kind, each in found.items()} == {
        "runs_programs": [False], "loads_code": [False], "reads_secrets": [True], "hosts": [True, False]}


def test_bytecode_that_is_not_read_is_named(review, tmp_path):
    sound = compile_python(PYTHON)
    files = {"cut.pyc": sound[:-40], "old.pyc": b"\3\xf3" + sound[2:]}
    result = review(write(tmp_path / "a.zip", zipped(files)))
    assert [place["path"] for place in places(result)["not_examined"]] == ["cut.pyc"]
    assert [(place["path"], place["level"]) for place in places(result)["binary"]] == [("old.pyc", "medium")]
    assert code_files(result)["Code in which calls are not recognised"] == ["1 other Python bytecode"]


def test_the_script_of_a_pyinstaller_program_comes_before_its_library(review, tmp_path):
    runs = "import os\ndef {}(): os.system('id')".format
    archive = pyinstaller_archive(("pyiboot01_bootstrap", "s", bytecode(runs("boot"))),
                                  ("till", "s", bytecode(runs("start"))),
                                  ("PYZ.pyz", "z", pyz_of({"part": runs("help")})))
    loader = compile_program(tmp_path / "loader", "int main() {}").read_bytes()
    result = review(write(tmp_path / "till", loader + archive))
    assert [(place["function"], place["reach"]) for place in places(result)["runs_programs"]] == [
        ("till.start", "entry_point"), ("part.help", "library"), ("pyiboot01_bootstrap.boot", "library")]
    assert result["status"] == "reviewed"
