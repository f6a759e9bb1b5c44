"""Prints the running CPython's row of the table in opcodes.cpp, from its own `dis` module."""
from __future__ import annotations

import dis
import importlib.util
import opcode
import re
import sys
import textwrap
from pathlib import Path


def operand(code: int) -> str:
    name = dis.opname[code]
    if name == "END_ASYNC_FOR":  # its operand says where it is reached from
        return "i" if code in dis.hasjrel else "-"
    if code in dis.hasjrel:
        return "b" if "BACKWARD" in name else "j"
    kinds = {"k": dis.hasconst, "n": dis.hasname, "a": dis.hasjabs, "l": dis.haslocal, "f": dis.hasfree,
             "c": dis.hascompare, "i": getattr(dis, "hasarg", range(dis.HAVE_ARGUMENT, 256))}
    return next((kind for kind, codes in kinds.items() if code in codes), "-")


def effect(code: int, argument: int, jump: bool = False) -> int:
    return dis.stack_effect(code, None if operand(code) == "-" else argument, jump=jump)


def numbers(code: int) -> list[int]:
    caches = getattr(opcode, "_inline_cache_entries", [0] * 256)
    base, mask = effect(code, 0), 0
    slope = effect(code, 3) - effect(code, 2)
    if dis.opname[code] == "BUILD_SLICE":
        base = effect(code, 2) - 2 * slope
    elif any(effect(code, argument) != base + argument * slope for argument in (4, 16)):
        bits = [bit for bit in (1, 2, 4, 8) if effect(code, bit) != base]
        slope, mask = effect(code, bits[0]) - base, sum(bits)
    return [base, caches.get(dis.opname[code], 0) if isinstance(caches, dict) else caches[code], slope, mask,
            effect(code, 0, jump=True) - effect(code, 0)]


def words() -> dict[int, str]:
    found = {}
    for name, code in dis.opmap.items():
        if code < 256 and not name.startswith(("INSTRUMENTED_", "ENTER_EXECUTOR", "RESERVED")):
            fields = numbers(code)
            while fields and fields[-1] == 0:
                fields.pop()
            found[code] = ",".join(map(str, [code, name, operand(code), *fields]))
    return found


def words_before(heading: str) -> dict[int, str]:
    """Those of the version that comes before that heading, or else of the last."""
    table = Path(__file__).with_name("opcodes.cpp").read_text().split(heading)[0]
    rows = "".join(re.findall(r'^    "(\d.* )",?$', table, re.MULTILINE))
    latest = {int(word.split(",")[0]): word for word in rows.split()}
    return {code: word for code, word in latest.items() if "," in word}


if __name__ == "__main__":
    magic = int.from_bytes(importlib.util.MAGIC_NUMBER[:2], "little")
    heading = f"    // magic number {magic}, Python 3.{sys.version_info.minor}"
    old, new = words_before(heading), words()
    changes = [new.get(code, str(code)) for code in range(256) if new.get(code) != old.get(code)]
    print(heading)
    print("\n".join(f'    "{line} "' for line in textwrap.wrap(" ".join(changes), 102)) + ",")
