"""`rea diff` and `rea review` on bytecode."""
import re

import pytest

from diff_inputs import write_pair, zipped
from java_inputs import assemble_dex, compile_versions
from packages import write

MEMBERS = {
    "limit": "static final int LIMIT = 10;",
    "allow": 'boolean allow(String user) { return user.equals("root"); }',
    "deny": 'boolean deny(String user) { return user.startsWith("guest"); }',
    "first": 'Runnable first() { return () -> System.out.println("one"); }',
    "second": 'Runnable second() { return () -> System.out.println("two"); }',
    "third": 'Object third() { return new Object() { public String toString() { return "three"; } }; }',
    "fourth": 'Thread fourth() { return new Thread() { public void run() { setName("four"); } }; }',
    "pick": 'Runnable[] pick() { return new Runnable[] {() -> System.gc(), () -> System.exit(1)}; }',
}
OBFUSCATED = """
    class {A} {{ int {x}; int {f}(int n) {{ return {x} * n + 7; }} int {g}() {{ return {f}(3) - 1; }} }}
    class {B} {{ String {f}({A} it) {{ return Integer.toHexString(it.{g}() + {more}); }} }}"""

NUMBERED = """class Main {{ static int get$1() {{ return 1; }} static int get$2() {{ return 2; }}
    int show() {{ return get${}(); }} }}"""


def main(**edits):
    return "public class Main {\n" + "\n".join((MEMBERS | edits).values()) + "}"


VERSIONS = {
    "old": main(),
    "reordered": "public class Main {\n\n" + "\n\n".join(reversed(MEMBERS.values())) + "}",
    "edited": main(deny='boolean deny(String user) { return user.endsWith("visitor"); }'),
    "capable": main(deny='boolean deny(String user) throws Exception {'
                         ' Runtime.getRuntime().exec(user); return true; }'),
    "constant": main(limit="static final int LIMIT = 11;"),
    "field": main(extra="int spare;"),
    "access": main(allow="public " + MEMBERS["allow"]),
    "annotation": main(allow="@Deprecated " + MEMBERS["allow"]),
    "swapped bodies": main(allow=MEMBERS["deny"].replace("deny", "allow"),
                           deny=MEMBERS["allow"].replace("allow", "deny")),
    "swapped lambdas": main(
        pick='Runnable[] pick() { return new Runnable[] {() -> System.exit(1), () -> System.gc()}; }'),
    "obfuscated": OBFUSCATED.format(A="a", B="b", f="c", g="d", x="e", more=1),
    "renamed": OBFUSCATED.format(A="b", B="a", f="d", g="c", x="f", more=1),
    "renamed and edited": OBFUSCATED.format(A="b", B="a", f="d", g="c", x="f", more=2),
    "reads the name": NUMBERED.format(1),
    "reads the secret": NUMBERED.format(2),
}

SMALI = """
    .class public Lapp/{name};
    .super Ljava/lang/Object;
    .method static check()V
      .registers 2
      .line {line}
      const-string v0, "{name}"
      invoke-static {{v0}}, Ljava/lang/System;->{call}(Ljava/lang/String;)V
      return-void
    .end method"""


@pytest.fixture(scope="module")
def versions():
    return compile_versions(VERSIONS)


@pytest.fixture
def compare(rea, tmp_path):
    def run(old, new, *flags):
        answer = rea.ok("diff", *write_pair(tmp_path, old, new, zipped, ".jar"), *flags)
        return answer["evidence"]["normalized_result"]
    return run


@pytest.fixture
def diff(compare, versions):
    return lambda name, *flags, since="old": compare(versions[since], versions[name], *flags)


def facts(finding):
    return {fact["label"]: fact["values"] for fact in finding["quoted"]["facts"]}


def functions(result):
    return [each["name"] for finding in result["findings"] for each in finding["quoted"].get("functions", [])]


def test_constant_order_lines_and_synthetic_numbers_are_noise(diff, versions):
    assert b"three" in versions["old"]["v00/Main$1.class"]
    assert b"three" in versions["reordered"]["v00/Main$2.class"]
    result = diff("reordered")
    assert (result["status"], [group["kind"] for group in result["folded"]]) == ("noise_only", ["bytecode"])


def test_a_changed_method_is_named_with_its_calls_strings_and_instructions(diff):
    [finding] = diff("edited")["findings"]
    [method] = finding["quoted"]["functions"]
    assert (finding["path"], finding["summary"]) == ("v00/Main.class", "1 method changed, 11 unchanged")
    assert (method["name"], method["calls_gained"], method["strings_gained"]) == (
        "v00.Main.deny", ["java.lang.String.endsWith"], ["visitor"])
    [detail] = diff("edited", "--function", "deny", "--assembly")["findings"]
    assert '+  ldc "visitor"' in [line for hunk in detail["quoted"]["hunks"] for line in hunk["lines"]]


def test_a_new_capability_is_high_and_names_its_method(rea, diff, versions, tmp_path):
    [finding] = diff("capable")["findings"]
    assert (finding["kind"], finding["level"]) == ("new_capability", "high")
    assert facts(finding)["Runs programs"] == ["v00.Main.deny: java.lang.Runtime.exec"]
    jar = write(tmp_path / "one.jar", zipped(versions["capable"]))
    review = rea.run("review", jar, "--format", "text").stdout
    assert "v00/Main.class deny  java.lang.Runtime.exec" in review


@pytest.mark.parametrize("name, declaration", [("constant", "static final int v00.Main.LIMIT = 11"),
                                               ("field", "int v00.Main.spare")])
def test_declarations_count(diff, name, declaration):
    [finding] = diff(name)["findings"]
    assert facts(finding)["Declarations gained"] == [declaration]


@pytest.mark.parametrize("name", ["access", "annotation"])
def test_what_is_said_of_a_method_counts(diff, name):
    assert functions(diff(name)) == ["v00.Main.allow"]


def test_swaps_are_not_taken_for_renames(diff):
    assert sorted(functions(diff("swapped bodies"))) == ["v00.Main.allow", "v00.Main.deny"]
    [finding] = diff("swapped lambdas", "--function", "pick")["findings"]
    assert any(line.startswith("+refers to v00.Main.lambda$pick$")
               for hunk in finding["quoted"]["hunks"] for line in hunk["lines"])


def test_a_call_of_another_numbered_method_is_no_matter_of_layout(diff):
    [finding] = diff("reads the secret", since="reads the name")["findings"]
    assert finding["summary"].startswith("1 method changed")


def test_an_obfuscator_s_renames_are_matched_by_body(diff):
    result = diff("renamed", since="obfuscated")
    assert (result["status"], functions(result)) == ("changed", [])
    assert "v00.a.d -> v00.b.c" in [line for finding in result["findings"]
                                    for line in facts(finding)["Renamed"]]
    assert functions(diff("renamed and edited", since="obfuscated")) == ["v00.a.d"]


def with_unused_constant(data):
    """Its last constant stays where it is, so no index changes."""
    end = re.search(rb"\x00\x21\x00.\x00\x02\x00\x00", data, re.DOTALL).start()
    count = int.from_bytes(data[8:10], "big") + 1
    return data[:8] + count.to_bytes(2, "big") + data[10:end] + b"\1\0\7payload" + data[end:]


def test_bytes_that_no_code_uses_are_not_noise(compare, versions):
    old, path = versions["old"], "v00/Main.class"
    [finding] = compare(old, old | {path: with_unused_constant(old[path])})["findings"]
    assert facts(finding)["Declarations gained"] == ['v00.Main: unused constant "payload"']
    for damaged in (old[path] + b"trailer", old[path][:-30], old[path][:30]):
        assert compare(old, old | {path: damaged})["status"] == "unknown"


def test_dex_files_are_compared_as_one_program(compare):
    def dex(*names, line=1, call="mapLibraryName"):
        return assemble_dex(*(SMALI.format(name=name, line=line, call=call if name == "Pay" else "load")
                              for name in names))

    old = {"classes.dex": dex("Home", "Pay"), "classes2.dex": dex("Help")}
    moved = {"classes.dex": dex("Pay", line=9), "classes2.dex": dex("Help", "Home")}
    assert compare(old, moved)["status"] == "noise_only"

    [finding] = compare(old, moved | {"classes.dex": dex("Pay", call="loadLibrary")})["findings"]
    assert (finding["level"], facts(finding)["Loads code"]) == (
        "high", ["app.Pay.check: java.lang.System.loadLibrary"])
    [finding] = compare(old, old | {"classes2.dex": old["classes2.dex"] + b"hidden"})["findings"]
    assert facts(finding)["Declarations gained"] == ["bytes that nothing refers to: " + b"hidden".hex()]
