"""A function is unchanged only if the data that it uses is: in `rea diff`, comparisons and verdicts."""
import subprocess
from pathlib import Path

import pytest

from diff_inputs import compile_program
from records import canonical, record

ARCHITECTURES = ["x86_64", "aarch64", "i686"]
MAIN = "int main(void) { return 0; }"
# Pushes code, constants and variables along.
MOVED = """static const int early_table[] = {900, 800, 700}; static volatile int early_variable = 5;
           int early(int x) { return early_table[x] + early_variable; }"""
FLAGS = """static int is_admin, is_guest;
           void grant(int admin, int guest) { is_admin = admin; is_guest = guest; }
           int role(void) { return is_admin * 2 + is_guest; }"""

# The text in angle brackets is the old version's, then the new one's.
EDITS = {
    "table": "static const int t[] = {1000, <2000|2001>, 3000}; int f(int x) { return t[x]; }",
    "table that begins like a string": "static const int t[] = {65, <1|2>, 3}; int f(int x) { return t[x]; }",
    "writable table": "static int t[] = {1000, <2|3>}; int f(int x) { return t[x]++; }",
    "first value": "static volatile int limit = <5|6>; int f(int x) { return limit - x; }",
    "list of strings": """static const char *const t[] = {"first", "<second|sekond>", "third"};
                          const char *f(int x) { return t[x]; }""",
    "array of strings": """static const char t[][8] = {"first", "<second|sekond>"};
                           const char *f(int x) { return t[x]; }""",
    "table behind a pointer": """static const int a[] = {1000, <2|3>}, b[] = {3000, 4};
                                 static const int *const t[] = {a, b}; int f(int x) { return t[x][x]; }""",
    "end of a table whose middle is used": """static const int t[] = {1000, 2000, 3000, <4000|4001>};
        const int *g(void) { return t + 2; } int f(int x) { return t[x]; }""",
    "order of handlers": """static int a(int x) { return x + 1; } static int b(int x) { return x * 7; }
                            int g(int x) { return a(x) - b(x); }
                            static int (*const t[])(int) = {<a, b|b, a>}; int f(int x) { return t[x](x); }""",
    "variable": FLAGS + "int f(void) { return <is_admin|is_guest>; }",
    "variable that most users leave": FLAGS + "".join(
        f"int {name}(void) {{ return <is_admin|is_guest> + {n}; }}" for n, name in enumerate("fghijk")),
    "element": """static int t[8]; void g(int x) { t[x] = 1; } int f(void) { return t[<1|2>]; }""",
    "variable behind a pointer": FLAGS + """static int *volatile flag = &<is_admin|is_guest>;
                                            int f(void) { return *flag; }""",
}


def version(text: str, side: int) -> str:
    head, _, rest = text.partition("<") if "|" in text else (text, "", "")
    if not rest:
        return text
    choice, _, tail = rest.partition(">")
    return head + choice.split("|")[side] + version(tail, side)


def build(folder: Path, sources: list[str], architecture: str = "x86_64") -> list[Path]:
    return [compile_program(folder / name, source + MAIN, architecture)
            for name, source in zip(("old", "new"), sources)]


def with_symbols(folder: Path, sources: list[str]) -> list[Path]:
    for name, source in zip(("old", "new"), sources):
        subprocess.run(["gcc", "-O1", "-w", "-fPIC", "-shared", "-o", folder / name, "-x", "c", "-"],
                       input=source, text=True, check=True)
    return [folder / "old", folder / "new"]


def listed(rea, programs: list[Path]) -> dict[str, str]:
    result = rea.ok("diff", *programs, "--all", "--path", "new")["evidence"]["normalized_result"]
    return {function["name"]: function.get("note", "") for finding in result["findings"]
            for function in finding["quoted"].get("functions", [])}


def dossier(mcp, program: Path) -> dict:
    return mcp.ok("analyze_function", target=program, procedure="f", include_assembly=True)


def verdict(mcp, programs: list[Path]) -> tuple[str, str]:
    left, right = (dossier(mcp, program) for program in programs)
    comparison = mcp.ok("compare_functions", left=left, right=right)
    claim = {"claim_id": "f", "title": "The same", "kind": "structural-function", "dimension": "overall",
             "comparison_evidence_id": comparison["evidence_id"]}
    verified = mcp.ok("verify_reconstruction", specification={"name": "f", "claims": [claim]})
    return comparison["normalized_result"]["status"], verified["normalized_result"]["status"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_data_is_never_unchanged(rea, mcp, tmp_path, edit, architecture):
    programs = build(tmp_path, [version(EDITS[edit], side) for side in (0, 1)], architecture)
    assert "f" in listed(rea, programs)
    assert verdict(mcp, programs) in (("changed", "fail"), ("unknown", "unknown"))


@pytest.mark.parametrize("edit", EDITS)
def test_symbols_settle_it(mcp, tmp_path, edit):
    programs = with_symbols(tmp_path, [version(EDITS[edit], side) for side in (0, 1)])
    assert verdict(mcp, programs) == ("changed", "fail")


@pytest.mark.parametrize("edit", EDITS)
def test_data_that_only_moved_is_unchanged(rea, mcp, tmp_path, edit):
    source = version(EDITS[edit], 0)
    assert listed(rea, build(tmp_path, [source, MOVED + source])) == {"early": ""}
    assert verdict(mcp, with_symbols(tmp_path, [source, MOVED + source])) == ("unchanged", "pass")


def test_only_the_function_that_took_another_variable_is_blamed(rea, tmp_path):
    programs = build(tmp_path, [version(EDITS["variable"], side) for side in (0, 1)])
    assert listed(rea, programs) == {"f": "uses another variable"}


def test_a_call_that_goes_to_a_twin_with_another_variable_is_a_change(rea, tmp_path):
    source = FLAGS + """
        static int admin(void) { return is_admin; } static int guest(void) { return is_guest; }
        int both(void) { return admin() - guest(); } int f(void) { return <admin|guest>() + 1; }"""
    assert listed(rea, build(tmp_path, [version(source, side) for side in (0, 1)])) != {}


def test_a_reference_that_was_not_resolved_gives_unknown(rea, mcp, tmp_path):
    """The base of the offset table is lost where the stack pointer is realigned."""
    source = r"""__asm__(".section .rodata; text: .asciz \"<allowed|refused>\"; .text; .globl f;"
        ".type f, @function; f: call 1f; 1: pop %esi; 2: add $_GLOBAL_OFFSET_TABLE_ + (2b - 1b), %esi;"
        "and $-16, %esp; mov %esi, (%esp); mov (%esp), %edi; lea text@GOTOFF(%edi), %eax;"
        "ret; .size f, . - f");
        int puts(const char *); int g(void) { return puts("so that there is an offset table"); }"""
    programs = build(tmp_path, [version(source, side) for side in (0, 1)], "i686")
    assert listed(rea, programs)["f"].startswith("unknown")
    assert verdict(mcp, programs) == ("unknown", "unknown")


def compare_edited_dossiers(rea, mcp, tmp_path, sources, edit):
    for program in with_symbols(tmp_path, sources):
        made = dossier(mcp, program)
        del made["evidence_id"]
        edit(made)
        subject = {key: value for key, value in made["subject"].items() if key not in ("local_path", "name")}
        sealed = record(made["normalized_result"], **made | {"subject": subject})
        program.with_suffix(".json").write_text(canonical(sealed | {"subject": made["subject"]}))
    comparison = rea.ok("compare-functions", "old.json", "new.json", REA_EVIDENCE_ROOTS_JSON=[tmp_path])
    return comparison["normalized_result"]["status"]


def test_a_dossier_that_says_nothing_of_data_gives_unknown(rea, mcp, tmp_path):
    def as_of_release_2_0(made):
        del made["normalized_result"]["referenced_data"]
        made["raw_result"] = None

    sources = [version(EDITS["table"], side) for side in (0, 1)]
    assert compare_edited_dossiers(rea, mcp, tmp_path, sources, as_of_release_2_0) == "unknown"


@pytest.mark.parametrize("states_traits, status", [(True, "changed"), (False, "unknown")])
def test_a_provider_is_judged_by_the_traits_that_it_states(rea, mcp, tmp_path, states_traits, status):
    def from_another_provider(made):
        assert made["raw_result"] == {
            "traits": {"digests_data": True, "infers_pseudocode": True, "position_independent": True}}
        made["provider"]["id"] = "another"
        made["raw_result"] = made["raw_result"] if states_traits else None

    sources = [version(EDITS["table"], side) for side in (0, 1)]
    assert compare_edited_dossiers(rea, mcp, tmp_path, sources, from_another_provider) == status
