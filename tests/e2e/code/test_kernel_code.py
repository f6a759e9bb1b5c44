"""A stripped Linux kernel still has its own symbols."""

import pytest

from kernels import link_kernel
from native_programs import all_items, answer

MOVED = ('long early = 3; IN(".data..percpu") long naps; '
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
    assert {item["value"] for item in all_items(mcp, "list_strings")} == {"write refused\n", "kernel started\n"}


def test_damaged_tables_give_no_names(mcp, tmp_path):
    kernel, _ = link_kernel(tmp_path / "vmlinux")
    kernel.write_bytes(kernel.read_bytes().replace(b"\x0aTmay_write", b"\x09Tmay_write"))
    mcp.ok("open_binary", path=str(kernel))
    assert {item["value"] for item in all_items(mcp, "list_names")} == {".altinstr_replacement"}


def test_code_that_only_moved_is_unchanged_and_all_of_it_is_read(rea, tmp_path):
    finding, = findings(rea, tmp_path, extra=MOVED)
    assert (finding["kind"], changed(finding)) == ("native_code", {"added"})


def test_a_small_number_is_no_per_cpu_variable(rea, tmp_path):
    finding, = findings(rea, tmp_path, refused="task->uid == 0x3000")
    (function,) = finding["quoted"]["functions"]
    assert function["name"] == "may_write"
    assert any(line.startswith("+") and "0x3000" in line for line in function["hunks"][0]["lines"])


def test_code_that_is_patched_in_while_booting_is_compared(rea, tmp_path):
    finding, = findings(rea, tmp_path, patch="sfence")
    assert (finding["level"], changed(finding)) == ("medium", {".altinstr_replacement"})


def test_other_bytes_after_the_kernel_are_not_taken_for_its_relocations(rea, tmp_path):
    (old, _), (new, _) = link_kernel(tmp_path / "old"), link_kernel(tmp_path / "new")
    new.write_bytes(new.read_bytes() + b"\x10\x00\x00\x81")
    finding, = rea.ok("diff", old, new, "--all")["evidence"]["normalized_result"]["findings"]
    assert (finding["level"], finding["kind"]) == ("high", "not_examined")
