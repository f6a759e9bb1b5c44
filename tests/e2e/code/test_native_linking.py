"""Files that a linker has not finished with, or whose tables are unusual."""

import lzma
import random
import re
import struct
from pathlib import Path

import pytest

from native_programs import (DISPATCH_CASES, SAMPLE, TRIPLES, all_items, answer, compile_elf, compile_object,
                             run)

OBJECTS = {
    "x86_64": ["x86_64-linux-gnu", "-fPIC"],
    "x86_64-kernel": ["x86_64-linux-gnu", "-fno-pic", "-mcmodel=kernel"],
    "x86_64-no-plt": ["x86_64-linux-gnu", "-fPIC", "-fno-plt", "-ffunction-sections", "-fdata-sections"],
    "arm64": ["aarch64-linux-gnu", "-fPIC"],
    "arm64-kernel": ["aarch64-linux-gnu", "-fno-pic"],
    "x86": ["i686-linux-gnu", "-fno-pic"],
    "x86-pic": ["i686-linux-gnu", "-fPIC"],
}

MODULE = r"""
extern long jiffies, ticks, limits[];
void rest(int), doze(int), printk(const char*);
static long resets;
void reset(int time) { rest(time); printk("\001" "6device was reset\n"); resets += 2; }
long count(void) { return resets; }
void wait(int time) { doze(time + 1); }
long now(void) { return jiffies; }
long limit(long index) { return limits[index - 1]; }
"""


def names_of(page):
    return {item["name"] for item in page["items"]}


def users_of(mcp, text):
    references = answer(mcp, "trace_feature", query=text)["references"]
    return {user["name"] for each in references if (user := each["containing_procedure"]["procedure"])}


def changed(rea, old, new):
    findings = rea.ok("diff", old, new, "--all")["evidence"]["normalized_result"]["findings"]
    assert [finding["kind"] for finding in findings if finding["kind"] != "linkage"] == ["native_code"]
    return {function["name"] for function in findings[-1]["quoted"]["functions"]}


@pytest.mark.parametrize("variant", OBJECTS)
def test_an_object_file_reads_as_linked_code(mcp, tmp_path, variant):
    mcp.ok("open_binary", path=compile_object(tmp_path / "sample", *OBJECTS[variant]))
    assert mcp.ok("binary_overview")["limitations"][1:] == [
        "This is an object file, so its addresses are made up."]
    assert users_of(mcp, "key is missing") == {"check_licence"}
    assert {"puts", "atoi"} == names_of(answer(mcp, "analyze_function", procedure="check_licence")["callees"])
    assert answer(mcp, "procedure_callers", procedure="getenv") == [
        answer(mcp, "procedure_address", procedure="main")]
    blocks = answer(mcp, "analyze_function", procedure="dispatch")["basic_blocks"]["items"]
    assert max(len(block["successors"]) for block in blocks) == DISPATCH_CASES


@pytest.mark.parametrize("variant", ["x86_64", "x86_64-kernel", "arm64-kernel"])
def test_modules_are_compared_by_what_their_relocations_mean(rea, mcp, tmp_path, variant):
    def module(name, source):
        return compile_object(tmp_path / name, *OBJECTS[variant], source=source)

    old = module("old", MODULE)
    mcp.ok("open_binary", path=old)
    assert users_of(mcp, "was reset") == {"reset"}
    assert len(answer(mcp, "find_xrefs_to_name", name="jiffies")["xrefs"]) == 1
    swapped = module("swapped",
                     MODULE.replace("rest(time)", "doze(time)").replace("doze(time +", "rest(time +"))
    assert changed(rea, old, swapped) == {"reset", "wait"}
    assert changed(rea, old, module("variable", MODULE.replace("return jiffies", "return ticks"))) == {"now"}
    assert changed(rea, old, module("array", MODULE.replace("limits", "quotas"))) == {"limit"}
    moved = 'extern long early; int puts(const char*); int added(void) { return puts("text") + early; }'
    assert changed(rea, old, module("moved", moved + MODULE)) == {"added"}

    # As distributions ship them: signed, then compressed.
    for path in (old, swapped):
        signature = b"\x30\x82\x01\x00" + random.Random(path).randbytes(256)
        trailer = struct.pack(">2xB5xI", 2, len(signature)) + b"~Module signature appended~\n"
        Path(path + ".xz").write_bytes(lzma.compress(Path(path).read_bytes() + signature + trailer))
    assert changed(rea, old + ".xz", swapped + ".xz") == {"reset", "wait"}


def test_a_place_far_from_an_import_is_told_from_any_other(rea, tmp_path):
    def module(name, distance, extra=""):
        source = f"extern char page[]; {extra} char* physical(void) {{ return page + {distance}; }}"
        return compile_object(tmp_path / name, "x86_64-linux-gnu", "-fno-pic", "-mcmodel=large",
                              source=source + 'asm("far: movabs $page + %s, %%rax; ret");' % distance)

    old = module("old", "0x80000000")
    assert changed(rea, old, module("further", "0x80010000")) >= {"far"}
    moved = module("moved", "0x80000000", "extern int a; int added(void) { return a; }")
    assert changed(rea, old, moved) == {"added"}


def test_a_far_place_does_not_hide_the_value_of_an_absolute_symbol(rea, tmp_path):
    def module(name, value):
        code = compile_object(tmp_path / name, "x86_64-linux-gnu",
                              source='void f(void) { asm("movabs $far + 0x10000, %rax"); }')
        run("ld.lld", "-r", f"--defsym=far={value}", code, "-o", tmp_path / name)
        return tmp_path / name

    result = rea.ok("diff", module("old", "0xffffffff81000000"), module("new", "0xffffffff82000000"))
    assert result["evidence"]["normalized_result"]["status"] == "unknown"


@pytest.mark.parametrize("field, value", [(0, 1 << 40), (8, 200), (12, 1 << 20)],
                         ids=["place", "type", "symbol"])
def test_a_relocation_that_cannot_be_applied_leaves_the_rest_and_says_so(mcp, tmp_path, field, value):
    path = Path(compile_object(tmp_path / "module", *OBJECTS["x86_64"], source=MODULE))
    header = next(line for line in run("readelf", "-rW", path).splitlines() if "'.rela.text'" in line)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I" if field else "<Q", data, int(header.split()[5], 16) + field, value)
    path.write_bytes(data)
    record = mcp.ok("analyze_function", target=str(path), procedure="wait")
    assert names_of(record["normalized_result"]["callees"]) == {"doze"}
    assert any("Not all references" in sentence for sentence in record["limitations"])


@pytest.mark.parametrize("packing", [["--pack-dyn-relocs=relr", "--use-android-relr-tags"],
                                     ["--pack-dyn-relocs=android"]], ids=["relr", "aps2"])
def test_androids_packed_relocations_need_no_section_table(mcp, tmp_path, packing):
    library = tmp_path / "library"
    run("ld.lld", "-shared", "-Bsymbolic", *packing,
        compile_object(library, TRIPLES["arm64"], "-fPIC"), "-o", library)
    run("llvm-objcopy-19", "--strip-sections", library)
    mcp.ok("open_binary", path=str(library))
    text = answer(mcp, "search_strings", pattern="second table entry")["items"][0]["address"]
    assert len(answer(mcp, "xrefs", address=text)) == 1


@pytest.mark.parametrize("compiler, architecture, flags", [
    ("gcc", "x86_64", ""), ("gcc", "x86_64", "-no-pie"), ("gcc", "x86_64", "-fcf-protection -Wl,-z,ibtplt"),
    ("clang", "x86_64", ""), ("gcc", "arm64", "")])
def test_import_stubs_are_found_without_section_headers(mcp, tmp_path, compiler, architecture, flags):
    program = compile_elf(tmp_path / "sample", SAMPLE, compiler, architecture,
                          ["-O2", "-fno-builtin", *flags.split()])
    run("llvm-objcopy-19", "--strip-sections", program, tmp_path / "bare")

    def calls(path):
        mcp.ok("open_binary", path=str(path))
        stubs = {item["name"]: item["stub"] for item in all_items(mcp, "list_imports")}
        return {name: (stubs[name], answer(mcp, "procedure_callers", procedure=name))
                for name in ("puts", "atoi", "getenv")}

    expected = calls(program)
    assert all(stub and sources for stub, sources in expected.values())
    assert calls(tmp_path / "bare") == expected


@pytest.mark.parametrize("name, suffix", [("show", ".c"), ("add", ".c"), ("show", ".cpp")])
def test_static_functions_of_one_name_are_offered_by_address(rea, tmp_path, name, suffix):
    library = tmp_path / "lib.so"

    def link(*linkages):
        sources = [tmp_path / f"{number}{suffix}" for number in (1, 2)]
        for source, linkage in zip(sources, linkages):
            source.write_text(f"{linkage} int {name}(int x) {{ return x * 700{source.stem}; }}"
                              f"int (*use{source.stem})(int) = {name};")
        run("clang", "-shared", "-nostdlib", "-fPIC", "-O2", *sources, "-o", library)

    def factor_in(procedure):
        return re.search(r"\* (700\d)", rea.run("decompile", library, procedure).stdout)[1]

    link("static", "static")
    offered = rea.error("decompile", library, name)["details"]["addresses"]
    assert list(map(factor_in, offered)) == ["7001", "7002"]
    link("static", "")
    assert factor_in(name) == "7002"


def static(name, factor, label=""):
    function = f"static int {name}(int x)"
    return (f'{function} __asm__("{label}");' * bool(label)
            + f"__attribute__((used)) {function} {{ return x * {factor}; }}")


@pytest.mark.parametrize("calls", ["-fplt", "-fno-plt"])
@pytest.mark.parametrize("link", ["ld.lld -r", "ld.lld -shared", "x86_64-linux-gnu-ld -shared"])
def test_a_shared_name_means_one_function_or_is_refused(mcp, tmp_path, link, calls):
    sources = [
        ("c++", "struct B { virtual ~B(); }; B::~B() {}" + static("f", 7001)),
        ("c++", "int f(int x) { return x * 7002; }"
         "template <class> struct T {}; int t(int x, T<T<T<int>>>*) { return x * 7010; }"),
        ("c", static("error", 7003) + static("level", 7004) + static("twin", 7005)
         + static("one", 7006, "_ZN1a1g17h0123456789abcdefE")),
        ("c", "void error(int); static const volatile int level = 1; void h(void) { error(level); }"
         "__attribute__((used)) static const int count = 1;"
         + static("twin", 7007) + static("two", 7008, "_ZN1a1g17h0123456789abcdeeE")),
        ("c", static("count", 7009))]
    objects = [compile_object(tmp_path / str(number), "x86_64-linux-gnu", "-fPIC", calls, f"-x{kind}",
                              source=text) for number, (kind, text) in enumerate(sources)]
    run(*link.split(), *objects, "-o", tmp_path / "linked")
    mcp.ok("open_binary", path=str(tmp_path / "linked"))

    meanings = {"_ZL1fi": "7001", "_Z1fi": "7002", "level": "7004", "count": "7009", "B::~B": "~B",
                "t(int, T<T<T<int> > >*)": "7010"}
    for name, text in meanings.items():
        assert text in answer(mcp, "procedure_pseudo_code", procedure=name), name
    for name in "twin", "error", "a::g":
        shared = answer(mcp, "find_xrefs_to_name", name=name)
        assert (shared["reason"], len(shared["addresses"])) == ("name_is_shared", 2), name


@pytest.mark.parametrize("default", [1, 2])
def test_a_versioned_export_means_its_default_version(rea, tmp_path, default):
    script = tmp_path / "versions"
    script.write_text("V1 { global: f; local: *; }; V2 { global: f; } V1;")
    source = "".join(f"int f{n}(int x) {{ return x * 700{n}; }}"
                     f'__asm__(".symver f{n}, f@{"@" * (n == default)}V{n}");' for n in (1, 2))
    flags = ["-O2", "-shared", f"-Wl,--version-script={script}"]
    library = compile_elf(tmp_path / "lib.so", source, flags=flags)
    assert f"* 700{default}" in rea.run("decompile", library, "f").stdout


def test_a_variable_is_named_in_assembly_whatever_its_name_begins_with(mcp, tmp_path):
    def assembly(name):
        source = f"static volatile int {name}[4]; int f(int x) {{ {name}[x] = 1; return {name}[3]; }}"
        mcp.ok("open_binary", path=compile_object(tmp_path / name, "aarch64-linux-gnu", source=source))
        return answer(mcp, "procedure_assembly", procedure="f").replace(name, "NAME")

    assert assembly("database") == assembly("counters")
