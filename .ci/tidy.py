"""Runs clang-tidy on the given source files, skipping those that have already passed unchanged.

usage: tidy.py BUILD_FOLDER FILE...

Files that are compiled together are checked together, since most of the time goes on their headers.
A pass is remembered under a digest of all that could alter it: the clang-tidy build, its
configuration, the compile command, and the text of the files and of every project header they reach.
"""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rea" / "tidy"
PROJECT_INCLUDE = re.compile(rb'^#include "(.+?)"', re.MULTILINE)
# The compile commands are GCC's, and GCC is the judge of compiler warnings.
FOR_CLANG = ["--extra-arg=-w", f"--extra-arg=--include={ROOT}/.cmake/kj_for_clang.h"]


def find_clang_tidy() -> str:
    # From version 21 on it leaves system headers alone, which makes it several times faster.
    for name in ("clang-tidy-22", "clang-tidy-19"):
        if shutil.which(name):
            return name
    sys.exit("tidy: clang-tidy is not installed; run ./dev lint")


@functools.cache
def content_of(name: str) -> bytes:
    """A project file by its include name. A generated header stands for its schema."""
    path = ROOT / re.sub(r"\.capnp\.h$", ".capnp", name)
    return path.read_bytes() if path.is_file() else b""


def reachable_from(sources: list[str]) -> list[str]:
    seen, waiting = set(sources), list(sources)
    while waiting:
        included = {name.decode() for name in PROJECT_INCLUDE.findall(content_of(waiting.pop()))} - seen
        seen |= included
        waiting += included
    return sorted(seen)


def fingerprint(sources: list[str], command: str, version: bytes) -> str:
    digest = hashlib.sha256(version + content_of(".clang-tidy") + command.replace(str(ROOT), "").encode())
    for name in reachable_from(sources):
        digest.update(hashlib.sha256(name.encode() + content_of(name)).digest())
    return digest.hexdigest()


def sources_in(unit: str) -> list[str]:
    parts = PROJECT_INCLUDE.findall(Path(unit).read_bytes()) if "/Unity/" in unit else [unit.encode()]
    return [os.path.relpath(part.decode(), ROOT) for part in parts]


def main(build: str, *files: str) -> int:
    tidy = find_clang_tidy()
    version = subprocess.run([tidy, "--version"], check=True, capture_output=True).stdout
    database = json.loads(Path(build, "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in database}
    unit_of = {source: unit for unit in commands for source in sources_in(unit)}
    sources = {os.path.relpath(name, ROOT) for name in files if name.endswith(".cpp")}
    if strays := sorted(sources - unit_of.keys()):
        sys.exit(f"tidy: no target builds {', '.join(strays)}")
    CACHE.mkdir(parents=True, exist_ok=True)

    def passes(unit: str) -> bool:
        passed = CACHE / fingerprint(sources_in(unit), commands[unit], version)
        if passed.exists():
            return True
        run = subprocess.run([tidy, "-p", build, "--quiet", "--config-file=.clang-tidy", *FOR_CLANG, unit],
                             cwd=ROOT, capture_output=True, text=True, errors="replace")
        if run.returncode == 0:
            passed.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    units = sorted({unit_of[source] for source in sources})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, units)).count(False)
    print(f"clang-tidy: {len(units) - failures} of {len(units)} units clean, for {len(sources)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
