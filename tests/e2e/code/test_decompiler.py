"""What pseudocode looks like, under each calling convention, and what is said when there is none."""

import os
import re
import shutil

import pytest

from language_programs import build_go
from native_programs import (DISPATCH_CASES, HOST, TRIPLES, answer, compile_elf, compile_object,
                             link_bare_elf, link_macho, link_pe, run, stripped)

LIBRARY = ["-O2", "-fPIC", "-shared"]


def open_library(mcp, tmp_path, source, *flags, **options):
    library = compile_elf(tmp_path / "library.so", source, flags=[*LIBRARY, *flags], **options)
    mcp.ok("open_binary", path=str(stripped(library)))


def pseudocode(mcp, function, **arguments):
    return answer(mcp, "procedure_pseudo_code", procedure=function, **arguments)


@pytest.mark.parametrize("architecture", ["x86_64", "arm64"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_loop_reads_as_it_was_written(mcp, tmp_path, architecture, level):
    open_library(mcp, tmp_path, """long total(const int *values, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += values[i] / 10;
        return sum; }""", level, architecture=architecture)
    assert pseudocode(mcp, "total").splitlines() == [
        "long total(int *arg1, int count) {",
        "  long sum = 0;",
        "  for (int i = 0; i < count; i++)",
        "    sum += arg1[i] / 10;",
        "  return sum;",
        "}"]


@pytest.mark.parametrize("link", [
    lambda path: link_bare_elf(path, "x86_64-linux-gnu"), lambda path: link_bare_elf(path, "i686-linux-gnu"),
    lambda path: link_macho(path, "x86_64"), lambda path: link_macho(path, "arm64"),
    lambda path: link_pe(path, "x86_64"), lambda path: link_pe(path, "arm64"),
    lambda path: link_pe(path, "x86"),
], ids=["elf-x86_64", "elf-x86", "macho-x86_64", "macho-arm64", "pe-x86_64", "pe-arm64", "pe-x86"])
def test_calls_strings_and_switches_in_each_format(mcp, tmp_path, link):
    mcp.ok("open_binary", path=str(link(tmp_path / "program")))
    check = pseudocode(mcp, "check_licence")
    assert 'return puts("licence key is missing") + 1;' in check
    assert "return atoi(text) == 4242;" in check
    dispatch = pseudocode(mcp, "dispatch")
    assert re.findall(r"case (\d+):", dispatch) == [str(case) for case in range(DISPATCH_CASES)]
    assert 'atoi("33") - 4' in dispatch and "goto" not in dispatch


MIXED = """double mixed(int a, double b, long long c, float d, int e, int f, int g, int h, int i, int j,
             int k) {
  return a * b + c - d + (e + 2 * f + 3 * g + 4 * h + 5 * i + 6 * j + 7 * k); }
"""


@pytest.mark.parametrize("triple", ["x86_64-windows-msvc", "aarch64-windows-msvc", "arm64-apple-macos11"])
def test_a_foreign_convention_runs_the_same_here(rea, tmp_path, triple):
    program = tmp_path / "program"
    if "apple" in triple:
        link_macho(program, "arm64", source=MIXED)
    else:
        code = compile_object(program, triple, source=MIXED + "int _fltused;")
        run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/export:mixed", code, f"/out:{program}")
    (tmp_path / "again.c").write_text(rea.run("decompile", program, "mixed", "--format", "c").stdout)
    (tmp_path / "main.c").write_text(MIXED.split("{")[0] + """; int printf(const char *, ...);
        int main(void) { printf("%g", mixed(2, 1.5, 100, 0.25f, 1, 2, 3, 4, 5, 6, 7)); }""")
    run("gcc", "-Werror", tmp_path / "again.c", tmp_path / "main.c", "-lm", "-o", tmp_path / "again")
    assert run(tmp_path / "again") == "242.75"


def test_a_format_gives_the_arguments_even_where_they_are_passed_on_the_stack(mcp, tmp_path):
    link_macho(tmp_path / "program", "arm64", source="""int printf(const char *, ...);
        void show(const char *name, double share) { printf("%s: %.1f%%\\n", name, share * 100); }""")
    mcp.ok("open_binary", path=str(tmp_path / "program"))
    assert r'printf("%s: %.1f%%\n", text, arg2 * 100.0);' in pseudocode(mcp, "show")


@pytest.mark.parametrize("architecture", ["x86_64", "arm64"])
def test_the_stack_guard_is_not_shown(mcp, tmp_path, architecture):
    open_library(mcp, tmp_path, """#include <stdio.h>
        int greet(const char *name) {
          char line[64]; snprintf(line, 64, "hello %s", name); return puts(line); }
        """, "-fstack-protector-all", architecture=architecture)
    assert "__stack_chk_fail" in [callee["name"] for callee in
                                  answer(mcp, "analyze_function", procedure="greet")["callees"]["items"]]
    declaration, *rest = pseudocode(mcp, "greet").splitlines()[1:]
    assert declaration in ("  char buffer[64];", "  char buffer[72];")  # with its padding
    assert rest == ['  snprintf(buffer, 64, "hello %s", text);', "  return puts(buffer);", "}"]


def test_code_cannot_hide_behind_the_name_of_a_runtime_check(mcp, tmp_path):
    open_library(mcp, tmp_path, """int puts(const char *); void __stack_chk_fail(void);
        void mcount(void) { puts("hidden"); }
        int entry(int x) { mcount(); if (x == 7) { puts("also hidden"); __stack_chk_fail(); } return x; }""",
                 "-O0")
    text = pseudocode(mcp, "entry")
    assert "mcount(" in text and 'puts("also hidden");' in text


HELPER = """int puts(const char *);
static __attribute__((noinline)) int helper(int x) { return puts("*/ \\"\\\\ \\033[2J\\n") + x; }
int entry(int x) { return helper(x) * 2; }"""


def test_names_and_comments_show_and_stay_text(mcp, tmp_path):
    open_library(mcp, tmp_path, HELPER)
    helper = answer(mcp, "procedure_callees", procedure="entry")[0]
    entry = answer(mcp, "procedure_address", procedure="entry")
    mcp.ok("set_address_name", address=helper, name="announce")
    mcp.ok("set_comment", address=entry, comment="doubles it\nand ends in \\")
    mcp.ok("set_inline_comment", address=answer(mcp, "xrefs", address=helper)[0], comment="twice\n}")
    assert pseudocode(mcp, "entry").splitlines() == [
        "// doubles it", "// and ends in \\ .", "int entry(int arg1) {",
        "  return announce(arg1) * 2;  // twice }", "}"]
    assert r'puts("*/ \"\\ \033[2J\n")' in pseudocode(mcp, "announce")
    (tmp_path / "again.c").write_text(pseudocode(mcp, "entry", form="compilable"))
    run("gcc", "-Werror", "-c", tmp_path / "again.c", "-o", tmp_path / "again.o")
    assert re.findall(r" ([TtU]) (\w+)", run("nm", tmp_path / "again.o")) == [
        ("t", "announce"), ("T", "entry"), ("U", "puts")]


def test_the_compilable_form_holds_the_lines_of_the_reading_form(mcp, tmp_path):
    open_library(mcp, tmp_path, HELPER)
    assert pseudocode(mcp, "entry") in pseudocode(mcp, "entry", form="compilable")


def test_an_answer_does_not_depend_on_earlier_questions(mcp, tmp_path):
    chain = "".join(f"__attribute__((noipa)) int f{n}(int a, int b) {{ return f{n - 1}(a, b) + 1; }}"
                    for n in range(1, 9))
    open_library(mcp, tmp_path, "__attribute__((noipa)) int f0(int a, int b) { return a - b; }" + chain)
    cold = pseudocode(mcp, "f8")
    mcp.ok("close_binary")
    mcp.ok("open_binary", path=str(tmp_path / "library.so.stripped"))
    for number in range(8):
        pseudocode(mcp, f"f{number}")
    assert pseudocode(mcp, "f8") == cold


def test_a_batch_gives_what_single_calls_give(mcp):
    program = os.path.realpath(shutil.which("curl"))
    mcp.ok("open_binary", path=program)
    procedures = [each["address"] for each in answer(mcp, "list_procedures", limit=500)["items"]]
    batches = [answer(mcp, "batch_decompile", addresses=procedures[first:first + 20], max_lines=100000)
               for first in range(0, len(procedures), 20)]
    mcp.ok("close_binary")
    mcp.ok("open_binary", path=program)
    together = [item.get("pseudocode") or item["assembly"] for batch in batches for item in batch["items"]]
    assert len(together) > 200
    assert together[::-1] == [pseudocode(mcp, each, limit=100000) for each in reversed(procedures)]


x86_only = pytest.mark.skipif(HOST != "x86_64", reason="the inputs are x86 assembly")


def open_assembly(mcp, tmp_path, body):
    source = f".intel_syntax noprefix\n.globl f\n.type f, @function\nf:\n{body}\n.size f, . - f\n"
    open_library(mcp, tmp_path, source, suffix=".s")


@x86_only
def test_an_instruction_without_semantics_is_named_and_counted(mcp, tmp_path):
    open_assembly(mcp, tmp_path, "mov eax, edi\ncrc32 eax, esi\nret")
    record = mcp.ok("procedure_pseudo_code", procedure="f")
    assert "__crc32(arg1, arg2)" in record["normalized_result"]
    assert record["raw_result"]["intrinsics"] == 1


@x86_only
@pytest.mark.parametrize("body, reason", [
    ("test edi, edi\nje 1f\nret\n1: .byte 0x06, 0x07", "no instruction"),
    ("push rbx\njmp rdi", "not understood"),
    (".rept 100001\ninc eax\n.endr\nret", "more than 100000 instructions"),
], ids=["nonsense", "unknown jump", "too long"])
def test_what_cannot_be_decompiled_says_why_and_gives_the_assembly(mcp, tmp_path, body, reason):
    open_assembly(mcp, tmp_path, body)
    record = mcp.ok("procedure_pseudo_code", procedure="f")
    assert reason in record["raw_result"]["failure"]
    assert re.search(r"^0x[0-9a-f]+: (test|push|inc) ", record["normalized_result"], re.MULTILINE)


def test_code_that_only_an_exception_reaches_is_said_to_be_left_out(mcp, tmp_path):
    open_library(mcp, tmp_path, """extern "C" { void risky(); int recover(int);
        int guarded(int x) { try { risky(); } catch (...) { return recover(x); } return 0; } }""",
                 "-O1", suffix=".cpp")
    assert re.search(r"// \d+ instructions are not shown", pseudocode(mcp, "guarded"))


def run_again(rea, tmp_path, library, function, main, architecture=HOST):
    """What `main` prints with the decompiled function, and only that, linked in."""
    (tmp_path / "again.c").write_text(rea.run("decompile", library, function, "--format", "c").stdout)
    program = compile_elf(tmp_path / "main", "#include <stdio.h>\n" + main, architecture=architecture,
                          flags=["-static", tmp_path / "again.c"])
    return run(*([] if architecture == HOST else [f"qemu-{TRIPLES[architecture].split('-')[0]}"]), program)


@pytest.mark.parametrize("architecture", ["x86_64", "arm64"])
def test_each_field_of_a_struct_on_the_stack_is_filled(rea, tmp_path, architecture):
    library = compile_elf(tmp_path / "library.so", """extern long limit;
        struct request { int kind; long first, limit, spare[3], second; };
        static __attribute__((noipa)) long weigh(struct request *r) {
          return r->kind + r->first * 10 + r->limit * 100 + r->second * 1000; }
        long ask(long first, long second) {
          struct request r; r.kind = 1; r.first = first; r.limit = limit; r.second = second;
          return weigh(&r); }""", architecture=architecture, flags=[*LIBRARY, "-fno-tree-vectorize"])
    main = 'long limit = 3, ask(long, long); int main(void) { printf("%ld", ask(2, 4)); }'
    assert run_again(rea, tmp_path, stripped(library), "ask", main, architecture) == "4321"


@pytest.mark.parametrize("architecture", ["x86_64", "arm64"])
def test_a_large_result_reaches_its_caller(rea, tmp_path, architecture):
    triple = "struct triple { long a, b, c; };"
    library = compile_elf(tmp_path / "library.so", triple + """struct triple powers(long x, double y) {
        return (struct triple){x, x * x, x * y}; }""", architecture=architecture, flags=LIBRARY)
    main = triple + """struct triple powers(long, double);
        int main(void) { struct triple t = powers(3, 9); printf("%ld %ld %ld", t.a, t.b, t.c); }"""
    assert run_again(rea, tmp_path, stripped(library), "powers", main, architecture) == "3 9 27"


def test_a_file_may_both_call_memset_and_have_it_inlined(rea, tmp_path):
    library = compile_elf(tmp_path / "library.so", """#include <string.h>
        void wipe(char *head, char *rest, long size) { memset(head, 0, 48); memset(rest, 'x', size); }""",
                          flags=LIBRARY)
    main = """char text[64] = "abc"; void wipe(char *, char *, long);
        int main(void) { wipe(text, text + 1, 2); printf("%d%s", text[0], text + 1); }"""
    assert run_again(rea, tmp_path, library, "wipe", main) == "0xx"


def test_a_table_that_is_reached_from_a_string_is_no_part_of_it(rea, tmp_path):
    library = compile_elf(tmp_path / "library.so", """static const char digits[] = "0123456789";
        static const signed char steps[16] = {0, -1, 1, 0, 1, 0, 0, -7};
        int digit(int i) { return digits[i]; }
        int step(long i) { return *(volatile char *)(digits + i) - steps[i]; }""",
                          architecture="arm64", flags=LIBRARY)
    main = 'int step(long); int main(void) { printf("%d", step(7)); }'
    assert run_again(rea, tmp_path, stripped(library), "step", main, "arm64") == "62"


def test_an_array_of_variable_length_lies_in_its_allocation(rea, tmp_path):
    library = compile_elf(tmp_path / "library.so", """int squares(int count) { int all[count], sum = 0;
        for (int i = 0; i < count; i++) all[i] = i * i;
        while (count--) sum += all[count];
        return sum; }""", "clang", flags=[*LIBRARY, "-O0"])
    main = 'int squares(int); int main(void) { printf("%d", squares(500)); }'
    assert run_again(rea, tmp_path, library, "squares", main) == "41541750"


def test_an_exclusive_store_compares_and_exchanges(rea, tmp_path):
    library = compile_elf(tmp_path / "library.so", "int take(int *p) { return __sync_fetch_and_add(p, 5); }",
                          architecture="arm64", flags=[*LIBRARY, "-mno-outline-atomics"])
    main = """int take(int *); void __dmb_ish(void) {}
        int main(void) { int n = 2, old = take(&n); printf("%d %d", old, n); }"""
    assert run_again(rea, tmp_path, library, "take", main, "arm64") == "2 7"


@pytest.mark.parametrize("architecture", ["x86_64", "arm64"])
def test_other_calls_show_what_an_unknown_import_is_passed(mcp, tmp_path, architecture):
    open_library(mcp, tmp_path, """int store(long, long);
        int reset(void) { return store(1, 2) + 1; }
        int relay(long key, long value) { return store(key, value) + 2; }""", architecture=architecture)
    assert "store(arg1, arg2) + 2" in pseudocode(mcp, "relay")


def test_a_kernel_modules_messages_stand_in_place(mcp, tmp_path):
    mcp.ok("open_binary", path=compile_object(
        tmp_path / "module", "x86_64-linux-gnu", "-fno-pic", "-mcmodel=kernel",
        source=r'void _printk(const char *, ...); void reset(void) { _printk("\001" "6was reset\n"); }'))
    assert r'_printk("\0016was reset\n"' in pseudocode(mcp, "reset")


def test_a_result_outlives_microsofts_guard_check(mcp, tmp_path):
    code = compile_object(tmp_path / "program", "x86_64-windows-msvc", "-fstack-protector-all", source=r"""
        unsigned long long __security_cookie = 1;
        __attribute__((naked)) void __security_check_cookie(unsigned long long copy) {
          asm("cmp __security_cookie(%rip), %rcx; jne 1f; rol $16, %rcx; test $-1, %cx; jne 1f; ret;"
              "1: jmp *__security_cookie(%rip)"); }
        int triple(int x) { return x * 3; }""")
    run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/export:triple", code, f"/out:{tmp_path}/program")
    mcp.ok("open_binary", path=str(tmp_path / "program"))
    text = pseudocode(mcp, "triple")
    assert "// checks the stack guard" in text and "return arg1 * 3;" in text


@pytest.mark.parametrize("architecture", TRIPLES)
def test_a_count_that_a_callee_compares_with_an_address_stays_a_number(mcp, tmp_path, architecture):
    open_library(mcp, tmp_path, """
        __attribute__((noipa)) static int fits(char *at, unsigned long count) {
          return count < 17 ? *at : (unsigned long)at > count; }
        int use(char *at, unsigned long count) { return fits(at, count) + 1; }""", architecture=architecture)
    assert re.match(r"int use\(\w+ \*\w+, (long|uint64_t) arg2\)", pseudocode(mcp, "use"))


GO_HELPERS = """package main

type node struct { next *node; sums [16]int }

//go:noinline
func link(a, b *node, count int) int { a.next = b; a.sums = [16]int{}; return count + 1 }

//go:noinline
func shift(to, from []byte, at int) byte { copy(to, from); return to[at] }

var first, second node
var bytes []byte

func main() { print(link(&first, &second, 1), shift(bytes, bytes, 0)) }
"""


@pytest.mark.parametrize("target", ["linux/amd64", "darwin/arm64"])
def test_gos_helpers_keep_their_callers_values(mcp, tmp_path, target):
    mcp.ok("open_binary", path=str(build_go(tmp_path / "program", target, source=GO_HELPERS)))
    link, shift = pseudocode(mcp, "main.link"), pseudocode(mcp, "main.shift")
    assert "arg3 + 1" in link and not re.search("UNDEFINED|unset|duff", link)
    assert re.search(r"runtime\.memmove\([^,]+, [^,]+, [^,]+\)", shift)
    assert re.search(r"runtime\.panicIndex\(\w+, (0, )?arg2\)", shift) and "morestack" not in shift
