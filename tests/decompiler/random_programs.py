"""Seeded functions that nobody would write: every width and sign mixed, and control flow at random."""

import random
from pathlib import Path

TYPES = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t"]
CONSTANTS = [0, 1, 2, 3, 7, 10, 31, 48, 100, 127, 128, 255, 256, 1000, 0x7FFF, 0xFFFF, 0x7FFFFFFF, 0x80000000,
             0xFFFFFFFF, 1 << 32, (1 << 63) - 1, -1, -2, -100, -128, -0x8000]
CELLS = 8


class Writer:
    """Writes one function, which is free of undefined behaviour."""

    def __init__(self, source: random.Random) -> None:
        self.random = source
        self.loops = 0
        self.labels = 0

    def place(self, depth: int) -> str:
        if depth > 0 and self.random.random() < 0.25:
            return f"{self.random.choice(['cells', 'local'])}[{self.value(depth - 1)} & {CELLS - 1}]"
        return self.random.choice("abcxy")

    def value(self, depth: int) -> str:
        pick = self.random.choice
        if depth == 0:
            return self.place(0) if self.random.random() < 0.75 else f"({pick(TYPES)}){pick(CONSTANTS)}LL"
        left, right, kind = self.value(depth - 1), self.value(self.random.randrange(depth)), pick(TYPES)
        bits = pick([32, 64])
        return pick([
            f"({kind})((uint{bits}_t){left} {pick('+-*')} (uint{bits}_t){right})",
            f"({kind})((uint{bits}_t){left} {pick('+-*')} (uint{bits}_t){right})",
            f"({left} {pick('&|^')} {right})",
            f"({kind}){left}",
            f"(({kind}){left} {pick('/%')} {pick([2, 3, 4, 7, 10, 16, 100, 641, -5])})",
            f"(({kind}){left} {pick('/%')} (({right} & 63) + 1))",
            f"(({kind}){left} >> {pick([1, 3, 7, f'({right} & 7)'])})",
            f"((uint{bits}_t){left} << {pick([1, 2, 8, 16, f'({right} & 31)'])})",
            f"({self.test(depth - 1)} ? {left} : {right})",
            self.test(depth - 1), self.place(depth), f"(~{left})"])

    def test(self, depth: int) -> str:
        pick = self.random.choice
        if depth > 0 and self.random.random() < 0.3:
            return f"({self.test(depth - 1)} {pick(['&&', '||'])} {self.test(depth - 1)})"
        return f"({self.value(depth)} {pick(['<', '<=', '>', '>=', '==', '!='])} {self.value(0)})"

    def block(self, depth: int, jumps: list[str]) -> str:
        return "{ " + " ".join(self.statement(depth, jumps) for _ in range(self.random.randint(1, 3))) + " }"

    def statement(self, depth: int, jumps: list[str]) -> str:
        kind = self.random.randrange(9) if depth > 0 else self.random.choice([0, 0, 0, 1])
        if kind == 1:
            return f"if {self.test(1)} {self.random.choice([*jumps, f'return {self.value(1)};'])}"
        if kind in (2, 3):
            otherwise = f" else {self.block(depth - 1, jumps)}" if kind == 3 else ""
            return f"if {self.test(1)} {self.block(depth - 1, jumps)}{otherwise}"
        if kind == 4:
            self.loops += 1
            i = f"i{self.loops}"
            return (f"for (int {i} = {self.random.randrange(2)}, n{i} = {self.value(1)} & 7; "
                    f"{i} < n{i}; {i}++) "
                    f"{{ x ^= cells[{i}]; {self.block(depth - 1, [*jumps, 'break;', 'continue;'])} }}")
        if kind == 5:
            endings = ["break;"] * 3 + [""]
            arms = " ".join(f"case {value}: {self.block(0, jumps)} {self.random.choice(endings)}"
                            for value in self.random.sample(range(-2, 9), 6))
            return f"switch ((int8_t){self.value(1)} % 10) {{ {arms} }}"
        if kind == 6:
            self.labels += 1
            label = f"out{self.labels}"
            return f"{self.block(depth - 1, [*jumps, f'goto {label};', f'goto {label};'])} {label}:;"
        return f"{self.place(1)} = {self.value(self.random.randint(1, 3))};"

    def function(self, name: str) -> str:
        a, b, c, x, y, local = (self.random.choice(TYPES) for _ in range(6))
        return (f"uint64_t {name}({a} a, {b} b, {c} c, int *cells) {{\n"
                f"  {x} x = a; {y} y = 1; {local} local[{CELLS}] = {{b, 2, c}};\n"
                f"  {self.block(2, [])}\n  {self.block(1, [])}\n"
                f"  return (uint64_t)x * 31 + (uint64_t)y + local[c & 7]"
                f" + {self.value(2)} + (1ULL << 40);\n}}\n"
                f"RETURNS({name}, ANY, ANY, ANY, INTS({CELLS}))\n")


def write_corpus(folder: Path, seed: int, count: int) -> None:
    source = random.Random(seed)
    functions = "\n".join(Writer(source).function(f"random_{seed}_{index}") for index in range(count))
    (folder / f"random_{seed}.c").write_text(f'#include "check.h"\n\n{functions}')
