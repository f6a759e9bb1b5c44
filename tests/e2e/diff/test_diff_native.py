"""`rea diff` on stripped programs."""
import subprocess

import pytest

from diff_inputs import compile_program
from native_programs import link_macho
from packages import universal_of

ARCHITECTURES = ["x86_64", "aarch64"]


def source(check="", chosen="step3"):
    steps = "".join(f"static int step{n}(int x) {{ total += x; return helper(x * {n + 2}) + total; }}\n"
                    for n in range(40))
    return f"""
        int puts(const char *), system(const char *);
        static volatile int total;
        static int check(int x) {{ {check} return x > 9 ? puts("too many") : total; }}
        static int helper(int x) {{ return check(x) ^ total; }}
        {steps}
        static int pick(int x) {{ return {chosen}(x) + 77; }}
        int main(int n) {{ puts("start"); return pick(n) + {" + ".join(f"step{n}(n)" for n in range(40))}; }}
    """


@pytest.fixture
def diff(rea, tmp_path):
    def run(old, new, *flags):
        programs = compile_program(tmp_path / "old", **old), compile_program(tmp_path / "new", **new)
        return rea.ok("diff", *programs, *flags)["evidence"]["normalized_result"]
    return run


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_one_changed_function_among_moved_ones(diff, architecture):
    old = {"source": source(), "architecture": architecture}
    new = {"source": source('if (x == 7) system("id -u");'), "architecture": architecture,
           "build_id": "11" * 20}
    [finding] = diff(old, new)["findings"]
    [function] = finding["quoted"]["functions"]
    assert finding["kind"] == "new_capability"
    assert finding["summary"] == "1 function changed, 43 unchanged"
    assert {"label": "Imports gained", "values": ["system"]} in finding["quoted"]["facts"]
    assert (function["calls_gained"], function["strings_gained"]) == (["system"], ["id -u"])
    assert function["old_address"] != function["new_address"]

    [detail] = diff(old, new, "--function", function["new_address"], "--assembly")["findings"]
    assembly = [line for hunk in detail["quoted"]["hunks"] for line in hunk["lines"]]
    assert any(line.startswith("+") and "system" in line for line in assembly)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_redirected_call_is_a_change(diff, architecture):
    [finding] = diff({"source": source(), "architecture": architecture},
                     {"source": source(chosen="step4"), "architecture": architecture})["findings"]
    [function] = finding["quoted"]["functions"]
    assert len(function["calls_gained"]) == len(function["calls_lost"]) == 1


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_another_build_id_is_only_noise(diff, architecture):
    program = {"source": source(), "architecture": architecture}
    result = diff(program, program | {"build_id": "11" * 20})
    assert (result["status"], [group["kind"] for group in result["folded"]]) == ("noise_only", ["build_id"])


def test_one_byte_of_data_beside_a_build_id_is_not_noise(diff):
    result = diff({"source": source() + "int limit = 1;"},
                  {"source": source() + "int limit = 2;", "build_id": "11" * 20})
    [finding] = result["findings"]
    assert (finding["kind"], result["folded"], len(finding["quoted"]["hunks"])) == ("binary", [], 1)


def test_lost_hardening_and_a_new_search_path(diff):
    findings = diff({"source": source()},
                    {"source": source(), "flags": ["-Wl,-z,execstack", "-Wl,-rpath,/tmp"]})["findings"]
    assert [(finding["kind"], finding["quoted"]["facts"][0]["values"]) for finding in findings[:2]] == [
        ("hardening_lost", ["nx"]), ("linkage", ["search path /tmp"])]


def test_a_damaged_program_is_a_finding_and_the_rest_goes_on(rea, tmp_path):
    for side in ("a", "b"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "run.js").write_text(f"{side}()")
    program = compile_program(tmp_path / "a" / "tool", source())
    (tmp_path / "b" / "tool").write_bytes(program.read_bytes()[:40])
    (tmp_path / "b" / "tool").chmod(program.stat().st_mode)
    findings = rea.ok("diff", tmp_path / "a", tmp_path / "b")["evidence"]["normalized_result"]["findings"]
    assert [(finding["kind"], finding["path"]) for finding in findings] == [("not_examined", "tool"),
                                                                            ("code", "run.js")]


def test_functions_that_the_changelog_names_come_first(rea, tmp_path):
    for side, extra in (("a", ""), ("b", 'puts("new");')):
        (tmp_path / side).mkdir()
        (tmp_path / side / "NEWS").write_text("Fix read_header().\n" * bool(extra))
        compile_program(tmp_path / side / "tool", f"""int puts(const char *);
            int main(void) {{ {extra} return 0; }}
            int read_header(int n) {{ return n {"/ 7" * bool(extra)}; }}""")
    finding = rea.ok("diff", tmp_path / "a", tmp_path / "b")["evidence"]["normalized_result"]["findings"][0]
    assert [(function["name"], "in_changelog" in function)
            for function in finding["quoted"]["functions"]] == [
        ("read_header", True), ("main", False)]


def test_a_build_id_of_another_length_is_noise_if_only_tables_move(rea, tmp_path):
    def status(limit):
        for name, value, style in (("old", 1, "sha1"), ("new", limit, "0xdeadbeef")):
            subprocess.run(["gcc", "-w", "-s", f"-Wl,-z,separate-code,--build-id={style}", "-o",
                            tmp_path / name,
                            "-x", "c", "-"], input=f"{source()} int limit = {value};", text=True, check=True)
        return rea.ok("diff", tmp_path / "old", tmp_path / "new")["evidence"]["normalized_result"]["status"]
    assert (status(1), status(2)) == ("noise_only", "changed")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_changed_data_is_mentioned_beside_a_changed_function(diff, architecture):
    def program(value):
        return {"architecture": architecture, "source": f"""
            int limit = {value};
            static const int table[] = {{11, {value}, 7, 99, 5}};
            int look(unsigned x) {{ return x < 5 ? table[x] : 0; }}
            int main(int n) {{ return look(n) + {value}; }}"""}
    [finding] = diff(program(3), program(4))["findings"]
    facts = {fact["label"]: fact["values"] for fact in finding["quoted"]["facts"]}
    assert [(function["name"], function["note"]) for function in finding["quoted"]["functions"]] == [
        ("look", "its data changed"), ("main", "changes a constant")]
    assert facts["Data that changed or moved"] == [".data", ".rodata"]


def test_universal_files_are_compared_by_architecture(rea, tmp_path):
    def universal(name, limits):
        code = "int limit(void) {{ return {}; }} int main(void) {{ return 0; }}"
        slices = [link_macho(tmp_path / f"{name}-{architecture}", architecture, source=code.format(limit))
                  for architecture, limit in limits.items()]
        subprocess.run(["llvm-lipo-19", "-create", *slices, "-output", tmp_path / name], check=True)
        return tmp_path / name

    def findings(old, new):
        result = rea.ok("diff", universal("old", old), universal("new", new))["evidence"]["normalized_result"]
        return [({fact["label"]: fact["values"] for fact in finding["quoted"].get("facts", [])},
                 [function["name"] for function in finding["quoted"].get("functions", [])])
                for finding in result["findings"] if finding["path"] == "new"]

    edited = findings({"x86_64": 1, "arm64": 1}, {"x86_64": 1, "arm64": 2})
    assert {facts["Slice"][0]: names for facts, names in edited} == {"x86_64": [], "arm64": ["_limit"]}

    dropped = findings({"x86_64": 1, "arm64": 1}, {"arm64": 2})
    assert ({"Architectures lost": ["x86_64"]}, []) in dropped
    assert [functions for _, functions in dropped if functions] == [["_limit"]]


def test_slices_of_one_processor_are_told_apart(rea, tmp_path):
    def universal(name, limits):
        slices = []
        for subtype, limit in limits.items():
            thin = link_macho(tmp_path / "thin", "arm64", source=f"int limit(void) {{ return {limit}; }}")
            slices.append(thin.read_bytes()[:8] + subtype.to_bytes(4, "little") + thin.read_bytes()[12:])
        (tmp_path / name).write_bytes(universal_of(*slices))
        return tmp_path / name

    def facts(old, new):
        result = rea.ok("diff", universal("old", old), universal("new", new))["evidence"]["normalized_result"]
        return [(fact["label"], *fact["values"], len(finding["quoted"].get("functions", [])))
                for finding in result["findings"] for fact in finding["quoted"].get("facts", [])
                if fact["label"] in ("Slice", "Architectures lost")]

    plain, with_pac = 0, 2
    assert sorted(facts({plain: 1, with_pac: 2}, {plain: 3, with_pac: 2})) == [("Slice", "arm64", 1),
                                                                               ("Slice", "arm64e", 0)]
    assert facts({plain: 1, with_pac: 2}, {with_pac: 2}) == [("Architectures lost", "arm64", 0)]


def test_only_strings_that_one_build_lacks_are_listed(diff):
    def with_texts(*texts):
        arrays = "".join(f'const char text{n}[] = "{text}";' for n, text in enumerate(texts))
        return {"source": source() + arrays}

    [finding] = diff(with_texts("kept in both", "zebra lost", "apple lost", "apple lost"),
                     with_texts("pear gained", "kept in both", "kept in both", "fig gained"))["findings"]
    facts = {fact["label"]: fact["values"] for fact in finding["quoted"]["facts"]}
    assert facts["Strings gained"] == ["fig gained", "pear gained"]
    assert facts["Strings lost"] == ["apple lost", "zebra lost"]


def test_gained_strings_that_fill_several_pages_are_all_counted(rea, tmp_path):
    program = compile_program(tmp_path / "old", source=source() + "const char room[12 << 20] = {1};")
    texts = b"".join(b"%04d " % n + b"x" * 10000 + b"\0" for n in range(1000))
    old = program.read_bytes()
    start = old.index(bytes(len(texts) + 4096)) + 4096
    (tmp_path / "new").write_bytes(old[:start] + texts + old[start + len(texts):])
    [finding] = rea.ok("diff", program, tmp_path / "new")["evidence"]["normalized_result"]["findings"]
    [gained] = [fact for fact in finding["quoted"]["facts"] if fact["label"] == "Strings gained"]
    assert len(gained["values"]) + gained["more"] == 1000


def test_a_url_in_a_rust_programs_certificate_ends_with_its_field(rea, tmp_path):
    source = 'const char mark[] = "/usr/src/rustc-1.63.0/library/core/src/str.rs"; int main() { return 0; }'
    certificate = r'const char der[] = "\x30\x17\x86\x15https://ocsp.acme.dev0a\x06\x08";'
    old = compile_program(tmp_path / "old", source)
    new = compile_program(tmp_path / "new", source + certificate)
    findings = rea.ok("diff", old, new)["evidence"]["normalized_result"]["findings"]
    assert {"label": "New hosts", "values": ["ocsp.acme.dev"]} in findings[0]["quoted"]["facts"]
