"""What the built-in engine knows of Go, Rust, C++ and Objective-C, and of functions that log their names."""

import random
import struct

import pytest

from language_programs import CLASSES, GO, MESSAGE_BY_STUB, MESSAGES, PACKED, build_go, go_functions
from native_programs import TRIPLES, all_items, answer, compile_object, link_macho, run, stripped


def users_of(mcp, text):
    """Each string that holds `text`, and the functions that use it."""
    trace = answer(mcp, "trace_feature", query=text, case_sensitive=True)
    strings = {match["address"]: match["value"] for match in trace["matches"] if match["type"] == "string"}
    users = {value: set() for value in strings.values()}
    for reference in trace["references"]:
        user = reference["containing_procedure"]["procedure"]
        if user and reference["target_address"] in strings:
            users[strings[reference["target_address"]]].add(user["name"].lstrip("_"))
    return users


def candidates(mcp, procedure, direction="outgoing"):
    page = answer(mcp, "procedure_references", procedure=procedure, direction=direction)["references"]
    end = "target_procedure" if direction == "outgoing" else "source_procedure"
    return {edge[end]["name"] for edge in page["items"] if edge["kind"]["value"] == "candidate"}


def code_finding(rea, old, new):
    findings = rea.ok("diff", old, new, "--all")["evidence"]["normalized_result"]["findings"]
    assert len(findings) == 1, findings
    quoted = findings[0]["quoted"]
    facts = {fact["label"]: fact["values"] for fact in quoted.get("facts", [])}
    return [function["name"] for function in quoted.get("functions", [])
            if not function.get("note", "").startswith("unknown")], facts


def shared_library(path, source, triple, *flags):
    run("ld.lld", "-shared", compile_object(path, triple, "-fPIC", *flags, source=source), "-o", path)
    return stripped(path)


@pytest.mark.parametrize("target", ["linux/amd64", "windows/amd64", "darwin/arm64"])
def test_a_stripped_go_program_has_its_names_files_and_strings(mcp, tmp_path, target):
    expected = go_functions(build_go(tmp_path / "whole", target, strip=False))
    assert len(mcp.ok("binary_overview", target=str(build_go(tmp_path / "bare", target)))["limitations"]) == 1
    mcp.ok("open_binary", path=str(tmp_path / "bare"))
    assert len(expected) == 4
    assert {name: answer(mcp, "procedure_address", procedure=name) for name in expected} == expected
    assert answer(mcp, "search_procedures", pattern="sub_")["total"] <= 2
    assert answer(mcp, "procedure_info", procedure="main.pick")["source"].rsplit(":")[-2].endswith("/main.go")
    assert users_of(mcp, "api.invalid") == {"https://api.invalid": {"main.pick"}}
    assert users_of(mcp, "starting up") == {"starting up ": {"main.main"}}
    assert set(users_of(mcp, "two.invalid")) == {"https://two.invalid/b"}
    assert "type:main.Mirror" in answer(mcp, "procedure_assembly", procedure="main.keep")


def test_one_changed_go_function_is_one(rea, tmp_path):
    old = build_go(tmp_path / "old")
    edit = 'if count < 0 { kept = new([7]int16); print("https://relay.invalid") }'
    functions, facts = code_finding(rea, old, build_go(tmp_path / "new", source=GO.replace("// EDIT", edit)))
    assert functions == ["main.check"]
    assert facts["New hosts"] == ["relay.invalid"]
    assert facts["New URLs"] == ["https://relay.invalid"]

    # This one is as long as a URL, so the linker puts it beside one.
    edit = 'if count < 0 { print("itis nineteen bytes") }'
    functions, facts = code_finding(rea, old, build_go(tmp_path / "text", source=GO.replace("// EDIT", edit)))
    assert functions == ["main.check"]
    assert "New URLs" not in facts

    functions, _ = code_finding(rea, old, build_go(tmp_path / "tag", source=GO.replace('"host"', '"post"')))
    assert "main.keep" in functions


def test_a_damaged_go_table_gives_what_is_left_and_says_so(mcp, tmp_path):
    data = bytearray(build_go(tmp_path / "whole").read_bytes())
    run("objcopy", "-O", "binary", "-j", ".gopclntab", tmp_path / "whole", tmp_path / "table")
    table = (tmp_path / "table").read_bytes()
    start = data.index(table)
    index = start + struct.unpack_from("<Q", table, 64)[0]
    data[index + 80:index + 160] = b"\xee" * 80
    (tmp_path / "cut").write_bytes(data)
    record = mcp.ok("procedure_info", target=str(tmp_path / "cut"), procedure="main.check")
    assert any("Go's function table is damaged" in sentence for sentence in record["limitations"])

    pick = random.Random(20)
    for round in range(3):
        for _ in range(2000):
            data[start + 72 + pick.randrange(len(table) - 72)] = pick.randrange(256)
        (tmp_path / f"noise{round}").write_bytes(data)
        record = mcp.ok("list_procedures", target=str(tmp_path / f"noise{round}"))
        assert record["normalized_result"]["total"] > 500 and len(record["limitations"]) == 2


@pytest.mark.parametrize("architecture", TRIPLES)
def test_packed_strings_end_at_their_stated_length(mcp, tmp_path, architecture):
    mcp.ok("open_binary", path=str(shared_library(tmp_path / "packed", PACKED, TRIPLES[architecture])))
    assert users_of(mcp, "_SETTING") == {"UNUSED_SETTING": set(), "COLOUR_SETTING": {"colour"}}
    assert users_of(mcp, "cannot") == {"cannot open": {"open_it"}}
    assert users_of(mcp, "but found") == {" but found": {"complain"}}
    assert users_of(mcp, "more times") == {" more times": {"retry"}}


def classes_for_windows(path, triple):
    code = compile_object(path, f"{triple}-windows-msvc", "-xc++", "-fno-inline", source=CLASSES)
    run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/opt:noicf", code, f"/out:{path}")
    return path


CPP = ["-xc++", "-fvisibility=hidden"]
CLASS_BUILDS = {
    "elf-x86_64": lambda path: shared_library(path, CLASSES, TRIPLES["x86_64"], *CPP),
    "elf-arm64": lambda path: shared_library(path, CLASSES, TRIPLES["arm64"], *CPP),
    "macho-arm64": lambda path: stripped(link_macho(path, "arm64", *CPP, source=CLASSES)),
    "pe-x86_64": lambda path: classes_for_windows(path, "x86_64"),
    "pe-arm64": lambda path: classes_for_windows(path, "aarch64"),
}


@pytest.mark.parametrize("variant", CLASS_BUILDS)
def test_methods_are_named_by_class_and_slot(mcp, tmp_path, variant):
    mcp.ok("open_binary", path=str(CLASS_BUILDS[variant](tmp_path / "classes")))
    names = {item["value"] for item in all_items(mcp, "list_names")}
    assert {"Square::vtable", "Circle::vtable", "Circle::vtable_at_8"} <= names
    assert users_of(mcp, "no sides") == {"no sides": {"Shape::virtual_0"}}
    assert users_of(mcp, "a square") == {"a square": {"Square::virtual_1"}}
    assert "Circle::virtual_0_at_8" in users_of(mcp, "named circle")["named circle"]

    # A call on `this` stays within the family; of any other object, only the slot is known.
    family = {"Square::virtual_1", "Circle::virtual_1"}
    if variant.startswith("pe"):  # which has its own handler of pure calls
        family.add("Shape::virtual_1")
    assert candidates(mcp, "Shape::virtual_2") == family
    assert candidates(mcp, "measure") == family | {"Stranger::virtual_1"}
    assert {name.lstrip("_") for name in candidates(mcp, "Square::virtual_1", "incoming")} == {
        "measure", "Shape::virtual_2"}
    assert answer(mcp, "procedure_callers", procedure="Square::virtual_1") == []
    assert "virtual slot 1, candidates: " in answer(mcp, "procedure_assembly", procedure="measure")


@pytest.mark.parametrize("architecture, flag, source", [
    ("x86_64", "-O2", MESSAGES), ("arm64", "-O2", MESSAGES), ("arm64", "-O0", MESSAGES),
    ("arm64", "-O2", MESSAGE_BY_STUB)], ids=["x86_64", "arm64", "unoptimized", "stub"])
def test_messages_are_known_by_their_selectors(mcp, tmp_path, architecture, flag, source):
    library = link_macho(tmp_path / "objc", architecture, "-xobjective-c", flag, source=source)
    run("llvm-strip-19", "-x", library)
    mcp.ok("open_binary", path=str(library))
    assembly = answer(mcp, "procedure_assembly", procedure="enter")
    assert "@selector(openWide)" in assembly and "@selector(closeUp:)" in assembly
    assert candidates(mcp, "enter") == {"-[Door openWide]", "-[Window(Extras) openWide]"}
    assert candidates(mcp, "-[Door openWide]", "incoming") == {"_enter"}
    assert "enter" in users_of(mcp, "openWide")["openWide"]


def logging_source(first="open_door", second="close_door"):
    steps = "".join(f"""KEEP step_{n}(int x) {{ if (x == {n}) trace(__func__, 1); work(x);
                        if (work({n})) trace(__func__, 2); return setting("key_{n}"); }}"""
                    for n in range(6))
    return f"""
      #define KEEP __attribute__((noinline)) static int
      #define CHECK(x) ((x) ? 0 : (__assert_fail(#x, "a.c", 1, __func__), 0))
      void trace(const char*, int), warn(const char*, ...);
      _Noreturn void __assert_fail(const char*, const char*, int, const char*);
      int work(int), setting(const char*);
      {steps}
      KEEP {first}(int is_open) {{ CHECK(is_open); return work(1) + 1; }}
      KEEP {second}(int x) {{ warn("%s: stuck", __func__); return x; }}
      static inline int inlined(int x) {{ CHECK(x); return x; }}
      KEEP host_one(int x) {{ return work(inlined(x)) + 1; }}
      KEEP host_two(int x) {{ return work(inlined(x)) + 2; }}
      KEEP reader(int x) {{ return setting("colour_depth") + x; }}
      int (*table[])(int) = {{step_0, step_1, step_2, step_3, step_4, step_5, {first}, {second}, host_one,
                             host_two, reader}};"""


@pytest.mark.parametrize("architecture", TRIPLES)
def test_a_function_that_logs_its_name_is_given_it(mcp, tmp_path, architecture):
    library = shared_library(tmp_path / "logs", logging_source(), TRIPLES[architecture])
    rows = [line.split() for line in run("llvm-nm-19", tmp_path / "logs").splitlines()]
    expected = {f"{row[2]}@inferred": hex(int(row[0], 16)) for row in rows
                if row[1] == "t" and row[2].startswith(("step_", "open_", "close_"))}
    mcp.ok("open_binary", path=str(library))
    assert len(expected) == 8
    assert {item["value"]: item["address"] for item in all_items(mcp, "list_procedures")
            if "@inferred" in item["value"]} == expected
    assert answer(mcp, "procedure_address", procedure="open_door") == expected["open_door@inferred"]


def test_a_name_is_followed_across_a_jump_in_thumb(mcp, tmp_path):
    library = shared_library(tmp_path / "logs", r'''asm(
        ".thumb; .type door, %function; .thumb_func; door: .fnstart; push {r7, lr};"
        "ldr r3, 2f; 0: add r3, pc; cbnz r0, 3f; b 1f; 3: pop {r7, pc}; 1: bl __assert_fail; udf #0;"
        ".p2align 2; 2: .word name - (0b + 4); .fnend;"
        ".section .rodata; name: .asciz \"open_door\"; .data; .word door");''', "armv7-linux-gnueabihf")
    mcp.ok("open_binary", path=str(library))
    assert "open_door@inferred" in {item["value"] for item in all_items(mcp, "list_procedures")}


def test_an_inferred_name_neither_hides_a_change_nor_keeps_two_functions_apart(rea, tmp_path):
    old = shared_library(tmp_path / "old", logging_source(), TRIPLES["x86_64"])
    edited = shared_library(tmp_path / "edited", logging_source().replace("work(1) + 1", "work(2) + 1"),
                            TRIPLES["x86_64"])
    assert code_finding(rea, old, edited)[0] == ["open_door@inferred"]
    renamed = shared_library(tmp_path / "renamed", logging_source(first="open_gate"), TRIPLES["x86_64"])
    assert code_finding(rea, old, renamed)[0] == ["open_gate@inferred"]
