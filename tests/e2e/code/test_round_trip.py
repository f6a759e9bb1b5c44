"""The judge of the decompiler passes what is right and catches each way of being wrong."""

import os
import shutil
import sys

import pytest

from decompilers import Decompiled
from originals import HERE
from round_trip import figures, parse_options, report, run_corpus
from themes import read_corpus, tokens

# By name: the source, a C file offered for it, and the verdict on that.
CASES = {
    "right": ("int right(int x) { return x / 2; }\nRETURNS(right, ANY)",
              "int helper(int x) { return x / 2; } int right(int x) { return helper(x); }", "same"),
    "counts": ("int total;\nvoid counts(int x) { total += x; }\nCHECK(counts, f(INT); SEE(GLOBAL(total)))",
               "int total; int helper(int x) { return x; } void counts(int x) { total += helper(x); }",
               "same"),
    "calls": ("int calls(int x) { return right(x); }\nRETURNS(calls, ANY)",
              "int right(int); int calls(int x) { return right(x); }", "same"),
    "at_an_edge": ("int at_an_edge(int x) { return x > 127; }\nRETURNS(at_an_edge, ANY)",
                   "int at_an_edge(int x) { return x >= 127; }", "different"),
    "overruns": ("void overruns(char *p) { *p = 0; }\nCHECK(overruns, f(BYTES(1)))",
                 "void overruns(short *p) { *p = 0; }", "different"),
    "prints": ('void prints(void) { puts("a"); }\nCHECK(prints, f())',
               'void prints(void) { __builtin_puts("b"); }', "different"),
    "cuts": ("int cuts(int *p) { return *p; }\nRETURNS(cuts, INTS(1))",
             "int cuts(unsigned p) { return *(int *)(long)p; }", "crash"),
    "exits": ("void exits(void) {}\nCHECK(exits, f())", "void exits(void) { __builtin_exit(0); }", "crash"),
    "spins": ("void spins(void) {}\nCHECK(spins, f())", "void spins(void) { again: goto again; }", "timeout"),
    "garbled": ("void garbled(void) {}\nCHECK(garbled, f())", "void garbled(void) {", "compile"),
    "needy": ("void needy(void) {}\nCHECK(needy, f())",
              "int helper(int); void needy(void) { helper(1); }", "link"),
    "misnamed": ("void misnamed(void) {}\nCHECK(misnamed, f())", "void sub_1000(void) {}", "link"),
    "refused": ("void refused(void) {}\nCHECK(refused, f())", "", "decompile"),
}


def options_for(tmp_path, *arguments):
    (tmp_path / "cases.c").write_text('#include <stdio.h>\n#include "check.h"\n'
                                      + "".join(f"{source}\n" for source, _, _ in CASES.values()))
    return parse_options(["--corpus", str(tmp_path), "--scratch", str(tmp_path / "scratch"), *arguments])


def offered(original, names):
    return {name: Decompiled(text, text) if (text := CASES[name][1]) else Decompiled(error="no")
            for name in names}


def kinds(results):
    return {result.name: result.verdict.kind for result in results}


@pytest.mark.parametrize("configuration", ["clang-x86_64-O2", "gcc-arm64-O1"])
def test_each_fault_is_caught(tmp_path, configuration):
    options = options_for(tmp_path, "-c", configuration, "--explain")
    results = run_corpus(options, offered)
    assert kinds(results) == {name: kind for name, (_, _, kind) in CASES.items()}
    assert figures(results).same == pytest.approx(100 * 3 / 13)
    assert figures(results).goto == pytest.approx(100 * 1 / 12)
    assert f"{configuration} link: needy misnamed\n" in report(results)
    failed = tmp_path / "scratch/failed" / configuration
    assert "7f\noriginal:   saw 0 (0)\nrecompiled: saw 1 (0x1)" in (failed / "at_an_edge.why").read_text()
    assert (failed / "cuts.source").read_text() == "int cuts(int *p) { return *p; }\n"

    # Verdicts are remembered for the same C file, and for no other.
    shutil.rmtree(tmp_path / "scratch/objects")
    options.explain = False
    assert kinds(run_corpus(options, offered)) == kinds(results)
    assert os.listdir(tmp_path / "scratch/objects") == []
    options.sources = True
    assert set(kinds(run_corpus(options)).values()) == {"same"}


def test_a_dump_that_stops_fails_only_the_function_it_stopped_at(tmp_path):
    program = tmp_path / "dump"
    program.write_text(f"""#!{sys.executable}
import pathlib, sys
for name in sys.argv[3:]:
    assert name != "counts"
    for suffix in "c", "txt":
        pathlib.Path(sys.argv[2], name + "." + suffix).write_text({CASES!r}[name][1])
""")
    program.chmod(0o700)
    options = options_for(tmp_path, "-c", "gcc-x86_64-O0", "-n", "right,counts,calls", "--dump", str(program))
    assert kinds(run_corpus(options)) == {"right": "same", "counts": "decompile", "calls": "same"}


def test_each_source_of_the_corpus_is_one_whole_function():
    sources = [pair for theme in read_corpus(HERE / "corpus") for pair in theme.sources.items()]
    assert len(dict(sources)) == len(sources) >= 320
    for name, source in sources:
        words = tokens(source)
        assert words[words.index("(") - 1] == name and words.count("{") == words.count("}")
        assert not {"CHECK", "RETURNS"} & set(words)
