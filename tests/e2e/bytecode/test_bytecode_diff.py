"""`rea diff` on .NET, WebAssembly and Python bytecode."""
import struct

import pytest

from bytecode_inputs import assemble_wasm, compile_csharp, compile_python
from diff_inputs import write_pair, zipped

CSHARP = """using System;
    public class Till {{
      {first}
      const int Limit = {limit};
      static readonly int[] Coins = {{1, 2, 5, 10, 20, {coin}}};
      struct Pair {{ {fields} }}
      [Obsolete("{reason}")] bool Allowed(int level) {{
        try {{ return 9 / level > 1; }} catch ({fault}) {{ return false; }}
      }}
      Func<int> Later(int n) {{ return () => n + 1; }}
      string Open(string drawer) {{ {statement} return "{text}"; }}
    }}"""
USUAL = {"first": "", "limit": 10, "coin": 50, "fields": "public int a; public long b;", "reason": "old",
         "fault": "ArithmeticException", "statement": "", "text": r"open\ud800"}

WAT = """(module (import "env" "log" (func $log (param i32)))
    (import "env" "system" (func $system (param i32)))
    (memory 1) (table 1 funcref) (elem (i32.const 0) $one) (global (mut i32) (i32.const 7))
    (data (i32.const 1024) "drawer is jammed") {functions})"""
FUNCTIONS = ['(func $one (call $log (i32.const 1)))', '(func $two (call $log (i32.const 1024)))',
             '(func (export "main") (call $one) (call $two))']

PYTHON = '''import os
def allowed(level):
    "Says who may."
    try:
        return 9 / level
    except ArithmeticError:
        return 0
def open_drawer(name):
    print(name)
'''


@pytest.fixture
def compare(rea, tmp_path):
    def run(name, old, new, *flags):
        files = ({name: old}, {name: new}) if name else (old, new)
        packages = write_pair(tmp_path, *files, zipped, ".zip")
        return rea.ok("diff", *packages, *flags)["evidence"]["normalized_result"]
    return run


def assembly_in(folder, *flags, **edits):
    return compile_csharp(folder, CSHARP.format(**USUAL | edits), *flags).read_bytes()


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return assembly_in(tmp_path_factory.mktemp("usual"))


def module_in(folder, functions=FUNCTIONS):
    return assemble_wasm(folder, WAT.format(functions="".join(functions)), names=False).read_bytes()


def facts(result, label):
    return [value for finding in result["findings"] for fact in finding["quoted"].get("facts", [])
            if fact["label"] == label for value in fact["values"]]


def functions(result):
    return {each["name"]: each for finding in result["findings"]
            for each in finding["quoted"].get("functions", [])}


def kinds(result):
    return {finding["kind"] for finding in result["findings"]}


def test_a_method_is_named_with_what_it_newly_calls(compare, usual, tmp_path):
    new = assembly_in(tmp_path, statement="System.Diagnostics.Process.Start(drawer);",
                      text="https://till.shop-updates.io/")
    result = compare("Shop.dll", usual, new)
    assert kinds(result) == {"new_capability"} and list(functions(result)) == ["Till.Open"]
    assert functions(result)["Till.Open"]["calls_gained"] == ["System.Diagnostics.Process.Start"]
    assert facts(result, "Runs programs") == ["Till.Open: System.Diagnostics.Process.Start"]
    assert facts(result, "New hosts") == ["till.shop-updates.io"]
    assert "Process::Start(string)" in str(compare("Shop.dll", usual, new, "--function", "Open")["findings"])


def test_another_build_of_an_assembly_is_noise(compare, usual):
    root = usual.index(b"BSJB")
    identifier = root + struct.unpack_from("<I", usual, usual.index(b"#GUID") - 8)[0]
    again = usual[:identifier] + bytes(range(16)) + usual[identifier + 16:]
    assert compare("Shop.dll", usual, again)["status"] == "noise_only"


def test_tokens_and_closures_that_only_moved_are_no_change(compare, usual, tmp_path):
    new = assembly_in(tmp_path, first="Func<string> Early(Uri page) { return () => page.Host; }")
    changed = functions(compare("Shop.dll", usual, new))
    assert "Till.Early" in changed and not any("Later" in name or "Open" in name for name in changed)


@pytest.mark.parametrize("edit, named", [
    ({"limit": 11}, "Limit"), ({"coin": 51}, "data of"), ({"fields": "public long b; public int a;"}, "Pair"),
    ({"reason": "new"}, "Till.Allowed"), ({"fault": "Exception"}, "Till.Allowed"),
    ({"text": r"open\ud801"}, "Till.Open")])
def test_all_that_an_assembly_says_counts(compare, usual, tmp_path, edit, named):
    result = compare("Shop.dll", usual, assembly_in(tmp_path, **edit))
    assert any(named in each for each in [*functions(result), *facts(result, "Declarations gained")])


def test_resources_count(compare, tmp_path):
    (tmp_path / "note.txt").write_text("a note to embed")
    old = assembly_in(tmp_path, f"-resource:{tmp_path / 'note.txt'}")
    [managed] = facts(compare("Shop.dll", old, old.replace(b"a note", b"a NOTE")), "Declarations gained")
    win32 = old.replace("Comments".encode("utf-16le"), "Commands".encode("utf-16le"))
    [native] = facts(compare("Shop.dll", old, win32), "Declarations gained")
    assert managed.startswith('resource "note.txt"') and native.startswith("Win32 resource /16/")


def test_native_parts_of_an_assembly_are_unknown(compare, usual):
    optional = struct.unpack_from("<I", usual, 0x3C)[0] + 24
    elsewhere = bytearray(usual)
    elsewhere[optional + 16] ^= 8
    runtime = usual.index(struct.pack("<IHH", 72, 2, 5))
    mixed = usual[:runtime + 16] + b"\0" + usual[runtime + 17:]
    precompiled = usual[:runtime + 64] + b"\1" + usual[runtime + 65:]
    pairs = {"entry.dll": (usual, bytes(elsewhere)), "overlay.dll": (usual, usual + bytes(range(256))),
             "mixed.dll": (mixed, mixed.replace(b"Allowed", b"Refused")), "ready.dll": (usual, precompiled)}
    result = compare(None, *({name: pair[side] for name, pair in pairs.items()} for side in (0, 1)), "--all")
    assert {each["path"] for each in result["findings"] if each["kind"] == "not_examined"} == set(pairs)


def test_a_function_without_a_name_is_followed_to_its_new_number(compare, tmp_path):
    old = module_in(tmp_path)
    assert compare("a.wasm", old, module_in(tmp_path, FUNCTIONS[::-1]))["status"] == "noise_only"
    edited = [each.replace("$log (i32.const 1024)", "$system (i32.const 1024)") for each in FUNCTIONS[::-1]]
    result = compare("a.wasm", old, module_in(tmp_path, edited))
    assert [(name, each["calls_gained"]) for name, each in functions(result).items()] == [
        ("func3", ["env.system"])]
    assert facts(result, "Runs programs") == ["func3: env.system"]


def test_the_entries_of_a_table_that_changed_are_named(compare, tmp_path):
    def module(order, entries):
        bodies = "".join(f"(func $f{number} (result i32) (i32.const {number}))" for number in order)
        elements = " ".join(f"$f{number}" for number in entries)
        text = f'(module (table 400 funcref) (elem (i32.const 0) {elements}) {bodies})'
        return assemble_wasm(tmp_path, text, names=False).read_bytes()

    def told(new):
        result = compare("a.wasm", module(range(300), range(300)), new)
        return [[line.removeprefix("elements 0 in table 0 at (i32.const 0), ")
                 for line in facts(result, f"Declarations {side}")] for side in ("lost", "gained")]

    assert told(module(range(300), [*range(250), 7, *range(251, 300)])) == [
        ["entry 250: func250"], ["entry 250: func7"]]
    assert told(module(range(300), [*range(250), 7, *range(250, 300)])) == [[], ["entry 250: func7"]]
    # The table has the same bytes, but the functions of its first and last entries have changed places.
    swapped = [299, *range(1, 299), 0]
    assert told(module(swapped, swapped)) == [["entry 0: func299", "entry 299: func0"],
                                              ["entry 0: func0", "entry 299: func299"]]


def test_swapped_lambdas_are_shown_under_their_new_names(compare):
    old, new = (compile_python("allow, deny = lambda: %d, lambda: %d" % pair) for pair in ((1, 2), (2, 1)))
    [finding] = compare("shop.pyc", old, new, "--function", "<module>")["findings"]
    [hunk] = finding["quoted"]["hunks"]
    assert [[line[1:] for line in hunk["lines"] if line[0] in signs] for signs in (" -", " +")] == [
        ["refers to shop.<lambda> #2", "refers to shop.<lambda>"],
        ["refers to shop.<lambda>", "refers to shop.<lambda> #2"]]


def test_no_byte_of_a_module_changes_unseen(compare, tmp_path):
    old = module_in(tmp_path) + b"\0\7\4notehi"
    news = {f"{at}.wasm": old[:at] + bytes([old[at] ^ 1]) + old[at + 1:] for at in range(len(old))}
    result = compare(None, dict.fromkeys(news, old), news, "--all")
    told = {each["path"] for each in result["findings"] if not each["reason"].startswith("Nothing changed")}
    assert result["folded"] == [] and told == set(news)
    result = compare("a.wasm", old, old.replace(b"jammed", b"opened"))
    assert facts(result, "Strings gained") == ["drawer is opened"]


def test_a_python_function_is_named_with_what_it_newly_calls(compare):
    new = PYTHON.replace("print(name)", "os.system(name)")
    result = compare("shop.pyc", compile_python(PYTHON), compile_python(new))
    assert [(name, each["calls_gained"]) for name, each in functions(result).items()] == [
        ("shop.open_drawer", ["os.system"])]
    assert facts(result, "Runs programs") == ["shop.open_drawer: os.system"]


def test_the_time_and_the_lines_of_a_pyc_are_noise_and_the_rest_is_not(compare):
    old = compile_python(PYTHON + "\n")
    assert compare("shop.pyc", old, compile_python("\n" + PYTHON, time=5))["status"] == "noise_only"
    assert list(functions(compare("shop.pyc", old, old.replace(b"who may", b"who can")))) == ["shop.allowed"]
    assert "not_examined" in kinds(compare("shop.pyc", old, old + b"and more"))
    scope = {}
    exec(PYTHON, scope)
    table = scope["allowed"].__code__.co_exceptiontable
    shorter = old.replace(table, table[:1] + bytes([table[1] - 1]) + table[2:])
    assert list(functions(compare("shop.pyc", old, shorter))) == ["shop.allowed"]
