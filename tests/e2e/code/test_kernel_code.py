"""A stripped Linux kernel still has its own symbols."""

import gzip
import random
import re
import struct

import pytest

from installers import bz_image
from kernels import link_kernel
from native_programs import all_items, answer, compile_elf, compile_object, link_pe, run
from packages import write

MOVED = ('long early = 3; IN(".data..percpu") long naps;\n'
         'void added(void) { void printk(const char*); printk("an earlier text"); jiffies = early; }')


def findings(rea, tmp_path, **changes):
    (old, _), (new, _) = link_kernel(tmp_path / "old"), link_kernel(tmp_path / "new", **changes)
    return rea.ok("diff", old, new, "--all")["evidence"]["normalized_result"]["findings"]


def changed(finding):
    return {function["name"] for function in finding["quoted"]["functions"]}


@pytest.mark.parametrize("release", [(6, 1), (6, 12), (6, 18), (7, 0)], ids=str)
def test_functions_and_variables_have_the_names_in_kallsyms(mcp, tmp_path, release):
    kernel, addresses = link_kernel(tmp_path / "vmlinux", release)
    mcp.ok("open_binary", path=str(kernel))
    for name in ("may_write", "start_kernel", "filler399"):
        assert int(answer(mcp, "procedure_address", procedure=name), 16) == addresses[name]
    code = answer(mcp, "procedure_pseudo_code", procedure="may_write")
    assert 'printk("write refused\\n")' in code and "return booted" in code and "__fentry__" not in code
    assert {item["value"] for item in all_items(mcp, "list_strings")} == {
        "write refused\n", "kernel started\n", "bad length", "fs/write.c"}


def test_damaged_tables_give_no_names(mcp, tmp_path):
    kernel, _ = link_kernel(tmp_path / "vmlinux")
    kernel.write_bytes(kernel.read_bytes().replace(b"\x0aTmay_write", b"\x09Tmay_write"))
    mcp.ok("open_binary", path=str(kernel))
    assert {item["value"] for item in all_items(mcp, "list_names")} == {".altinstr_replacement"}


def test_tables_with_other_bytes_among_them_are_not_passed_over(mcp, tmp_path):
    kernel, _ = link_kernel(tmp_path / "vmlinux", stowaway=b"\0a hidden text\0\0")
    mcp.ok("open_binary", path=str(kernel))
    assert "a hidden text" in {item["value"] for item in all_items(mcp, "list_strings")}


def test_a_kernel_whose_sections_are_all_empty_opens(mcp, tmp_path):
    kernel, _ = link_kernel(tmp_path / "vmlinux")
    data = bytearray(kernel.read_bytes())
    table, count = struct.unpack_from("<Q12xH", data, 0x28)
    for header in range(table, table + 64 * count, 64):
        if data[header + 8] & 2:  # loaded
            struct.pack_into("<Q", data, header + 32, 0)
    mcp.ok("open_binary", path=str(write(kernel, bytes(data))))
    assert all_items(mcp, "list_procedures") == []


def test_code_that_only_moved_is_unchanged_and_all_of_it_is_read(rea, tmp_path):
    finding, = findings(rea, tmp_path, extra=MOVED)
    assert (finding["kind"], changed(finding)) == ("native_code", {"added"})


def test_a_small_number_is_no_per_cpu_variable(rea, tmp_path):
    finding, = findings(rea, tmp_path, refused="task->uid == 0x3000")
    assert changed(finding) == {"may_write"}
    assert "+  if (arg1->field_1230 != 0x3000)" in finding["quoted"]["hunks"][0]["lines"]


def test_code_that_is_patched_in_while_booting_is_compared(rea, tmp_path):
    finding, = findings(rea, tmp_path, patch="sfence")
    assert (finding["level"], changed(finding)) == ("medium", {".altinstr_replacement"})


def test_a_warning_counts_by_its_message(rea, tmp_path):
    finding, = findings(rea, tmp_path, warning="bad offset")
    assert "warn" in changed(finding)


def test_other_bytes_after_the_kernel_are_not_taken_for_its_relocations(rea, tmp_path):
    (old, _), (new, _) = link_kernel(tmp_path / "old"), link_kernel(tmp_path / "new")
    new.write_bytes(new.read_bytes() + b"\x10\x00\x00\x81")
    finding, = rea.ok("diff", old, new, "--all")["evidence"]["normalized_result"]["findings"]
    assert (finding["level"], finding["kind"]) == ("high", "not_examined")


def test_the_kernel_in_a_vmlinuz_is_one_of_its_documents(rea, tmp_path):
    kernel = link_kernel(tmp_path / "vmlinux")[0].read_bytes()
    efi_header = link_pe(tmp_path / "stub", "x86_64").read_bytes()[:0x180]
    image = write(tmp_path / "vmlinuz", efi_header + bz_image(gzip.compress(kernel), len(kernel))[0x180:])
    assert "write refused" in rea.run("decompile", image, "may_write", "--document", "vmlinux").stdout


@pytest.mark.parametrize("section", [".BTF", "__kcrctab", ".call_sites"])
@pytest.mark.parametrize("flags", [[], ["-m32", "-static", "-nostdlib", "-Wl,--image-base=0x90000000"]],
                         ids=["64", "32"])
def test_a_program_cannot_keep_a_payload_in_a_kernels_table(rea, tmp_path, section, flags):
    def program(seed):
        noise = ",".join(map(str, random.Random(seed).randbytes(70_000)))
        return compile_elf(tmp_path / seed, f"""
            __attribute__((section("{section}"))) const char payload[] = {{{noise}}};
            __attribute__((section("__param"))) const int parameter = 1;
            int main(void) {{ return 0; }}""", "clang", "x86_64", ["-O2", "-fno-pic", "-no-pie", *flags])

    first = rea.ok("diff", program("old"), program("new"))["evidence"]["normalized_result"]["findings"][0]
    assert (first["level"], first["kind"]) == ("high", "not_examined")


def test_a_table_of_an_object_does_not_pass_for_a_warning(rea, tmp_path):
    def module(name, limit):
        return compile_object(tmp_path / name, "x86_64-linux-gnu", "-fno-pic", source=f"""
            __attribute__((section("__bug_table"))) int limits[4] = {{{limit}}};
            int limit(long index) {{ return limits[index]; }}""")

    result = rea.ok("diff", module("old", 5), module("new", 6))["evidence"]["normalized_result"]
    assert "unchanged" not in result["findings"][0]["summary"]
    assert changed(result["findings"][0]) == {"limit"}


@pytest.mark.parametrize("section, is_linked", [(".call_sites", False), ("__mcount_loc", True)])
def test_a_table_counts_whatever_its_section_is_called(rea, tmp_path, section, is_linked):
    def build(name, limit):
        source = f"""__attribute__((section("{section}"))) int limits[4] = {{{limit}}};
                     int main(int index) {{ return limits[index]; }}"""
        if is_linked:
            return compile_elf(tmp_path / name, source, "clang", "x86_64", ["-O2", "-fno-pic", "-no-pie"])
        return compile_object(tmp_path / name, "x86_64-linux-gnu", "-fno-pic", source=source)

    finding = rea.ok("diff", build("old", 5), build("new", 6))["evidence"]["normalized_result"]["findings"][0]
    assert "main" in {function["name"] for function in finding["quoted"].get("functions", [])}


@pytest.mark.parametrize("use", ["x >", "x +", "*(long*)x +"])
def test_a_number_that_falls_in_a_table_of_the_linker_is_a_constant(rea, tmp_path, use):
    def build(name, limit):
        source = f"long check(long x) {{ return {use} {limit}; }} int main(void) {{ return 0; }}"
        return compile_elf(tmp_path / name, source, "clang", "x86_64", ["-O1", "-fno-pic", "-no-pie"])

    table = int(re.search(r"\.dynsym +\w+ (\w+)", run("llvm-objdump-19", "-h", build("old", 1 << 22)))[1], 16)

    def note(base):
        evidence = rea.ok("diff", build("old", base + 8), build("new", base + 16))["evidence"]
        function, = evidence["normalized_result"]["findings"][0]["quoted"]["functions"]
        return function["note"]

    assert note(table) == note(table + (1 << 28))


@pytest.mark.parametrize("link, move", [("-no-pie", "-DPAD=20000"),
                                        ("-static", "-Wl,--build-id=0x" + "ab" * 64)],
                         ids=["dynamic", "static"])
def test_the_ends_of_a_table_of_the_linker_are_addresses(rea, tmp_path, link, move):
    """.dynamic follows the destructors, and a static C library walks its own relocations."""
    def build(name, factor, *flags):
        return compile_elf(tmp_path / name, f"""
            extern void (*__fini_array_start[])(void), (*__fini_array_end[])(void);
            const char pad[PAD] = {{1}};
            void finish(void) {{
              for (void (**f)(void) = __fini_array_start; f != __fini_array_end; f++) (*f)();
            }}
            int main(int count) {{ return count * {factor}; }}""",
                           "gcc", "x86_64", ["-O2", "-fno-pic", "-DPAD=1", link, *flags])

    old, new = build("old", 7001), build("new", 7002, move)
    assert changed(rea.ok("diff", old, new)["evidence"]["normalized_result"]["findings"][0]) == {"main"}


@pytest.mark.parametrize("use", ["limits", "limits + 1", "limits + 1 + x"])
def test_a_table_that_passes_for_a_note_leaves_its_user_unknown(rea, tmp_path, use):
    def build(name, limit):
        return compile_elf(tmp_path / name, f"""
            __attribute__((section(".note.limits"))) const int limits[4] = {{0, 0, 0, {limit}}};
            const int* table(long x) {{ return {use}; }} int main(void) {{ return 0; }}""",
                           "clang", "x86_64", ["-O2", "-fno-pic", "-no-pie"])

    findings = rea.ok("diff", build("old", 5), build("new", 6))["evidence"]["normalized_result"]["findings"]
    assert "table" in {each["name"] for found in findings for each in found["quoted"].get("functions", [])}


def test_data_at_address_zero_counts_outside_a_kernel(rea, tmp_path):
    def firmware(name, limit):
        code = compile_object(tmp_path / name, "x86_64-linux-gnu", "-fno-pic", source=f"""
            int first[64] = {{1}}, limits[4] = {{{limit}}};
            int limit(long index) {{ return limits[index]; }}""")
        script = write(tmp_path / "lds", b"SECTIONS { .data 0 : { *(.data) } .text 0x8000 : { *(.text) } }")
        run("ld.lld", "-T", script, "-e", "limit", code, "-o", tmp_path / name)
        return tmp_path / name

    result = rea.ok("diff", firmware("old", 5), firmware("new", 6))["evidence"]["normalized_result"]
    assert changed(result["findings"][0]) == {"limit"}
