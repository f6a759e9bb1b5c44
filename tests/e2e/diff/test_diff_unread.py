"""`rea diff` on programs with parts that are not read as code, and on headers that mislead."""
import gzip
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest

from diff_inputs import compile_program
from elf_edits import (DT_NEEDED, DT_PLTRELSZ, DT_STRSZ, DT_STRTAB, PT_DYNAMIC, PT_GNU_STACK, PT_INTERP,
                       PT_LOAD, PT_NOTE, Elf, Section, Segment, Symbol, Tag)
from native_programs import compile_object, link_macho, link_pe, run

PLAIN = 'int puts(const char *); int main(void) { return puts("hello"); }'
RUNS = 'int puts(const char *), system(const char *); int main(void) { return puts("hello") + system("id"); }'


def noise(seed: int, size: int = 6000) -> bytes:
    return b"\x06" + random.Random(seed).randbytes(size - 2) + b"\x06"  # no instruction starts with 6


def array(data: bytes) -> str:
    return f"const unsigned char blob[] = {{{', '.join(map(str, data))}}};"


def append(path: Path, data: bytes) -> Path:
    path.write_bytes(path.read_bytes() + data)
    return path


def in_section(name: str, data: bytes):
    def make(path: Path, seed: int) -> Path:
        path.with_suffix(".part").write_bytes(data + noise(seed, 600))
        run("llvm-objcopy-19", "--add-section", f"{name}={path.with_suffix('.part')}",
            compile_program(path, PLAIN))
        return path
    return make


def packed(path: Path, seed: int) -> Path:
    path.with_suffix(".part").write_bytes(noise(seed, 40000))
    return compile_program(path, PLAIN + f"""__asm__(".text; .incbin \\"{path.with_suffix('.part')}\\"");""")


def managed(path: Path, seed: int) -> Path:
    data = bytearray(link_pe(path, "x86").read_bytes().replace(b"is missing", b"is absent%d" % seed))
    optional = struct.unpack_from("<I", data, 0x3C)[0] + 24
    struct.pack_into("<II", data, optional + 96 + 8 * 14, 0x2000, 72)
    path.write_bytes(data)
    return path


def after_the_code(path: Path, seed: int) -> Path:
    """The code segment is stretched over bytes that no section has."""
    elf = Elf(compile_program(path, PLAIN, flags=["-Wl,-z,separate-code"]))
    at = elf.segment(PT_LOAD, flags=1)
    code = elf.get(Segment, at)
    elf.write(code.offset + code.stored, noise(seed, 100))
    elf.set(Segment, at, stored=code.stored + 100, size=code.size + 100)
    return elf.save()


def disguised(section: str, flags: str):
    """`main` calls code in a section that is mapped as code, and that claims to be something else."""
    def make(path: Path, seed: int) -> Path:
        code = f'.section {section}, \\"{flags}\\"; hidden: mov ${seed}, %eax; ret; .text'
        source = f'__asm__("{code}; .globl main; .type main, @function; main: call hidden; ret");'
        return compile_program(path, source, flags=["-Wl,--no-rosegment"])
    return make


def module(path: Path, seed: int) -> Path:
    first, second = ("a", "b") if seed == 1 else ("b", "a")
    source = f"void a(void), b(void); void f(void) {{ {first}(); }} void g(void) {{ {second}(); }}"
    return Path(compile_object(path, "x86_64-apple-macos11", source=source))


def with_array(path: Path, data: bytes) -> Path:
    return compile_program(path, PLAIN + array(data))


def for_another_machine(path: Path, seed: int) -> Path:
    return compile_program(path, f"int main(void) {{ return {seed}; }}", "riscv64")


UNREAD = {
    "ELF overlay": (lambda path, seed: append(compile_program(path, PLAIN), noise(seed, 600)), "600 B at"),
    "PE overlay": (lambda path, seed: append(link_pe(path, "x86_64"), noise(seed, 600)), "600 B at"),
    "Mach-O overlay": (lambda path, seed: append(link_macho(path, "arm64"), noise(seed, 600)), "600 B at"),
    "section of a bundler": (in_section("pydata", b""), "in pydata"),
    "archive under a tool's name": (in_section(".debug_info", b"PK\3\4"), "in .debug_info"),
    "packed code": (packed, "packed or encrypted"),
    "encrypted array": (lambda path, seed: with_array(path, noise(seed)), "packed or encrypted"),
    "embedded archive": (lambda path, seed: with_array(path, gzip.compress(noise(seed, 300))), "or archive"),
    "code outside the sections": (after_the_code, "outside the program's sections"),
    "code among constants": (disguised(".rodata", "a"), "in .rodata"),
    "code among stubs": (disguised(".plt.more", "ax"), "in .plt.more"),
    "managed code": (managed, ".NET"),
    "unlinked object": (module, "unlinked object"),
    "other machine": (for_another_machine, "not disassembled"),
}


@pytest.fixture
def diff(rea):
    return lambda old, new: rea.ok("diff", old, new, "--all")["evidence"]["normalized_result"]


def values(result: dict, label: str) -> list[str]:
    return [value for finding in result["findings"] for fact in finding["quoted"].get("facts", [])
            if fact["label"] == label for value in fact["values"]]


def kinds(result: dict) -> set[str]:
    return {finding["kind"] for finding in result["findings"]}


@pytest.mark.parametrize("case", UNREAD)
def test_a_changed_part_that_was_not_read_is_named(diff, tmp_path, case):
    make, words = UNREAD[case]
    result = diff(make(tmp_path / "old", 1), make(tmp_path / "new", 2))
    assert "not_examined" in kinds(result)
    assert any(words in value for value in values(result, "Not read"))
    assert not any("No function" in finding["reason"] for finding in result["findings"])


def test_such_a_part_is_quiet_while_it_only_moves(diff, tmp_path):
    old, new = (append(compile_program(tmp_path / name, code + array(noise(1))), noise(2))
                for name, code in (("old", PLAIN), ("new", PLAIN + "int more(int x) { return x * 3; }")))
    assert kinds(diff(old, new)) == {"native_code"}


def test_a_table_that_comes_with_new_code_is_only_mentioned(diff, tmp_path):
    source = PLAIN + array(noise(1)) + "int substitute(int x) { return blob[x]; }"
    result = diff(compile_program(tmp_path / "old", PLAIN), compile_program(tmp_path / "new", source))
    assert kinds(result) == {"native_code"} and len(values(result, "Not read as code")) == 1


def test_analysis_says_that_a_program_is_packed(rea, tmp_path):
    assert "is packed" in rea.run("analyze", packed(tmp_path / "tool", 1), "--format", "text").stdout


def short_dynamic_segment(elf: Elf) -> None:
    elf.set(Segment, elf.segment(PT_DYNAMIC), stored=16, size=16)


def decoy_dynamic_segment(elf: Elf) -> None:
    first, later = elf.segment(PT_DYNAMIC), elf.segment(PT_GNU_STACK)
    real = elf.get(Segment, first)
    elf.set(Segment, later, **real._asdict())
    elf.set(Segment, first, address=real.address + real.stored - 16)


def short_string_table(elf: Elf) -> None:
    elf.set(Tag, elf.tag(DT_STRSZ), value=1)


def short_stub_table(elf: Elf) -> None:
    elf.set(Tag, elf.tag(DT_PLTRELSZ), value=0)
    elf.set(Section, elf.section(".dynsym"), size=24)


def defined_without_a_value(elf: Elf) -> None:
    elf.set(Symbol, elf.symbol("system"), section=1)


def defined_but_not_hashed(elf: Elf) -> None:
    elf.set(Symbol, elf.symbol("system"), section=1, value=elf.header(".text").address)


@pytest.mark.parametrize("disguise", [short_dynamic_segment, decoy_dynamic_segment, short_string_table,
                                      short_stub_table, defined_without_a_value, defined_but_not_hashed])
def test_imports_are_those_that_the_loader_binds(diff, tmp_path, disguise):
    elf = Elf(compile_program(tmp_path / "new", RUNS))
    disguise(elf)
    result = diff(compile_program(tmp_path / "old", PLAIN), elf.save())
    assert values(result, "Imports gained") == ["system"] and "new_capability" in kinds(result)


@pytest.mark.parametrize("tag, role", [(0x6FFFFEFB, "audit"), (0x6FFFFEFC, "audit"), (0x7FFFFFFD, "filter"),
                                       (0x7FFFFFFF, "filter")])
def test_every_tag_that_loads_a_library_counts(diff, tmp_path, tag, role):
    library = compile_program(tmp_path / "helper", PLAIN, flags=["-Wl,-soname,libhelper.so"])
    elf = Elf(compile_program(tmp_path / "new", PLAIN, flags=["-x", "none", library]))
    elf.set(Tag, elf.tag(DT_NEEDED), tag=tag)
    result = diff(compile_program(tmp_path / "old", PLAIN), elf.save())
    assert values(result, "Libraries gained") == ["libhelper.so"]
    assert values(result, "Loader settings gained") == [f"{role} library libhelper.so"]


def test_code_is_read_where_the_loader_finds_it(diff, tmp_path):
    """The section table calls the code data, and points at other bytes."""
    def program(name: str, value: int) -> Path:
        elf = Elf(compile_program(tmp_path / name, f"int main(void) {{ return {value}; }}"))
        elf.set(Section, elf.section(".text"), flags=2, offset=0)
        return elf.save()
    [finding] = diff(program("old", 1), program("new", 2))["findings"]
    assert [function["name"] for function in finding["quoted"]["functions"]] == ["main"]


@pytest.mark.parametrize("old, new", [("Dec 31 2030", "Jan 01 2020"), ("23:00:00", "01:00:00")])
def test_a_date_without_a_label_is_no_build_stamp(diff, tmp_path, old, new):
    programs = (compile_program(tmp_path / name, PLAIN.replace("hello", date))
                for name, date in (("a", old), ("b", new)))
    assert kinds(diff(*programs)) == {"native_code"}


def test_a_build_id_that_lies_over_data_is_not_noise(diff, tmp_path):
    def program(name: str, key: bytes) -> Path:
        note = struct.pack("<III", 4, 8, 3) + b"GNU\0" + key
        elf = Elf(compile_program(tmp_path / name, PLAIN + "__attribute__((aligned(4)))" + array(note)))
        elf.set(Segment, elf.segment(PT_NOTE), offset=elf.data.index(note), stored=len(note))
        return elf.save()
    assert diff(program("old", b"secret-1"), program("new", b"secret-2"))["status"] == "changed"


def test_a_debug_link_is_noise_only_in_its_own_form(diff, tmp_path):
    def status(*links: bytes) -> str:
        for name, link in zip(("old", "new"), links):
            (tmp_path / "link").write_bytes(link)
            run("llvm-objcopy-19", "--add-section", f".gnu_debuglink={tmp_path / 'link'}",
                compile_program(tmp_path / name, PLAIN))
        return diff(tmp_path / "old", tmp_path / "new")["status"]
    assert status(b"a.debug\0" + b"1111", b"b.debug\0" + b"2222") == "noise_only"
    assert status(b"echo one; exit\n", b"echo two; exit\n") == "changed"


def test_a_table_that_moved_without_its_address_is_not_noise(diff, tmp_path):
    for name, style in (("old", "sha1"), ("new", "0xdeadbeef")):
        subprocess.run(["gcc", "-w", "-s", f"-Wl,-z,separate-code,--build-id={style}", "-o", tmp_path / name,
                        "-x", "c", "-"], input=PLAIN, text=True, check=True)
    old, new = Elf(tmp_path / "old"), Elf(tmp_path / "new")
    assert diff(old.path, new.path)["status"] == "noise_only"
    new.set(Tag, new.tag(DT_STRTAB), value=old.get(Tag, old.tag(DT_STRTAB)).value)
    assert diff(old.path, new.save())["status"] != "noise_only"


def test_a_build_id_may_push_the_loaders_path_but_no_data(diff, tmp_path):
    def builds(section):
        script = run("ld", "-pie", "-z", "separate-code", "--verbose").split("=" * 50)[1]
        script = re.sub(rf"^ *\{section} +:.*\n", "", script, flags=re.M)
        script = re.sub(r"(?=^ *\.hash +:)", f"{section} : {{ *({section}) }}\n", script, flags=re.M)
        (tmp_path / "script").write_text(script)
        for name, style in (("old", "sha1"), ("new", "0xdeadbeef")):
            subprocess.run(["gcc", "-w", "-s", f"-Wl,-z,separate-code,--build-id={style}", "-T", "script",
                            "-o", name, "-x", "c", "-"], cwd=tmp_path, text=True, check=True,
                           input=PLAIN + '__attribute__((section(".path"))) const char path[] = "/bin/sh";')
        old, new = Elf(tmp_path / "old"), Elf(tmp_path / "new")
        assert old.header(section).address != new.header(section).address
        return old, new

    old, new = builds(".path")
    assert diff(old.path, new.path)["status"] != "noise_only"
    old, new = builds(".interp")
    assert diff(old.path, new.path)["status"] == "noise_only"
    new.set(Segment, new.segment(PT_INTERP), **old.get(Segment, old.segment(PT_INTERP))._asdict())
    assert diff(old.path, new.save())["status"] != "noise_only"


def test_a_signature_that_carries_more_than_before_is_not_noise(diff, tmp_path):
    for name in ("Vendor", "Cargo"):
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
            "-subj", f"/CN={name}", "-keyout", tmp_path / name, "-out", tmp_path / name)

    def signed(side: str, text: str, *flags) -> Path:
        (tmp_path / side).mkdir(exist_ok=True)
        subprocess.run(["openssl", "smime", "-sign", "-signer", tmp_path / "Vendor", "-outform", "DER",
                        "-out", tmp_path / side / "a.p7s", *flags], input=text, text=True, check=True)
        return tmp_path / side
    assert diff(signed("old", "1"), signed("new", "2"))["status"] == "noise_only"
    laden = signed("new", "1", "-certfile", tmp_path / "Cargo")
    assert diff(signed("old", "1"), laden)["status"] == "changed"
    assert diff(signed("old", "1", "-nodetach"), signed("new", "2", "-nodetach"))["status"] == "changed"
