"""Decompiles the corpus, compiles the C again, and holds its behaviour against the original's."""
import argparse
import fcntl
import fnmatch
import os
import random
import shutil
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from decompilers import Decompiler, from_sources, through_dump, through_mcp
from originals import CONFIGURATIONS, HERE, Configuration, Original
from themes import Theme, read_corpus, tokens
from verdicts import Judge, Verdict

BUILD = Path(os.environ.get("DEV_BUILD") or HERE.parents[1] / "build")


@dataclass(frozen=True)
class Batch:
    """The functions wanted of one library."""
    configuration: Configuration
    theme: Theme
    names: list[str]


@dataclass(frozen=True)
class Result:
    configuration: Configuration
    theme: str
    name: str
    verdict: Verdict
    token_ratio: float | None  # of the reading form to the source; None if there is no reading form
    has_goto: bool


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev decompile-corpus", description=__doc__, allow_abbrev=False)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--rea", type=Path, default=BUILD / "bin/rea", help="the build to ask over MCP")
    source.add_argument("--dump", type=Path, metavar="PROGRAM",
                        help="run PROGRAM LIBRARY FOLDER NAME..., which writes NAME.c and NAME.txt there")
    source.add_argument("--sources", action="store_true", help="let the sources stand in, to try the corpus")
    parser.add_argument("--corpus", type=Path, default=HERE / "corpus", metavar="FOLDER")
    examples = {"configurations": "gcc-x86_64-O2,*arm64*", "themes": "strings", "names": "crc*"}
    for flag, example in examples.items():
        parser.add_argument(f"-{flag[0]}", f"--{flag}", default="*", metavar="GLOBS",
                            help=f"only these, such as {example}")
    parser.add_argument("--libraries", type=int, metavar="N", help="only a seeded sample of the libraries")
    parser.add_argument("--sample", type=int, metavar="N", help="only a seeded sample of their functions")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--recompile", choices=["O0", "O2"], default="O0", help="gcc's level for the C files")
    parser.add_argument("--explain", action="store_true", help="find the first input on which each differs")
    parser.add_argument("--keep", action="store_true", help="leave the files of those that pass, too")
    parser.add_argument("--require", type=float, default=95, metavar="PERCENT",
                        help="fail if fewer behave the same; the default is 95")
    parser.add_argument("--scratch", type=Path, default=BUILD / "decompile-corpus", metavar="FOLDER",
                        help="holds the caches, and the files of each failure")
    parser.add_argument("-j", "--jobs", type=int, default=os.environ.get("DEV_JOBS") or os.cpu_count())
    options = parser.parse_args(arguments)
    options.scratch = options.scratch.resolve()
    return options


def matches(name: object, globs: str) -> bool:
    return any(fnmatch.fnmatchcase(str(name), glob) for glob in globs.split(","))


def choose_batches(options: argparse.Namespace) -> list[Batch]:
    def sample(size: int, wanted: int | None) -> set[int]:
        return set(random.Random(options.seed).sample(range(size), min(wanted or size, size)))

    batches = [Batch(configuration, theme, names) for theme in read_corpus(options.corpus)
               if matches(theme.name, options.themes)
               and (names := [name for name in theme.sources if matches(name, options.names)])
               for configuration in CONFIGURATIONS if matches(configuration, options.configurations)]
    batches = [batches[index] for index in sorted(sample(len(batches), options.libraries))]
    cases = [(index, name) for index, batch in enumerate(batches) for name in batch.names]
    chosen = defaultdict(list)
    for case in sorted(sample(len(cases), options.sample)):
        chosen[cases[case][0]].append(cases[case][1])
    return [Batch(batches[index].configuration, batches[index].theme, names)
            for index, names in chosen.items()]


def run_batch(batch: Batch, decompiler: Decompiler, options: argparse.Namespace) -> list[Result]:
    # Compilers for arm64 fuse a * b + c as they see fit. The machine code says where; the source does not.
    is_unfused = options.sources and batch.configuration.machine == "arm64"
    original = Original(batch.theme, replace(batch.configuration, is_unfused=is_unfused), options.scratch)
    decompiled = decompiler(original, batch.names)
    judge = Judge(original, options.recompile, options.scratch)
    verdicts = judge.judge({name: code.c_file for name, code in decompiled.items() if not code.error})
    results = []
    for name, code in decompiled.items():
        verdict = verdicts.get(name, Verdict("decompile", code.error))
        if verdict.kind == "different" and options.explain:
            verdict = Verdict(verdict.kind, judge.explain(name, code.c_file))
        source, words = batch.theme.sources[name], tokens(code.reading_form)
        ratio = len(words) / len(tokens(source)) if words else None
        results.append(Result(batch.configuration, batch.theme.name, name, verdict, ratio, "goto" in words))
        if verdict.kind != "same" or options.keep:
            folder = options.scratch / ("passed" if verdict.kind == "same" else "failed")
            folder = folder / str(batch.configuration)
            folder.mkdir(parents=True, exist_ok=True)
            why = f"{verdict.kind}: {name} of {original.library}\n{verdict.detail}"
            files = {"c": code.c_file, "txt": code.reading_form, "source": source, "why": why}
            for suffix, text in files.items():
                (folder / f"{name}.{suffix}").write_text(text.rstrip() + "\n")
    return results


def run_corpus(options: argparse.Namespace, decompiler: Decompiler | None = None) -> list[Result]:
    chosen = decompiler or (from_sources if options.sources else through_dump(options.dump.resolve())
                            if options.dump else through_mcp(options.rea.resolve()))
    options.scratch.mkdir(parents=True, exist_ok=True)
    with open(options.scratch / "lock", "w") as lock, ThreadPoolExecutor(options.jobs) as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for folder in ("failed", "passed"):
            shutil.rmtree(options.scratch / folder, ignore_errors=True)
        batches = pool.map(lambda batch: run_batch(batch, chosen, options), choose_batches(options))
        return [result for batch in batches for result in batch]


@dataclass(frozen=True)
class Figures:
    same: float  # percent of all
    token_ratio: float  # the median
    goto: float  # percent of those with a reading form


def figures(results: list[Result]) -> Figures:
    ratios = [result.token_ratio for result in results if result.token_ratio is not None]
    return Figures(100 * sum(result.verdict.kind == "same" for result in results) / len(results),
                   statistics.median(ratios or [float("nan")]),
                   100 * sum(result.has_goto for result in results) / (len(ratios) or float("nan")))


def grouped(results: list[Result], key: Callable[[Result], object]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[str(key(result))].append(result)
    return dict(sorted(groups.items()))


def report(results: list[Result]) -> str:
    lines = []
    failures = [result for result in results if result.verdict.kind != "same"]
    for label, group in grouped(failures, lambda each: f"{each.configuration} {each.verdict.kind}").items():
        lines.append(f"{label}: {' '.join(result.name for result in group)}")
    lines.append(f"\n{'':18}{'functions':>10}{'same':>8}{'tokens':>8}{'goto':>8}  failures")
    for groups in (grouped(results, lambda each: each.theme),
                   grouped(results, lambda each: each.configuration), {"all": results}):
        for label, group in groups.items():
            found = figures(group)
            kinds = Counter(result.verdict.kind for result in group if result.verdict.kind != "same")
            counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
            lines.append(f"{label:18}{len(group):10}{found.same:7.1f}%{found.token_ratio:7.2f}x"
                         f"{found.goto:7.1f}%  {counts}")
        lines.append("")
    return "\n".join(line.rstrip() for line in lines)


def main() -> int:
    options = parse_options(sys.argv[1:])
    if not (results := run_corpus(options)):
        sys.exit(f"No function of {options.corpus} matches; see --help.")
    print(report(results))
    if figures(results).same < 100:
        print(f"The files of each failure are in {options.scratch / 'failed'}.")
    return 0 if figures(results).same >= options.require else 1


if __name__ == "__main__":
    sys.exit(main())
