"""The function tools on .NET, WebAssembly and Python bytecode."""
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

import bytecode_inputs as tools
from diff_inputs import zipped
from packages import write

CSHARP = """
    using System; using System.Collections.Generic; using System.Runtime.InteropServices;
    namespace Shop {
      public class Box<T> { public T Item; public T Take() { return Item; } }
      public class Till {
        static long total;
        [DllImport("libc", EntryPoint = "getpid")] static extern int Id();
        public long Sum(int cents) { return total += cents * 5000000000L + (long)(cents * 2.5); }
        public long Sum(Box<string> box, int[,] grid) { return box.Take().Length + grid[0, 1] + Id(); }
        [Obsolete("use the other till")] public int Open(int drawer) {
          try {
            switch (drawer) { case 1: case 2: return 7; case 3: return -200; case 4: drawer += 300; break; }
            System.Diagnostics.Process.Start("drawer is jammed");
          } catch (System.IO.IOException) when (drawer > 1) { throw new Exception("naïve 😀"); }
          finally { total = 0; }
          return drawer;
        }
        IEnumerable<int> Each(List<int> all) { foreach (var n in all.FindAll(n2 => n2 > 2)) yield return n; }
        static void Main() { new Till().Open(1); }
      }
    }"""

WAT = """(module
    (import "env" "log" (func $log (param i32 i32)))
    (memory 1 1 shared) (table 1 funcref) (elem (i32.const 0) $add) (tag $fault (param i32))
    (global $total (mut i64) (i64.const 0))
    (data (i32.const 1024) "drawer is jammed\\00packed onepacked two")
    (func $add (param i32) (result i32) (local v128)
      (global.set $total (i64.const -5000000000))
      (local.set 1 (i8x16.shuffle 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
        (v128.load8_lane offset=3 1 (i32.const 0) (local.get 1)) (f32x4.splat (f32.const 2.5))))
      (memory.copy (i32.const 0) (i32.const 1) (i32.trunc_sat_f64_s (f64.const 1e300)))
      (i32.atomic.rmw.add (i32.const 8) (i32.load offset=2048 (local.get 0))))
    (func $open (param i32)
      (block (loop (br_table 0 1 (local.get 0))))
      (if (local.get 0) (then (call $log (i32.const 1024) (local.get 0)))
        (else (call $log (i32.const 1051) (i32.const 10))))
      (try (do (drop (call_indirect (param i32) (result i32) (i32.const 1) (i32.const 0))))
        (catch $fault drop)))
    (func $main (export "main") (call $open (i32.const 1))))"""

PYTHON = '''
import os.path, subprocess as sub
from urllib.request import urlopen as fetch
from . import ledger

class Till:
    def __init__(self, *drawers, name="till", **rest):
        self.cents = [2 ** 70, -1.5, b"raw", None, ("in a tuple", 3)]

    def open(self, drawer):
        "Opens it."
        try:
            sub.run(["drawer is jammed" if drawer else f"{drawer:>4}", self.label(drawer or 1)], check=True)
        except OSError as fault:
            raise ValueError("naïve 😀") from fault
        return fetch(os.path.join(*(str(n) for n in range(drawer) if n in {1, 2}))).read()

    def label(self, drawer):
        import shlex
        def inner():
            return drawer
        return shlex.quote(inner()) + ledger.note() + __import__("json").dumps(1)

def main():
    Till.open(Till(), 1)
'''


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bytecode")
    return {"dotnet": tools.compile_csharp(folder, CSHARP, name="Shop.exe").read_bytes(),
            "wasm": tools.assemble_wasm(folder, WAT).read_bytes(), "pyc": tools.compile_python(PYTHON)}


@pytest.fixture
def files(programs, tmp_path):
    return {format: write(tmp_path / f"shop.{format}".replace("dotnet", "exe"), data)
            for format, data in programs.items()}


FORMATS = pytest.mark.parametrize("format", ["dotnet", "wasm", "pyc"])
OPEN = {"dotnet": "Shop.Till.Open", "wasm": "open", "pyc": "shop.Till.open"}
MAIN = {"dotnet": "Shop.Till.Main", "wasm": "main", "pyc": "shop.main"}


def result(rea, *arguments):
    return rea.ok(*arguments)["normalized_result"]


def related(rea, target, procedure, part):
    return [item["name"] for item in result(rea, "function", target, procedure)[part]["items"]]


def users(rea, target, text, *flags):
    found = result(rea, "trace", target, text, *flags)["references"]
    return [each["containing_procedure"]["procedure"]["name"] for each in found]


def by_rea(mcp, path):
    """The procedures that have code: their names, addresses and lines."""
    def ask(tool, **arguments):
        return mcp.ok(tool, target=str(path), **arguments)["normalized_result"]
    items = []
    while page := ask("list_procedures", offset=len(items), limit=500)["items"]:
        items += page
    for item in items:
        text = ask("procedure_assembly", procedure=item["address"], limit=1000000)
        found = re.findall(r"^(0x\w+): (\S+) ?(.*)", text, re.M)
        lines = [(int(at, 16), name, rest) for at, name, rest in found]
        if lines:
            yield item["value"], int(item["address"], 16), lines


def wasm_by_rea(mcp, path):
    for _, start, lines in by_rea(mcp, path):
        callees = {}
        if any(name in ("call", "return_call", "ref.func") for _, name, _ in lines):
            ask = {"target": str(path), "procedure": hex(start), "direction": "outgoing",
                   "max_instructions": 5000}
            for offset in range(0, 5000, 500):
                page = mcp.ok("procedure_references", offset=offset, limit=500, **ask)["normalized_result"]
                callees |= {int(each["source_address"], 16): int(each["target_address"], 16)
                            for each in page["references"]["items"]}
                if len(page["references"]["items"]) < 500:
                    break
        yield start, [tools.wasm_line(*line, callees) for line in lines[:5000]]


def last_part(name):
    return re.sub(r"(\(.*\))?( #\d+)?$", "", name).split(".")[-1]


def both_readings(mcp, path, python=sys.executable):
    if path.suffix == ".wasm":
        return wasm_by_rea(mcp, path), [(start, lines[:5000]) for start, lines in tools.by_wasm_objdump(path)]
    is_python = path.suffix == ".pyc"
    as_line = tools.python_line if is_python else tools.il_line
    ours = [(last_part(name), [as_line(start, *line) for line in lines])
            for name, start, lines in by_rea(mcp, path)]
    theirs = tools.by_dis(path, python) if is_python else tools.by_monodis(path)
    return ours, [(name, lines) for name, lines in theirs if lines]


def check_agreement(mcp, path, python=sys.executable):
    ours, theirs = (Counter((name, repr(lines), len(lines)) for name, lines in side)
                    for side in both_readings(mcp, path, python))
    print(f"agreed: {path}: {(ours & theirs).total()} of {theirs.total()} procedures,",
          f"{sum(length for _, _, length in (ours & theirs).elements())} instructions")
    assert theirs and sorted(ours - theirs)[:3] == sorted(theirs - ours)[:3] == []


@FORMATS
def test_the_disassembly_is_that_of_the_format_s_own_tool(mcp, files, format):
    check_agreement(mcp, files[format])


@pytest.mark.parametrize("entry", os.environ.get("BYTECODE_FILES", "").split())
def test_so_is_that_of_real_files(mcp, tmp_path, entry):
    """Each is PATH, or PATH:PYTHON for a .pyc of another version. `-s` shows the counts."""
    path, *python = entry.split(":")
    check_agreement(mcp, write(tmp_path / Path(path).name, Path(path).read_bytes()), *python)


@FORMATS
def test_from_a_string_to_its_function_and_its_caller(rea, files, format):
    answer = rea.ok("analyze", files[format])
    assert answer["subject"]["format"] == format
    assert not any("not read" in limitation for limitation in answer["limitations"])
    assert users(rea, files[format], "is jammed") == [OPEN[format]]
    assert related(rea, files[format], OPEN[format].split(".")[-1], "callers") == [MAIN[format]]
    error = rea.error("decompile", files[format], OPEN[format])
    assert (error["code"], error["details"]["reason"]) == ("capability_unavailable", "no_decompiler")


@FORMATS
def test_a_member_is_known_by_its_bytes(rea, programs, tmp_path, format):
    package = write(tmp_path / "shop.zip", zipped({"shop": programs[format]}))
    assert users(rea, package, "is jammed", "--document", "shop") == [OPEN[format]]


@FORMATS
def test_a_damaged_file_says_so(rea, programs, tmp_path, format):
    data = programs[format]
    place = {"dotnet": b"\x17\x28", "wasm": b"\x41\x01\x10\x02", "pyc": b"\x97\x00"}[format]
    broken = write(tmp_path / "broken", data.replace(place, b"\xf7" + place[1:], 1))
    if format != "pyc" or sys.version_info[:2] in ((3, 11), (3, 12)):
        assert re.search("not read in full: .*opcode", "\n".join(rea.ok("analyze", broken)["limitations"]))
    cut = rea.run("analyze", write(tmp_path / "cut", data[:len(data) // 2]), "--format", "text")
    assert re.search(r"not read in full|cannot be read as", cut.stdout + cut.stderr)


def test_overloads_generics_and_native_functions(rea, files):
    target = files["dotnet"]
    assert "Shop.Till.Sum(int32)" in str(rea.error("function", target, "Sum"))
    assert related(rea, target, "Sum(int32)", "callees") == []
    assert related(rea, target, "Box.Take", "callers") == ["Shop.Till.Sum(Shop.Box<string>, int32[,])"]
    assert related(rea, target, "Till.Id", "callees") == ["getpid"]
    assert users(rea, target, "naïve 😀") == ["Shop.Till.Open"]
    assert "use the other till" in rea.run("search", target, "other till").stdout
    lines = "\n".join(result(rea, "function", target, "Open", "--include-assembly")["assembly"]["items"])
    process = "[System]System.Diagnostics.Process"
    assert f"call class {process} {process}::Start(string)" in lines
    assert " ; filter for 0x" in lines and " ; finally for 0x" in lines


def test_the_assemblies_of_a_nuget_package_are_one_program(rea, programs, tmp_path):
    write(tmp_path / "Shop.exe", programs["dotnet"])
    source = "class Client { int Pay(Shop.Till till) { return till.Open(2); } }"
    client = tools.compile_csharp(tmp_path, source, f"-r:{tmp_path / 'Shop.exe'}", name="Client.dll")
    files = {"lib/net45/Client.dll": client.read_bytes(), "lib/net45/Shop.exe": programs["dotnet"]}
    package = write(tmp_path / "shop.nupkg", zipped(files))
    assert sorted(related(rea, package, "Till.Open", "callers")) == ["Client.Pay", "Shop.Till.Main"]


def test_wasm_imports_and_packed_strings(rea, files, tmp_path):
    assert related(rea, files["wasm"], "open", "callees") == ["env.log"]
    assert users(rea, files["wasm"], "packed two") == ["open"]
    assert users(rea, tools.assemble_wasm(tmp_path, WAT, names=False), "is jammed") == ["func2"]


def test_python_calls_are_followed_through_the_stack_and_across_files(rea, programs, tmp_path):
    files = {"site-packages/shop/__pycache__/till.cpython-311.pyc": programs["pyc"],
             "site-packages/shop/ledger.pyc": tools.compile_python("def note(): pass")}
    package = write(tmp_path / "shop.zip", zipped(files))
    assert {"shop.till.Till.label", "subprocess.run", "ValueError", "os.path.join", "urllib.request.urlopen",
            "?.read"} <= set(related(rea, package, "open", "callees"))
    assert set(related(rea, package, "label", "callees")) == {
        "shop.till.Till.label.inner", "shlex.quote", "shop.ledger.note", "__import__", "json.dumps"}
    assert related(rea, package, "note", "callers") == ["shop.till.Till.label"]
    assert related(rea, package, "Till.__init__", "callers")[-1] == "shop.till.main"


def test_the_opcodes_are_those_of_this_python():
    folder = Path(__file__).parents[3] / "workers/python"
    row = tools.output(sys.executable, "-B", folder / "opcode_row.py")
    assert row in (folder / "opcodes.cpp").read_text()


def test_another_python_is_refused_by_its_number(rea, programs, tmp_path):
    package = write(tmp_path / "old.zip", zipped({"old.pyc": b"\x42\x0d" + programs["pyc"][2:]}))
    assert "3394" in rea.error("analyze", package)["message"]
