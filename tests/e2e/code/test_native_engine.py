"""What the built-in engine finds, held against symbol tables, objdump and llvm-readobj."""

import hashlib
import random
import shutil
import struct

import pytest

from native_programs import (DISPATCH_CASES, HOST, SAMPLE, TRIPLES, all_items, answer, compile_elf,
                             direct_calls, function_starts, generated_source, imports_by_readobj,
                             link_bare_elf, link_macho, link_pe, run, stripped)


def needs_toolchain(architecture):
    if not shutil.which(f"{TRIPLES[architecture]}-gcc"):
        pytest.skip(f"{TRIPLES[architecture]}-gcc is not installed")


@pytest.mark.parametrize("architecture", TRIPLES)
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2"),
    ("gcc", "-O2 -no-pie -fno-pie -fno-asynchronous-unwind-tables -fno-unwind-tables"),
])
def test_a_stripped_twin_gives_the_same_functions_and_calls(mcp, tmp_path, architecture, compiler, flags):
    needs_toolchain(architecture)
    program = compile_elf(tmp_path / "program", generated_source(120, seed=7), compiler, architecture,
                          flags.split())
    mcp.ok("open_binary", path=str(stripped(program)))
    stubs = {item["stub"] for item in all_items(mcp, "list_imports")}
    found = {item["address"] for item in all_items(mcp, "list_procedures")} - stubs
    expected = {hex(start) for start in function_starts(program)}
    assert len(expected) > 120
    assert len(found & expected) >= 0.99 * len(expected), sorted(expected - found)
    # Without unwind tables, a second way into a function's cold part looks like another function.
    precision = 0.97 if "-fno-unwind-tables" in flags else 0.99
    assert len(found & expected) >= precision * len(found), sorted(found - expected)

    calls = set()
    for address in found:
        page = answer(mcp, "procedure_references", procedure=address, limit=500)["references"]
        calls |= {(int(edge["source_address"], 16), int(edge["target_address"], 16)) for edge in page["items"]
                  if edge["kind"]["value"] == "call" and edge["target_procedure"]}
    assert calls == direct_calls(program, architecture)


def test_vector_code_is_not_taken_for_port_input(mcp, tmp_path):
    library = compile_elf(tmp_path / "library.so", """
        int first(int x) { return x + 1; }
        __attribute__((used, naked)) static void unused(void) { asm("insertps $16, %xmm1, %xmm0; ret"); }
        int last(int x) { return x + 2; }""", "clang", "x86_64",
                          ["-O0", "-shared", "-nostdlib", "-fno-asynchronous-unwind-tables"])
    mcp.ok("open_binary", path=str(stripped(library)))
    found = {int(item["address"], 16) for item in all_items(mcp, "list_procedures")}
    assert len(found) == 3 and found == function_starts(library)


BUILDS = {
    "elf-x86_64": lambda path: link_bare_elf(path, "x86_64-linux-gnu"),
    "elf-arm64": lambda path: link_bare_elf(path, "aarch64-linux-gnu"),
    "elf-x86": lambda path: link_bare_elf(path, "i686-linux-gnu"),
    "elf-arm-thumb": lambda path: link_bare_elf(path, "armv7-linux-gnueabihf", "-mthumb"),
    "elf-arm": lambda path: link_bare_elf(path, "armv7-linux-gnueabihf", "-marm"),
    "macho-x86_64": lambda path: link_macho(path, "x86_64"),
    "macho-arm64": lambda path: link_macho(path, "arm64"),
    "pe-x86_64": lambda path: link_pe(path, "x86_64"),
    "pe-arm64": lambda path: link_pe(path, "arm64"),
    "pe-x86": lambda path: link_pe(path, "x86"),
}


def names_of(page):
    return {item["name"].lstrip("_") for item in page["items"]}


@pytest.mark.parametrize("build_name", BUILDS)
def test_every_format_and_machine(mcp, tmp_path, build_name):
    program = BUILDS[build_name](tmp_path / "sample")
    kind, architecture = build_name.split("-")[:2]
    mcp.ok("open_binary", path=str(program))
    record = mcp.ok("binary_overview")
    assert record["subject"]["architecture"] == architecture
    assert len(record["limitations"]) == 1
    assert {item["name"] for item in all_items(mcp, "list_imports")} == imports_by_readobj(program, kind)
    assert {"main", "dispatch"} <= names_of(answer(mcp, "list_exports"))

    trace = answer(mcp, "trace_feature", query="key is missing")
    users = {reference["containing_procedure"]["procedure"]["name"] for reference in trace["references"]}
    assert {name.lstrip("_") for name in users} == {"check_licence"}

    dossier = answer(mcp, "analyze_function", procedure="check_licence")
    assert names_of(dossier["callees"]) == {"puts", "atoi"}
    assert names_of(dossier["callers"]) == {"main"}
    main = answer(mcp, "procedure_address", procedure="main")
    assert answer(mcp, "procedure_callers", procedure="getenv") == [main]

    blocks = answer(mcp, "analyze_function", procedure="dispatch")["basic_blocks"]["items"]
    assert max(len(block["successors"]) for block in blocks) == DISPATCH_CASES
    if kind == "pe":
        assert answer(mcp, "search_strings", pattern="wide greeting")["total"] == 1


@pytest.mark.parametrize("architecture", TRIPLES)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_jump_tables_of_unoptimized_code(mcp, tmp_path, architecture, compiler):
    needs_toolchain(architecture)
    cases = " ".join(f"case {n}: return atoi(\"{n}\") + {n};" for n in range(40))
    source = f"int atoi(const char*); int main(int c) {{ switch (c) {{ {cases} }} return 0; }}"
    # At -O0, gcc makes no table for arm64.
    flags = ["-O1" if (compiler, architecture) == ("gcc", "arm64") else "-O0", "-fno-builtin"]
    program = compile_elf(tmp_path / "switch", source, compiler, architecture, flags)
    blocks = answer(mcp, "analyze_function", target=str(program), procedure="main")["basic_blocks"]["items"]
    assert max(len(block["successors"]) for block in blocks) == 40


@pytest.mark.parametrize("architecture", TRIPLES)
def test_a_function_that_only_moved_compares_unchanged(mcp, tmp_path, architecture):
    needs_toolchain(architecture)
    filler = "".join(f'int extra{n}(void) {{ return puts("{"x" * 900}{n}") + getchar(); }}\n'
                     for n in range(9))
    moved = SAMPLE.replace("#define KEEP", "int getchar(void);\n" + filler + "#define KEEP")
    builds = {"old": SAMPLE, "moved": moved, "edited": moved.replace("4242", "4243")}
    paths = {name: str(compile_elf(tmp_path / name, source, "gcc", architecture)) for name,
             source in builds.items()}

    def status(procedure, other):
        left, right = (mcp.ok("analyze_function", target=paths[side], procedure=procedure,
                              include_assembly=True)
                       for side in ("old", other))
        assert left["normalized_result"]["procedure"] != right["normalized_result"]["procedure"]
        return answer(mcp, "compare_functions", left=left["evidence_id"],
                      right=right["evidence_id"])["status"]

    assert [status(name, "moved")
            for name in ("check_licence", "dispatch", "from_table")] == ["unchanged"] * 3
    assert status("check_licence", "edited") == "changed"


def test_reference_kinds_and_pointers_through_relocations(mcp, tmp_path):
    mcp.ok("open_binary", path=str(compile_elf(tmp_path / "sample", SAMPLE, flags=["-O1"])))
    counter = answer(mcp, "find_xrefs_to_name", name="counter")["address"]
    edges = answer(mcp, "procedure_references", procedure="add")["references"]["items"]
    assert {"read", "write"} <= {edge["kind"]["value"] for edge in edges if edge["target_address"] == counter}

    first, second = answer(mcp, "trace_feature", query="first table entry")["references"]
    assert first["containing_procedure"]["reason"] == "not_in_procedure"
    assert second["containing_procedure"]["procedure"]["name"] == "from_table"


def test_cpp_and_rust_names_are_demangled(mcp, tmp_path):
    symbols = {"_ZN3app4Door4openEi": "app::Door::open(int)",
               "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop_in_place<u8>",
               "_RNvCs1234_7mycrate5parse": "mycrate::parse"}
    source = "".join(f'int f{n}(void) __asm__("{symbol}"); int f{n}(void) {{ return {n}; }}\n'
                     for n, symbol in enumerate(symbols))
    mcp.ok("open_binary", path=str(compile_elf(tmp_path / "names", source, "clang", flags=["-shared"])))
    for symbol, name in symbols.items():
        assert answer(mcp, "procedure_info", procedure=symbol)["name"] == name
    assert answer(mcp, "procedure_info", procedure="app::Door::open")["name"] == "app::Door::open(int)"


def test_slices_of_a_universal_binary_are_documents(mcp, tmp_path):
    slices = [link_macho(tmp_path / name, name) for name in ("x86_64", "arm64")]
    run("llvm-lipo-19", "-create", *slices, "-output", tmp_path / "fat")
    mcp.ok("open_binary", path=str(tmp_path / "fat"))
    assert answer(mcp, "list_documents") == ["fat/x86_64", "fat/arm64"]
    assert "rax" in answer(mcp, "procedure_assembly", procedure="main", document="x86_64")
    assert answer(mcp, "set_current_document", document="fat/arm64") == "fat/arm64"
    record = mcp.ok("procedure_assembly", procedure="main")
    assert "adrp" in record["normalized_result"] or "adr " in record["normalized_result"]
    assert record["subject"]["architecture"] == "arm64"
    assert "fat/x86_64" in mcp.error("list_strings", document="ppc")["remediation"]["action"]


def test_stubs_that_begin_with_a_nop_as_apples_linker_writes_them(mcp, tmp_path):
    library = link_macho(tmp_path / "sample", "arm64")
    image = bytearray(library.read_bytes())  # a library's code lies at its file offset
    for item in all_items(mcp, "list_imports", target=str(library)):
        if item["stub"]:
            stub, slot = int(item["stub"], 16), int(item["slot"], 16)
            nop, load_literal = 0xD503201F, 0x58000010 | (slot - stub - 4) // 4 << 5
            struct.pack_into("<II", image, stub, nop, load_literal)
    (tmp_path / "relaxed").write_bytes(image)
    dossier = answer(mcp, "analyze_function", target=str(tmp_path / "relaxed"), procedure="check_licence")
    assert names_of(dossier["callees"]) == {"puts", "atoi"}


def test_objective_c_and_swift_names(mcp, tmp_path):
    source = """
      @protocol Opening @end
      __attribute__((objc_root_class)) @interface Door <Opening> @end
      @implementation Door - (int)openWide { return 7; } @end
      int method(void) __asm__("_TtC3App4Lock"); int method(void) { return 1; }
      int value(void) __asm__("_TtV3App3Key"); int value(void) { return 2; }"""
    library = link_macho(tmp_path / "objc", "arm64", "-xobjective-c", source=source)
    run("llvm-strip-19", "-x", library)
    mcp.ok("open_binary", path=str(library))
    assert [item["name"] for item in answer(mcp, "get_objc_classes", pattern="CLASS_$_Door")["classes"]
            if "META" not in item["name"]] == ["_OBJC_CLASS_$_Door"]
    assert any("Opening" in item["name"] for item in answer(mcp, "get_objc_protocols")["protocols"])
    assert answer(mcp, "search_procedures", pattern="-[Door openWide]")["total"] == 1
    assert answer(mcp, "swift_classes")["count"] == 1
    categories = answer(mcp, "analyze_swift_types")["categories"]
    assert {name: group["count"] for name, group in categories.items()} == {
        "classes": 1, "structs": 1, "enums": 0, "protocols": 0, "extensions": 0, "other": 0}


def test_an_elf_without_its_section_table_is_partial_and_says_so(mcp, tmp_path):
    program = compile_elf(tmp_path / "sample", SAMPLE)
    run("llvm-objcopy-19", "--strip-sections", program, tmp_path / "bare")
    record = mcp.ok("list_imports", target=str(tmp_path / "bare"))
    assert {item["name"] for item in record["normalized_result"]["items"]} == imports_by_readobj(program,
                                                                                                 "elf")
    assert any("no section table" in sentence for sentence in record["limitations"])
    trace = answer(mcp, "trace_feature", target=str(tmp_path / "bare"), query="key is missing")
    assert trace["references"][0]["containing_procedure"]["found"]


@pytest.mark.parametrize("build_name", [f"elf-{HOST}", "macho-arm64", "pe-x86_64"])
def test_damaged_files_get_an_error_or_a_limitation(mcp, tmp_path, build_name):
    whole = BUILDS[build_name](tmp_path / "sample").read_bytes()
    for size in (70, len(whole) // 3, len(whole) * 2 // 3):
        (tmp_path / f"cut{size}").write_bytes(whole[:size])
        result = mcp.call("binary_overview", {"target": str(tmp_path / f"cut{size}")})["structuredContent"]
        if "error" in result:
            assert result["error"]["code"] in ("target_unavailable", "capability_unavailable")
        else:
            assert len(result["limitations"]) > 1

    pick = random.Random(3)
    for attempt in range(12):
        damaged = bytearray(whole)
        for _ in range(12):
            damaged[pick.randrange(20, 1500)] = pick.choice([0, 0x7F, 0xFF, pick.randrange(256)])
        (tmp_path / f"noisy{attempt}").write_bytes(damaged)
        result = mcp.call("binary_overview",
                          {"target": str(tmp_path / f"noisy{attempt}")})["structuredContent"]
        assert result.get("error", {}).get("code") in (None, "target_unavailable", "capability_unavailable")


def test_an_answer_describes_the_bytes_that_its_digest_names(mcp, tmp_path):
    builds = [compile_elf(tmp_path / name, f"int main(void) {{ return {value}; }}").read_bytes()
              for name, value in (("a", 0x111), ("b", 0x222))]
    target = tmp_path / "tool"

    def ask(build):
        target.write_bytes(build)
        record = mcp.ok("analyze_function", target=target, procedure="main", include_assembly=True)
        assert record["subject"]["digest"]["sha256"] == hashlib.sha256(build).hexdigest()
        return " ".join(record["normalized_result"]["assembly"]["items"])

    assert "0x111" in ask(builds[0])
    assert "0x222" in ask(builds[1])
    target.unlink()
    assert "0x111" in ask(builds[0])
