"""No edit that changes what a function does is folded, called unchanged, or taken for a rebuild."""
import ctypes
import random
import re
import subprocess

import pytest

from random_programs import CELLS, CONSTANTS, Writer

FUNCTIONS = 40
# Each keeps a function free of undefined behaviour.
EDITS = [(r" < (?!n\d)", " <= "), (r" >= ", " > "), (r" == ", " != "), (r" && ", " || "), (r" \| ", " ^ "),
         (r"(?<=_t\))(\d+)LL", r"(\1ULL + 1)"), (r"\((?=u?int32_t\)[a-z(])u?", "(u"), (r"\bbreak;", ""),
         (r"(?<!_t )\bx(?= = )", "y"), (r"(?<=\))a\b", "b"),
         (r"_t y = 1;", "_t y = 2;"), (r"\* 31", "* 33"), (r"\{b, 2, c\}", "{c, 2, b}"),
         (r"(?<=\{ )(?=\w = )", "if (a != 7) "), (r"TABLE\((\d)", r"TABLE(1\1")]


def generated(source: random.Random, name: str) -> str:
    body = Writer(source).function(name).partition("RETURNS")[0]
    values = ", ".join(str(source.randrange(1, 99)) for _ in range(8))
    return (body.replace("{\n", f"{{\n  static const int table[] = TABLE({values});\n", 1)
            .replace("(1ULL << 40)", "table[b & 7]"))


def edited(source: random.Random, function: str) -> str:
    possible = [(matches, replacement) for pattern, replacement in EDITS
                if (matches := list(re.finditer(pattern, function)))]
    matches, replacement = source.choice(possible)
    match = source.choice(matches)
    return function[:match.start()] + match.expand(replacement) + function[match.end():]


def build(path, compiler, functions):
    subprocess.run([*compiler.split(), "-w", "-shared", "-fPIC", "-s", "-fwrapv", "-o", path, "-x", "c", "-"],
                   input="#include <stdint.h>\n#define TABLE(...) {__VA_ARGS__}\n" + "".join(functions),
                   text=True, check=True)
    return path


def behaviour(library, name):
    function = getattr(library, name)
    function.restype = ctypes.c_uint64
    source = random.Random(0)
    results = []
    for _ in range(300):
        # Small enough to be passed alike whatever the parameter's type.
        arguments = [ctypes.c_int64(source.choice([7, source.randrange(128)])) for _ in range(3)]
        cells = (ctypes.c_int32 * CELLS)(*source.choices(CONSTANTS, k=CELLS))
        results.append((function(*arguments, cells), list(cells)))
    return results


@pytest.mark.parametrize("seed, compiler", enumerate(["gcc -O2", "clang-19 -O2", "gcc -O0"]))
def test_every_edit_that_changes_behaviour_is_reported_as_a_change(rea, tmp_path, seed, compiler):
    source = random.Random(seed)
    names = [f"function{number}" for number in range(FUNCTIONS)]
    old = [generated(source, name) for name in names]
    # With most functions as they were, nothing suggests another compiler.
    kept = [f"int kept{number}(int x) {{ return x * {number}; }}\n" for number in range(3 * FUNCTIONS)]
    paths = (build(tmp_path / "old", compiler, old + kept),
             build(tmp_path / "new", compiler, [edited(source, function) for function in old] + kept))
    libraries = [ctypes.CDLL(str(path)) for path in paths]
    differing = {name for name in names if behaviour(libraries[0], name) != behaviour(libraries[1], name)}
    assert len(differing) > FUNCTIONS / 3

    result = rea.ok("diff", *paths, "--path", "new", "--all")["evidence"]["normalized_result"]
    [finding] = result["findings"]
    notes = {function["name"]: function.get("note", "") for function in finding["quoted"]["functions"]}
    shown = {hunk["heading"] for hunk in finding["quoted"]["hunks"]}
    assert (result["folded"], finding["level"]) == ([], "medium")
    assert {name for name in differing if notes.get(name, "seems").startswith("seems")} == set()
    assert differing - shown == set()
