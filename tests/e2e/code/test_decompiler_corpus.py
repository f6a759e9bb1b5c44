"""A seeded part of the corpus behaves the same once decompiled and compiled again."""

import pytest

from random_programs import write_corpus
from round_trip import figures, parse_options, report, run_corpus


@pytest.mark.parametrize("seed, configurations", enumerate(["gcc-x86_64-*", "clang-x86_64-*", "gcc-arm64-*",
                                                            "clang-arm64-*"]))
def test_a_sample_of_the_corpus(build, tmp_path, seed, configurations):
    results = run_corpus(parse_options([
        "--rea", str(build / "bin/rea"), "--scratch", str(tmp_path), "--configurations", configurations,
        "--libraries", "3", "--sample", "40", "--seed", str(seed), "--jobs", "1"]))
    found = figures(results)
    assert len(results) == 40
    assert found.same >= 95, report(results)
    assert found.token_ratio <= 1.5, report(results)
    assert found.goto < 20, report(results)


@pytest.mark.parametrize("configuration", ["gcc-x86_64-O0", "clang-x86_64-O2", "gcc-arm64-O2"])
def test_random_programs_keep_their_meaning_under_an_optimising_compiler(build, tmp_path, configuration):
    write_corpus(tmp_path, seed=2, count=25)
    results = run_corpus(parse_options([
        "--rea", str(build / "bin/rea"), "--scratch", str(tmp_path / "scratch"), "--corpus", str(tmp_path),
        "--configurations", configuration, "--recompile", "O2", "--jobs", "1"]))
    assert len(results) == 25
    assert figures(results).same == 100, report(results)
