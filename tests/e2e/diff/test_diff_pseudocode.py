"""`rea diff` shows what changed in a function as pseudocode, and tells that from a rebuild."""
import subprocess

import pytest

from diff_inputs import compile_program, write_pair, zipped
from java_inputs import compile_versions
from language_programs import build_go

ARCHITECTURES = ["x86_64", "aarch64"]

PARSER = """
void *memcpy(void *, const void *, unsigned long), *malloc(unsigned long);
void report(const char *file, int line, const char *text);
struct input {{ {padding} const char *data; unsigned size, used; }};
{helpers}
static int __attribute__((noinline)) fail(struct input *in, const char *why) {{
  report("src/parse.c", __LINE__, why);
  in->used = 0;
  return -1;
}}
int parse_header(struct input *in, char *buffer) {{
  {type} length = *({type} *)in->data;
  {check}
  memcpy(buffer, in->data + 4, {amount});
  in->used += length;
  return in->used > in->size ? fail(in, "truncated") : 0;
}}
{users}
int reject(struct input *in, char *why) {{ return fail(in, why); }}
int main(void) {{ return 0; }}
"""
USER = """int user{0}(struct input *in) {{
  if (in->size < {0}) {{ report("src/parse.c", __LINE__, "too short"); return 1; }}
  if (in->used == {0}) {{ report("src/parse.c", __LINE__, "odd use"); return 2; }}
  return in->data[{0}];
}}
"""
GUARD = 'if (length > 0x1000) return fail(in, "header too long");'


def parser(**parts):
    usual = {"padding": "", "helpers": "", "type": "unsigned", "check": "", "amount": "length",
             "users": "".join(USER.format(n) for n in range(3, 20))}
    return PARSER.format(**usual | parts)


@pytest.fixture
def pair(tmp_path):
    def build(old, new, architecture="x86_64", new_flags=(), flags=()):
        return (compile_program(tmp_path / "old", old, architecture, flags),
                compile_program(tmp_path / "new", new, architecture, [*flags, *new_flags]))
    return build


def findings_of(rea, *arguments):
    return rea.ok("diff", *arguments)["evidence"]["normalized_result"]["findings"]


def edited_lines(finding):
    return [line[0] + line[1:].strip() for hunk in finding["quoted"].get("hunks", [])
            for line in hunk["lines"] if line[0] in "+-"]


def notes(finding):
    return [(function["name"], function.get("note")) for function in finding["quoted"]["functions"]]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_new_guard_is_the_first_screen(rea, pair, architecture):
    programs = pair(parser(), parser(check=GUARD + "\n\n"), architecture)
    [finding] = findings_of(rea, *programs)
    assert finding["summary"] == "1 function changed, 3 unchanged; 17 differ only in line numbers"
    assert notes(finding) == [("parse_header", "gains a bounds check")]
    assert any(line.startswith("+if (") and "0x1000" in line for line in edited_lines(finding))
    assert not any("memcpy" in line for line in edited_lines(finding))
    for form in ("text", "markdown", "html"):
        assert "header too long" in rea.run("diff", *programs, "--format", form).stdout


@pytest.mark.parametrize("old, new, note", [
    ({"check": GUARD}, {}, "loses a check"),
    ({"check": GUARD}, {"check": GUARD.replace("0x1000", "0x800")}, "changes a bound"),
    ({"check": GUARD, "type": "int", "amount": "8"}, {"check": GUARD, "amount": "8"},
     "changes signedness or width"),
    ({}, {"amount": "length - 4"}, "changes the size of an allocation or a copy"),
])
def test_the_reason_names_its_cause(rea, pair, old, new, note):
    [finding] = findings_of(rea, *pair(parser(**old), parser(**new)))
    assert notes(finding)[0] == ("parse_header", note)
    removed, added = ([line[1:] for line in edited_lines(finding) if line[0] == sign] for sign in "-+")
    assert removed != added


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_other_line_numbers_alone_are_low_and_never_folded(rea, pair, architecture):
    result = rea.ok("diff", *pair(parser(), parser(helpers="\n" * 7), architecture))["evidence"]
    [finding] = result["normalized_result"]["findings"]
    assert (result["normalized_result"]["status"], finding["level"], finding["kind"]) == (
        "changed", "low", "rebuilt")
    assert finding["summary"] == "3 functions unchanged; 18 differ only in line numbers"


def test_a_change_of_data_cannot_hide_among_line_numbers(rea, pair):
    [finding] = findings_of(rea, *pair(parser(helpers="int limit = 1;"), parser(helpers="int limit = 2;\n")))
    assert finding["level"] == "medium"


SLY_EDITS = {
    "a number after the function's name": 'int size(int x) { return set("size", EDIT(1024, 2048), x); }',
    "flags after a source file": 'int make(void) { return open("/tmp/made.c", EDIT(0101, 0301), 0600); }',
    "the folder of a source file": 'int load(void) { return set(EDIT("/tmp/a.c", "/usr/a.c")); }',
    "a buffer": "void fill(void) { char b[EDIT(4096, 6000)]; read(0, b, 6000); }",
    "a table with imports behind a pointer": """int unlink(const char *);
        static struct { long is_open; int (*run)(const char *); } all[] = {{1, puts}, {EDIT(0, 1), unlink}};
        __typeof__(&all[0]) commands = all; long is_open(int i) { return commands[i].is_open; }""",
}


def sides(source):
    prelude = ("int set(), open(), read(), strcpy(), puts(), remove(), free(), exit();"
               "int main(void) { return 0; }\n")
    return (f"#define EDIT(a, b) {side}\n{prelude}{source}" for side in "ab")


@pytest.mark.parametrize("source", SLY_EDITS.values(), ids=SLY_EDITS)
def test_an_edit_that_looks_like_a_rebuild_is_a_change(rea, pair, source):
    [finding] = findings_of(rea, *pair(*sides(source)))
    assert (finding["level"], finding["summary"]) == ("medium", "1 function changed, 1 unchanged")
    assert edited_lines(finding)


@pytest.mark.parametrize("source, note", [
    ("void f(char *a, char *b) { strcpy(EDIT(a, b), EDIT(b, a)); puts(a); }", "uses another value"),
    ("void f(char *a) { if (EDIT(!, ) puts(a)) remove(a); free(a); }", "inverts a condition"),
    ("void f(char *a) { EDIT(free(a); puts(a);, puts(a); free(a);) exit(0); }", "reorders statements"),
    ("void f(long a, long b) { if (a EDIT(<=, <) b) puts(0); exit(0); }", "changes a bound"),
])
def test_a_small_edit_that_adds_nothing_has_its_reason(rea, pair, source, note):
    [finding] = findings_of(rea, *pair(*sides(source)))
    assert notes(finding) == [("f", note)]


def test_other_registers_and_stack_layout_are_low(rea, pair):
    [finding] = findings_of(rea, *pair(parser(), parser(), new_flags=["-fno-omit-frame-pointer"]))
    assert (finding["level"], finding["kind"]) == ("low", "rebuilt")
    assert finding["summary"].endswith("only in registers or layout")


def test_a_grown_record_does_not_bury_the_fix(rea, pair):
    [finding] = findings_of(rea, *pair(parser(), parser(padding="long spare[3];", check=GUARD)))
    assert notes(finding)[0] == ("parse_header", "gains a bounds check")
    assert {note for name, note in notes(finding) if name.startswith("user")} == {"fields have moved"}


def test_after_another_compiler_the_fix_still_comes_first(rea, tmp_path):
    for name, compiler, source in (("old", "gcc", parser()), ("new", "clang-19", parser(check=GUARD))):
        subprocess.run([compiler, "-O2", "-w", "-shared", "-fPIC", "-s", "-o", tmp_path / name,
                        "-x", "c", "-"], input=source, text=True, check=True)
    [finding] = [each for each in findings_of(rea, tmp_path / "old", tmp_path / "new")
                 if "functions" in each["quoted"]]
    assert notes(finding)[0] == ("parse_header", "gains a bounds check")
    [compilers] = [fact["values"] for fact in finding["quoted"]["facts"] if fact["label"] == "Compiler"]
    assert "clang" in compilers[0]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_table_is_shown_with_its_values_and_users(rea, pair, architecture):
    def source(limit, command):
        return f"""static const int limits[] = {{10, 20, {limit}, 40, 55, 60, 71, 80, 90}};
            static const struct {{ const char *name; long code; }} commands[] = {{
                {{"open", 1}}, {{"{command}", 2}}, {{"close", 3}}}};
            int low(unsigned x) {{ return limits[x % 9]; }}
            int high(unsigned x) {{ return limits[x % 9] * 5; }}
            const char *name(unsigned x) {{ return commands[x % 3].name; }}
            int main(void) {{ return 0; }}"""
    [finding] = findings_of(rea, *pair(source(30, "stat"), source(300, "exec"), architecture))
    lines = edited_lines(finding)
    assert "-[0] = 10, 20, 30, 40, 55, 60, 71, 80," in lines
    assert lines.count("+[0] = 10, 20, 300, 40, 55, 60, 71, 80,") == 1
    assert '+[2] = "exec", 2,' in lines
    assert any(hunk["lines"][0].endswith("// used by low, high") for hunk in finding["quoted"]["hunks"])


def test_one_function_in_full_and_its_assembly(rea, pair):
    programs = pair(parser(), parser(check=GUARD))
    [whole] = findings_of(rea, *programs, "--function", "parse_header")
    [assembly] = findings_of(rea, *programs, "--function", "parse_header", "--assembly")
    assert any("memcpy(" in line for hunk in whole["quoted"]["hunks"] for line in hunk["lines"])
    assert any(line.startswith("+cmp") for line in edited_lines(assembly))
    assert "function" in rea.error("diff", *programs, "--assembly")["message"]


def test_a_go_function(rea, tmp_path):
    source = """package main
        import "os"
        //go:noinline
        func limit(size int) int {{
            {}
            return size * 3
        }}
        func main() {{ os.Exit(limit(len(os.Args))) }}"""
    [finding] = findings_of(rea, build_go(tmp_path / "old", source=source.format("")),
                            build_go(tmp_path / "new", source=source.format("if size > 4000 { return -1 }")))
    assert notes(finding) == [("main.limit", "gains a bounds check")]
    assert any("4000" in line or "4001" in line for line in edited_lines(finding))


def test_a_java_method_keeps_its_other_statements(rea, tmp_path):
    source = """class Main {{ static byte[] read(java.io.DataInput in{}) throws java.io.IOException {{
        {} byte[] data = new byte[size]; in.readFully(data); return data; }} }}"""
    size = "int size = in.readInt();"
    versions = compile_versions({
        "old": source.format("", size),
        "new": source.format(", long most", f'{size} if (size > most) throw new Error("too long");')})
    [finding] = findings_of(rea, *write_pair(tmp_path, versions["old"], versions["new"], zipped, ".jar"))
    assert notes(finding) == [("v00.Main.read", "gains a bounds check")]
    assert '+throw new Error("too long");' in edited_lines(finding)
    assert not any("readFully" in line or "readInt" in line for line in edited_lines(finding))
