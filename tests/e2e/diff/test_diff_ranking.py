"""The order of a release's edits, and how repeated and moved code is said once."""
import json
from pathlib import Path

import pytest

from diff_inputs import compile_program, write_pair, zipped
from ecosystems import compare, conda

GUARD = "  if (size > limit) throw new RangeError('too long');\n"


def function(name: str, inserted: str = "", last: str = "input.slice(0, size)") -> str:
    return (f"function {name}(input, limit) {{\n  const size = input.readUInt32BE({name}.offset);\n{inserted}"
            f"  const label = describe(input, '{name}');\n  report(label, size, '{name} was read');\n"
            f"  counters.{name} += size;\n  history.push(['{name}', size]);\n  return {last};\n}}\n")


@pytest.fixture
def diff(rea, tmp_path):
    def run(old, new, *flags):
        return rea.ok("diff", *write_pair(tmp_path, old, new), *flags)["evidence"]["normalized_result"]
    return run


def paths(result: dict) -> list[str]:
    return [finding["path"] for finding in result["findings"]]


def changed_lines(finding: dict) -> list[str]:
    return [line for hunk in finding["quoted"].get("hunks", []) for line in hunk["lines"] if line[0] in "+-"]


def facts(finding: dict) -> dict:
    return {fact["label"]: fact["values"] for fact in finding["quoted"].get("facts", [])}


def routine(release: int) -> dict:
    return {f"lib/a{n}.js": function(f"step{n}", last=f"convert{release}(input, {n})") for n in range(200)}


def test_a_guard_leads_a_routine_release(diff) -> None:
    result = diff(routine(1) | {"lib/z.js": function("parse")},
                  routine(2) | {"lib/z.js": function("parse", GUARD)})
    first = result["findings"][0]
    assert (first["path"], first["reason"]) == ("lib/z.js", "Gains a bounds check.")
    assert changed_lines(first) == ["+" + GUARD.rstrip()]


@pytest.mark.parametrize("entry", ["Fix CVE-2031-1234 in `zeta`.", "Security: unpackBody() could hang.",
                                   "Add the `strictMode` option."])
def test_what_the_changelog_names_goes_up(diff, entry: str) -> None:
    old = routine(1) | {"lib/zeta.js": function("unpackBody"), "CHANGELOG.md": "# 1\n"}
    new = routine(2) | {"lib/zeta.js": function("unpackBody", last="convert2(input, strictMode)"),
                        "CHANGELOG.md": f"# 2\n\n* {entry}\n\n# 1\n"}
    assert [path for path in paths(diff(old, new)) if path.endswith(".js")][0] == "lib/zeta.js"


@pytest.mark.parametrize("name, before, after", [
    ("a.js", "// one\nrun();\n", "// if (a < b) throw error\nrun();\n"),
    ("a.js", "var a = 'x'\nif (a < b) { stop() }\n", 'const a = "x";\nif (a<b) { stop(); }\n'),
    ("a.js", "run();\n", "var _b = _interopRequireDefault(require('./b'));\nrun();\n"),
    ("a.py", "def f(a, b=1):\n    return a\n",
     "def f(a: list[int], b: int | None = 1) -> Self:\n    return a\n"),
    ("a.ts", "function f(a: string) {}\n", "import type { B } from './b';\n\nfunction f(a: B) {}\n"),
])
def test_comments_types_and_style_come_last_but_stay_medium(diff, name: str, before: str, after: str) -> None:
    result = diff({name: before, "z.js": "title = 'one';\n"}, {name: after, "z.js": "title = 'two';\n"})
    assert paths(result) == ["z.js", name]
    assert result["totals"]["levels"]["medium"] == 2


@pytest.mark.parametrize("line, reason", [
    ("execSync('ls %s');", "Edits code that runs programs."),
    ("const MAX_LENGTH = %s * 1024;", "Changes a bound."),
    ("fetch(base + '%s');", "Edits code that uses the network."),
    ("headers.cookie = '%s';", "Edits code that handles credentials."),
])
def test_a_reason_names_one_cause(diff, line: str, reason: str) -> None:
    assert diff({"a.js": line % 1}, {"a.js": line % 2})["findings"][0]["reason"] == reason


def test_a_new_import_is_named_by_its_own_power(rea, tmp_path: Path) -> None:
    old, new = (compile_program(tmp_path / name, f"int setgid(int); int main(int n) {{ return {result}; }}")
                for name, result in (("old", "n"), ("new", "setgid(n)")))
    [finding] = rea.ok("diff", old, new)["evidence"]["normalized_result"]["findings"]
    assert finding["reason"] == "Newly imports a function that changes group."


def builds(guard: str, only_in_bundle: str = "") -> dict:
    source = function("parse", guard)
    minified = 'if(t>n)throw new RangeError("too long");' if guard else ""
    filler = "".join(f"function f{n}(e){{return e.field{n}+{n}}}" for n in range(80))
    return {"src/parse.js": source,
            "dist/all.cjs": function("other", only_in_bundle) + "\n" * 9 + source.replace("limit", "limit$1"),
            "dist/all.mjs": source.replace("'", '"').replace("  ", "\t"),
            "dist/all.min.js": f"{filler}function p(e,n){{var t=e.readUInt32BE(0);"
                               f"{minified}return e.slice(0,t)}}"}


def test_one_change_in_several_builds_is_one_finding(diff) -> None:
    [finding] = diff(builds(""), builds(GUARD))["findings"]
    assert finding["path"] == "src/parse.js"
    assert facts(finding) == {"Likewise": ["dist/all.cjs", "dist/all.mjs"],
                              "Apparently likewise": ["dist/all.min.js"]}


def test_what_only_a_build_has_is_shown(diff) -> None:
    result = diff(builds(""), builds(GUARD, "  leak(input);\n"))
    assert paths(result) == ["src/parse.js", "dist/all.cjs"]
    assert changed_lines(result["findings"][1]) == ["+  leak(input);"]


def test_sources_that_share_one_of_their_edits_stay_apart(diff) -> None:
    def release(number: int, guard: str) -> dict:
        shared = f"\n\n\n\nfinish{number}();\n"
        return {"a.js": function("parse", guard) + shared, "b.js": shared}
    assert paths(diff(release(1, ""), release(2, GUARD))) == ["a.js", "b.js"]


def test_one_change_in_several_programs_is_one_finding(diff, tmp_path: Path) -> None:
    def programs(check: str) -> dict:
        shared = f'int puts(const char *); int parse(int x) {{ {check} return puts("parsed") + x; }}'
        mains = {"bin/a": "int main(int n) { return parse(n); }",
                 "bin/b": 'int main(int n) { puts("b"); return parse(n * 3) + parse(n); }'}
        return {name: compile_program(tmp_path / "built", shared + main).read_bytes()
                for name, main in mains.items()}
    [finding] = diff(programs(""), programs("if (x > 4096) return -1;"))["findings"]
    assert facts(finding)["Likewise"] == ["bin/b"]


@pytest.mark.parametrize("stays, destination",
                         [(True, "lib/b.js"), (True, "lib/new.js"), (False, "lib/b.js")])
def test_a_moved_function_shows_only_its_edit(diff, stays: bool, destination: str) -> None:
    old = {"lib/a.js": function("first") + function("parse"), "lib/b.js": function("second")}
    new = {"lib/b.js": function("second")} | ({"lib/a.js": function("first")} if stays else {})
    new[destination] = new.get(destination, "") + function("parse", GUARD)
    arrival, departure = diff(old, new)["findings"]
    assert (arrival["path"], arrival["level"]) == (destination, "medium")
    assert changed_lines(arrival) == ["+" + GUARD.rstrip()]
    assert facts(arrival)["Moved here from"][0].startswith("lib/a.js:")
    assert facts(departure)["Moved to"][0].startswith(destination)
    assert changed_lines(departure) == []


def test_advisories_head_every_format_and_the_changelog_takes_two_lines(rea, tmp_path: Path) -> None:
    names = ["CVE-2031-1234", "GHSA-2222-3333-4444", "CAN-2031-2034440", "DSA-9999-1"]
    notes = "* Tidy up.\n" + "".join(f"* Fix {name}, of which\n  there is more to say.\n" for name in names)
    pair = write_pair(tmp_path, routine(1) | {"CHANGES": "old\n"}, routine(2) | {"CHANGES": notes + "old\n"})
    header, changelog = rea.run("diff", *pair, "--format", "text").stdout.split("\n\n")[:2]
    assert "Advisories: " + ", ".join(names) in header
    assert changelog.splitlines() == ["MEDIUM  CHANGES  +9 −0 lines",
                                      "  + * Fix CVE-2031-1234, of which there is more to say."]
    for form, end in (("markdown", "###"), ("html", "</header>")):
        assert names[3] in rea.run("diff", *pair, "--format", form).stdout.split(end)[0]
    sarif = json.loads(rea.run("diff", *pair, "--format", "sarif").stdout)
    assert sarif["runs"][0]["properties"]["advisories"] == ", ".join(names)


def test_the_budget_is_spent_on_the_best_hunks(rea, tmp_path: Path) -> None:
    def module(release: int) -> dict:
        return {"a.js": "\n\n\n\n".join(function(f"step{n}", GUARD if (n, release) == (70, 2) else "",
                                                 f"convert{release}(input)") for n in range(80))}
    evidence = rea.ok("diff", *write_pair(tmp_path, module(1), module(2)))["evidence"]
    assert 7200 < len(json.dumps(evidence, separators=(",", ":"), ensure_ascii=False).encode()) <= 8000
    assert changed_lines(evidence["normalized_result"]["findings"][0])[0] == "+" + GUARD.rstrip()


def test_the_members_of_a_conda_package_are_paired(rea, tmp_path: Path) -> None:
    def release(version: str, guard: str) -> bytes:
        return conda(version, {"site-packages/demo/a.js": function("parse", guard), "site-packages/b": "b\n"})
    result = compare(rea, tmp_path, release("1.0", ""), release("1.1", GUARD))
    assert [path.split("/", 1)[1] for path in paths(result)] == ["site-packages/demo/a.js"]
    files = rea.ok("diff", tmp_path / "old", tmp_path / "new")["files"]
    assert files["added"] == files["removed"] == []


def test_the_members_of_an_archive_with_another_build_tag_are_paired(diff) -> None:
    def release(tag: str, guard: str) -> dict:
        members = {f"{folder}/index.js": function(folder, guard) for folder in ("one", "two")}
        return {f"wheels/demo-{tag}.zip": zipped(members)}
    result = diff(release("1.0-cp311_left", ""), release("1.1-cp312_right", GUARD))
    assert (result["totals"]["added"], result["totals"]["removed"]) == (0, 0)
    assert changed_lines(result["findings"][0]) == ["+" + GUARD.rstrip()]
