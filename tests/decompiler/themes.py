"""Reads the corpus: a C file for each theme, in which each function is followed by its check."""
import re
from dataclasses import dataclass
from pathlib import Path

TOKEN = re.compile(r"""(?P<comment>//[^\n]*|/\*.*?\*/)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
                   r"|\.?\d(?:[eEpP][+-]|[\w.])*|\w+|<<=|>>=|\.\.\.|->|\+\+|--|<<|>>|&&|\|\|"
                   r"|[-+*/%&|^<>=!]=|\S", re.DOTALL)


def tokens(code: str) -> list[str]:
    return [match[0] for match in TOKEN.finditer(code) if not match["comment"]]


@dataclass(frozen=True)
class Theme:
    path: Path
    text: str
    sources: dict[str, str]  # the definition of each function that has a check

    @property
    def name(self) -> str:
        return self.path.stem

    def source_alone(self, name: str) -> str:
        """The theme with the bodies of the other functions left out."""
        text = self.text.replace('#include "check.h"', "#include <stddef.h>\n#include <stdint.h>\n"
                                 "#define CHECK(...)\n#define RETURNS(...)")
        for other, source in self.sources.items():
            if other != name:
                text = text.replace(source, source[:source.index("{")] + ";")
        return text


def read_theme(path: Path) -> Theme:
    text = path.read_text()
    sources = {}
    for name in re.findall(r"^(?:CHECK|RETURNS)\((\w+)", text, re.MULTILINE):
        found = re.search(rf"^\w[^\n(]*\b{name}\([^{{;]*\{{(?:[^\n]*\}}$|.*?^\}})", text,
                          re.MULTILINE | re.DOTALL)
        if not found:
            raise SystemExit(f"{path}: {name} has a check, but no definition that starts and ends a line")
        sources[name] = found[0]
    return Theme(path, text, sources)


def read_corpus(folder: Path) -> list[Theme]:
    return [read_theme(path) for path in sorted(folder.resolve().glob("*.c"))]
