"""A kernel update rebuilds every module, and changes a few."""

import lzma
import random
import struct
from pathlib import Path

import pytest

from native_programs import compile_object
from packages import write

MODULE = r"""
#define IN(name) __attribute__((section(name), used))
IN(".modinfo") static const char __UNIQUE_ID_alias%(serial)d[] = "alias=%(alias)s";
IN(".modinfo") static const char __UNIQUE_ID_vermagic1%(serial)d[] = "vermagic=%(release)s SMP";
IN("__versions") static const struct { long sum; char name[56]; } versions = {%(serial)d, "%(callee)s"};
IN("__bug_table") struct { int at, file; short line, flags; } bug = {0, 0, %(serial)d, %(bug_flags)d};
IN("__kcrctab") static const volatile int sum = %(serial)d;
asm(".pushsection .BTF, \"\"; .fill %(serial)d, 1, 7; .popsection");
int limit = %(limit)d;
void %(callee)s(int);
void reset(void) { %(callee)s(%(delay)s); }
"""
USUAL = {"alias": "fs-demo", "callee": "rest1", "bug_flags": 0, "limit": 1, "delay": "5"}


def module(path, release, is_signed=True, **changes):
    source = MODULE % (USUAL | {"release": release, "serial": len(release)} | changes)
    code = Path(compile_object(path.parents[3] / "module", "x86_64-linux-gnu", "-fno-pic", source=source))
    signature = b"\x30\x82\x01\x00" + random.Random(release).randbytes(256)
    trailer = struct.pack(">2xB5xI", 2, len(signature)) + b"~Module signature appended~\n"
    data = code.read_bytes() + (signature + trailer if is_signed else b"")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(data) if path.suffix == ".xz" else data)


def findings(rea, folder, *flags):
    answer = rea.ok("diff", folder / "old", folder / "new", "--all", *flags)
    return answer["evidence"]["normalized_result"]["findings"]


@pytest.mark.parametrize("suffix", ["ko", "ko.xz"])
def test_modules_that_were_only_rebuilt_are_one_low_finding(rea, tmp_path, suffix):
    for name in ("dscp", "DSCP", "fat", "fixed"):
        module(tmp_path / f"old/lib/6.1.0-9/{name}.{suffix}", "6.1.0-9", alias=name)
        module(tmp_path / f"new/lib/6.1.0-10/{name}.{suffix}", "6.1.0-10", alias=name,
               delay=6 if name == "fixed" else 5)
    fixed, rest = findings(rea, tmp_path)
    assert (fixed["path"], fixed["kind"]) == (f"lib/6.1.0-10/fixed.{suffix}", "native_code")
    assert (rest["level"], rest["summary"]) == ("low", "likewise in 2 more files")


@pytest.mark.parametrize("both, change", [
    ({}, {"alias": "fs-ext4"}), ({}, {"callee": "rest2"}), ({}, {"bug_flags": 1}), ({}, {"limit": 2}),
    ({}, {"is_signed": False}), ({"delay": "sum"}, {}),
], ids=["alias", "import", "warning for a crash", "variable", "unsigned", "checksum that its code reads"])
def test_nothing_else_passes_for_a_rebuild(rea, tmp_path, both, change):
    module(tmp_path / "old/lib/modules/a.ko", "6.1.0-9", **both)
    module(tmp_path / "new/lib/modules/a.ko", "6.1.0-10", **both, **change)
    assert findings(rea, tmp_path)[0]["level"] in ("high", "medium")


def test_names_that_pass_for_hashes_keep_their_partners_in_a_versioned_folder(rea, tmp_path):
    def release(version, sizes):
        for name, size in zip(("ad7791", "ad7298"), sizes):
            path = tmp_path / version / f"lib/modules/{version}/{name}.conf"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"part = {name}\n" + "x = 1\n" * size)
        return tmp_path / version

    old, new = release("6.12.1", (10, 12)), release("6.12.2", (13, 11))
    shown = rea.run("diff", old, new, "--path", "6.12.2/ad7791.conf", "--format", "text").stdout
    assert "6.12.1/ad7791.conf" in shown and "ad7298" not in shown


def test_many_programs_share_the_decompiler_and_one_alone_has_all_of_it(rea, tmp_path):
    def release(side, bound):
        def code(name, source):
            return Path(compile_object(tmp_path / name, "x86_64-linux-gnu", source=source)).read_bytes()

        steps = "".join(f"cells[{n}] += x * {n + 3};" for n in range(300))
        write(tmp_path / side / "large.o", code("large", "volatile int cells[300];" + "".join(
            f"void check{n}(int x) {{ if (x > {bound + n}) return; {steps} }}" for n in range(40))))
        small = code("small", f"int limit(void) {{ return {bound}; }}")
        for n in range(59):
            write(tmp_path / side / f"small{n}.o", small)

    def explained(*flags):
        large, = (each for each in findings(rea, tmp_path, *flags) if each["path"] == "large.o")
        assert large["summary"].startswith("40 functions changed")
        return sum("note" in function for function in large["quoted"]["functions"])

    release("old", 1000)
    release("new", 2000)
    assert 10 < explained() < explained("--path", "large.o") == 40
