"""The ways to get the C of a library's functions."""
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness import Connection, Rea
from originals import Original


@dataclass(frozen=True)
class Decompiled:
    c_file: str = ""
    reading_form: str = ""
    error: str = ""  # why there is no C file


Decompiler = Callable[[Original, list[str]], dict[str, Decompiled]]


def from_sources(original: Original, names: list[str]) -> dict[str, Decompiled]:
    """What a perfect decompiler would give."""
    theme = original.theme
    return {name: Decompiled(theme.source_alone(name), theme.sources[name]) for name in names}


def through_dump(program: Path) -> Decompiler:
    """`PROGRAM LIBRARY FOLDER NAME...` writes FOLDER/NAME.c and FOLDER/NAME.txt."""

    def decompile(original: Original, names: list[str]) -> dict[str, Decompiled]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                done = subprocess.run([program, original.library, folder, *names], capture_output=True,
                                      errors="replace", timeout=20 + 2 * len(names))
                has_failed, log = done.returncode != 0, f"exit status {done.returncode}\n{done.stderr}"
            except subprocess.TimeoutExpired:
                has_failed, log = True, "out of time"
            files = {path.name: path.read_text(errors="replace") for path in Path(folder).iterdir()}
        found = {name: Decompiled(files[f"{name}.c"], files[f"{name}.txt"])
                 for name in names if files.get(f"{name}.c") and files.get(f"{name}.txt")}
        # One function's crash must not count against those after it.
        rest = [name for name in names if name not in found]
        if has_failed and rest and len(names) > 1:
            found |= decompile(original, rest[:1]) | (decompile(original, rest[1:]) if rest[1:] else {})
        return {name: found.get(name, Decompiled(error=log)) for name in names}

    return decompile


def pseudocode(mcp: Connection, name: str, form: str) -> str:
    """All its pages. Raises LookupError if the server has none."""
    pages, offset = [], 0
    while offset is not None:
        arguments = {"procedure": name, "form": form, "offset": offset, "limit": 500}
        result = mcp.result("tools/call", {"name": "procedure_pseudo_code", "arguments": arguments})
        if result.get("isError"):
            raise LookupError(result["content"][0]["text"])
        record = result["structuredContent"]
        facts = record.get("raw_result") or {}
        if facts.get("failure") or not record["normalized_result"]:
            raise LookupError(facts.get("failure") or "no code")
        pages.append(record["normalized_result"].removesuffix("\n") + "\n")
        offset = facts.get("next_offset")
    return "".join(pages)


def through_mcp(executable: Path) -> Decompiler:
    def decompile(original: Original, names: list[str]) -> dict[str, Decompiled]:
        found = {}
        with (tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory(prefix="rea-") as control,
              closing(Rea(executable, original.library.parent, Path(home), control)) as rea,
              rea.mcp(REA_TARGET_ROOTS_JSON=[original.library.parent]) as mcp):
            mcp.ok("open_binary", path=str(original.library))
            for name in names:
                try:
                    found[name] = Decompiled(pseudocode(mcp, name, "compilable"),
                                             pseudocode(mcp, name, "reading"))
                except LookupError as error:
                    found[name] = Decompiled(error=str(error))
        return found

    return decompile
