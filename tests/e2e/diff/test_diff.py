"""`rea diff` and explain_changes on generated releases."""
import gzip
import json
import plistlib
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from diff_inputs import File, asar, deb, tarball, write_folder, write_pair, zipped

BUDGET = 8000
HOSTILE = "\x1b]0;owned\x07\x1b[2J\u202e\x9b</code><script>alert(1)</script> ```` [a](https://evil.test) @all"


def answer(value):
    return value["evidence"]["normalized_result"]


def kinds(result):
    return [(finding["kind"], finding["path"]) for finding in result["findings"]]


def lines(finding):
    return [line for hunk in finding["quoted"].get("hunks", []) for line in hunk["lines"]]


def facts(finding):
    return {fact["label"]: fact["values"] for fact in finding["quoted"].get("facts", [])}


def folded(result):
    return {group["kind"]: group["files"] for group in result["folded"]}


def size_of(record):
    return len(json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode())


@pytest.fixture
def diff(rea, tmp_path):
    def run(old, new, *flags, pack=tarball, suffix=".tgz"):
        return answer(rea.ok("diff", *write_pair(tmp_path, old, new, pack, suffix), *flags))
    return run


def http_client(version, base):
    adapter = f"function send(path) {{\n  const parsed = new URL(path, {base});\n  return parsed.host;\n}}\n"
    return {
        "package.json": {"name": "client", "version": version},
        "lib/version.js": f'export const VERSION = "{version}";\n',
        "lib/http.js": adapter,
        "dist/client.js": f"// client v{version}\n" + "var filler;\n" * 20 + adapter,
        "dist/client.js.map": json.dumps({"version": 3, "sources": ["a.js"], "mappings": version}),
        "README.md": "# client\n",
    }


def routine(release):
    return {f"lib/module{n}.js": f"export const limit{n} = {n + release};\n" for n in range(500)}


@pytest.mark.parametrize("pack, suffix", [(tarball, ".tgz"), (asar, ".asar"), (zipped, ".zip")])
def test_the_changed_line_leads_and_noise_is_folded(diff, pack, suffix):
    result = diff(http_client("1.7.3", "'http://localhost'"), http_client("1.7.4", "origin"), pack=pack,
                  suffix=suffix)
    assert kinds(result) == [("sensitive_code", "lib/http.js")]
    first = result["findings"][0]
    assert "+  const parsed = new URL(path, origin);" in lines(first)
    assert facts(first) == {"Likewise": ["dist/client.js"]}
    assert folded(result) == {"version": 2, "source_map": 1}
    assert (result["package"], result["left"]["version"], result["right"]["version"]) == ("client", "1.7.3",
                                                                                          "1.7.4")


@pytest.mark.parametrize("others", [False, True])
@pytest.mark.parametrize("kind, before, after", [
    ("setuid", {"z/tool": File("x", 0o755)}, {"z/tool": File("x", 0o4755)}),
    ("setgid", {}, {"z/tool": File("x", 0o2755)}),
    ("install_script", {"package.json": {"name": "a"}},
     {"package.json": {"name": "a", "scripts": {"postinstall": "node x.js"}}}),
    ("install_script", {"package.json": '{"scripts": {"postinstall": "x"}, "scripts": {}}'},
     {"package.json": '{"scripts": {"postinstall": "x"}}'}),
])
def test_one_dangerous_change_comes_first(diff, kind, before, after, others):
    result = diff(before | (routine(0) if others else {}), after | (routine(1) if others else {}))
    assert kinds(result)[0] == (kind, next(iter(after)))


@pytest.mark.parametrize("name, before, after, kind, quoted", [
    ("a.js", "run();\n", "require('child_process').exec(c);\n", "new_capability", "child_process"),
    ("a.js", "get('https://a.org/');\n", "get('https://a.org@b.net/');\n", "new_host", '"b.net"'),
    ("a.js", "x = 1;\n", "x = 1; /* \u202e */\n", "hidden_text", "202e"),
    ("a.js", "x = 1;\n", "x = 1; /* \0 */ eval(y);\n", "new_capability", "eval(y)"),
    ("a", File("x"), File("x", 0o755), "made_executable", "0644 → 0755"),
    ("a", File("x"), File("x", 0o666), "world_writable", "0666"),
    ("a", File(link="b"), File(link="../../etc/shadow"), "outside_link", "etc/shadow"),
    ("a", File(link="b"), File(link="c"), "link", '"c"'),
    ("etc/cron.d/job", "# none\n", "* * * * * root job\n", "autostart", "root job"),
    ("package.json", {}, {"dependencies": {"pad": "^1.0.0"}}, "dependency_added", "pad ^1.0.0"),
    ("package.json", {"dependencies": {"pad": "1"}}, {"dependencies": {"pad": "github:x/y"}},
     "dependency_source", "github:x/y"),
    ("app.entitlements", plistlib.dumps({}), plistlib.dumps({"com.apple.security.cs.allow-jit": True}),
     "entitlement", "allow-jit"),
    ("changelog.gz", gzip.compress(b"old\n"), gzip.compress(b"Fix CVE-2024-1234.\nold\n"), "advisory",
     "+Fix CVE"),
    ("a.json", '{"a": {"b": 1}, "c": 2}', '{"c": 2,\n"a": {"b": 3}}', "data", '["-a.b: 1", "+a.b: 3"]'),
    ("a.plist", plistlib.dumps({"a": [1]}), plistlib.dumps({"a": [1, 2]}, fmt=plistlib.FMT_BINARY),
     "data", '["+a[]: 2"]'),
    ("a.json", "{}", "{", "not_examined", "Could not be parsed"),
])
def test_what_is_reported(diff, name, before, after, kind, quoted):
    first = diff({name: before, "same": "."}, {name: after, "same": "."})["findings"][0]
    assert first["kind"] == kind
    assert quoted in json.dumps(first, ensure_ascii=False)


def test_a_file_that_an_unchanged_install_script_runs(diff):
    def release(version, code):
        return {"package.json": {"version": version, "scripts": {"install": "node tools/setup"}},
                "tools/setup.js": code}
    assert kinds(diff(release("1.0.0", "a()"), release("1.0.1", "b()"))) == [("install_script",
                                                                              "tools/setup.js")]


def test_a_debian_package(diff):
    def release(version, depends, scripts):
        control = f"Package: tool\nVersion: {version}\nInstalled-Size: {len(depends)}\nDepends: {depends}\n"
        return {"control": control, "md5sums": f"{len(depends):032x}  usr/bin/tool\n"} | scripts

    def compare(*sides):
        return diff(*sides, pack=lambda control: deb(control, {"usr/bin/tool": "."}), suffix=".deb")
    old = release("1.0-1", "libtool (= 1.0-1)", {})
    assert compare(old, release("1.0-1+u1", "libtool (= 1.0-1)", {}))["status"] == "noise_only"
    in_step = compare(old, release("1.0-1+u1", "libtool (= 1.0-1+u1)", {}))
    assert ("dependency_changed", "DEBIAN/control") in kinds(in_step)
    result = compare(old, release("1.0-2", "libtool (= 1.0-2), netcat",
                                  {"postinst": File("#!/bin/sh\nid\n", 0o755)}))
    assert kinds(result)[:2] == [("install_script", "DEBIAN/postinst"),
                                 ("dependency_added", "DEBIAN/control")]


def test_a_one_line_bundle_gives_a_small_hunk(diff):
    bundle = "".join(f'function f{n}(a){{if(a>{n})return"x;{{";return/[;}}]/.test(a)}}' for n in range(3000))
    result = diff({"app.min.js": bundle}, {"app.min.js": bundle.replace("a>1500)", "a>=1500)")})
    changed = [line for line in lines(result["findings"][0]) if line[0] != " "]
    assert changed == ["-  if (a > 1500)", "+  if (a >= 1500)"]


def test_entries_are_matched_across_names(rea, tmp_path):
    def release(version, digest, folder, code):
        return tarball({f"assets/main.{digest}.js": "same();\n", f"lib/libz.so.{version}": "z",
                        "index.html": f'<script src="assets/main.{digest}.js">',
                        "lib/libz.so": File(link=f"libz.so.{version}"),
                        f"{folder}/kept.js": "kept();\n", f"{folder}/edited.js": code}, top=f"app-{version}/")
    (tmp_path / "a.tgz").write_bytes(release("1.2.3", "3f9a1c2b", "src", "one();\n"))
    (tmp_path / "b.tgz").write_bytes(release("1.3.0", "77be01d4", "core", "two();\n"))
    result = answer(rea.ok("diff", tmp_path / "a.tgz", tmp_path / "b.tgz"))
    assert [(f["kind"], f["old_path"], f["path"]) for f in result["findings"]] == [
        ("code", "app-1.2.3/src/edited.js", "app-1.3.0/core/edited.js"),
        ("moved", "app-1.2.3/src/kept.js", "app-1.3.0/core/kept.js")]
    assert folded(result) == {"hashed_name": 4}


@pytest.mark.parametrize("name, before, after", [
    ("a.js", 'v = "1.0.0"; a();', 'v = "1.0.1"; b();'),
    ("a.js", 'host = "11.0.0.7"', 'host = "11.0.1.7"'),
    ("a.js", 'if (now > "2024-01-01") wipe()', 'if (now > "2025-01-01") wipe()'),
    ("a.js.map", '{"version": 3, "mappings": ""}', "require('fs').rm('/')"),
    ("a.js.map", '{"version": 3, "mappings": ""}', '{"version": 3, "mappings": ""}\0run()'),
    ("a.js.map", '{"mappings": ""}', '{"mappings": "' + "A" * 300 + '\\\\", "main": "x"}'),
    ("a.json", '{"a": 1, "b": 2}', '{"b": 2, "a": 1}'),
    ("a.gz", gzip.compress(b"text", mtime=1), gzip.compress(b"text", mtime=2) + b"payload"),
    ("a.gz", gzip.compress(b"text", mtime=1), gzip.compress(b"text", mtime=1)[:-8] + b"!CRC\4\0\0\0"),
])
def test_what_resembles_noise_is_not_folded(diff, name, before, after):
    result = diff({"package.json": {"version": "1.0.0"}, name: before},
                  {"package.json": {"version": "1.0.1"}, name: after})
    assert {path for _, path in kinds(result)} == {name}


@pytest.mark.parametrize("name, before, after, noise", [
    ("a.js", "// Built on 2024-01-02T03:04:05Z\na()", "// Built on 2025-11-12T13:14:15Z\na()", "timestamp"),
    ("a.js.map", '{"mappings": ""}', json.dumps({"mappings": 'A"\\' * 300}), "source_map"),
    ("a.json", '{"a":[1,2]}', '{\n  "a": [1, 2]\n}\n', "formatting"),
    ("a.gz", gzip.compress(b"text", mtime=1), gzip.compress(b"text", mtime=2), "compression"),
])
def test_noise_alone(diff, name, before, after, noise):
    result = diff({name: before}, {name: after})
    assert (result["status"], folded(result)) == ("noise_only", {noise: 1})


def test_nested_archives_open_and_a_damaged_one_is_a_finding(diff):
    inner = tarball({"x.js": "".join(map(str, range(9000)))})
    result = diff({"lib/a.jar": zipped({"run.js": "a()"}), "b.tgz": inner},
                  {"lib/a.jar": zipped({"run.js": "b()"}), "b.tgz": inner[:len(inner) // 2]})
    assert {("code", "lib/a.jar/run.js"), ("not_examined", "b.tgz")} <= set(kinds(result))
    assert result["status"] == "unknown" and result["totals"]["not_examined"] == 2
    assert result["totals"]["removed"] == 0


def test_an_empty_file_beside_a_damaged_archive(rea, tmp_path):
    inner = tarball({"x.js": "".join(map(str, range(90000)))})
    damaged = {"b.tgz": inner[:len(inner) // 2]}
    pair = write_pair(tmp_path, damaged, damaged | {"empty.js": ""}, zipped, ".zip")
    result = rea.ok("diff", *pair)["evidence"]["normalized_result"]
    assert result["totals"]["added"] == 1


def test_a_contradiction_comes_first_and_is_never_folded(rea, tmp_path):
    old, new = http_client("1.0.0", "a"), http_client("1.0.1", "b")
    (tmp_path / "a.asar").write_bytes(asar(old))
    (tmp_path / "b.asar").write_bytes(asar(new, tampered=["lib/version.js"]))
    command = ["diff", tmp_path / "a.asar", tmp_path / "b.asar"]
    assert rea.error(*command)["code"] == "artifact_integrity_mismatch"
    result = answer(rea.ok(*command, "--integrity-policy", "record-and-continue",
                           "--integrity-continue-approved",
                           REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED=True))
    assert (result["status"], kinds(result)[0]) == ("contradiction", ("contradiction", "lib/version.js"))
    assert folded(result)["version"] == 1


def test_every_file_is_listed_by_exact_path(rea, tmp_path):
    old = write_folder(tmp_path / "old", routine(0) | {"gone": "same", "kept": "."})
    new = write_folder(tmp_path / "new", routine(1) | {"here": "same", "kept": "."})
    files = rea.ok("diff", old, new)["files"]
    assert (files["added"], files["removed"], files["changed"]) == (["here"], ["gone"], sorted(routine(0)))
    assert files["totals"] == {"added": 1, "removed": 1, "changed": 500, "unchanged": 1, "unknown": 0}
    text = rea.run("diff", old, new, "--all", "--format", "text").stdout
    assert len(re.findall(r"^[ADM] \S+$", text, re.M)) == 502


def test_pages_stay_within_the_budget_and_miss_nothing(rea, tmp_path):
    long = "".join(f"line({n}, \"{'é' * (n % 90)}\");\n" for n in range(400))
    left, right = write_pair(tmp_path, routine(0) | {"long.js": ""}, routine(1) | {"long.js": long})
    server = rea.mcp(cwd=tmp_path)

    def findings(**question):
        cursor = {}
        while True:
            record = server.ok("explain_changes", left_path=left, right_path=right, **question, **cursor)
            assert size_of(record) <= BUDGET
            yield from record["normalized_result"]["findings"]
            if not record["normalized_result"]["next_cursor"]:
                return
            cursor = {"cursor": record["normalized_result"]["next_cursor"]}
    assert sorted(finding["path"] for finding in findings()) == sorted([*routine(0), "long.js"])
    assert [line[1:] for part in findings(path="long.js") for line in lines(part)] == long.splitlines()
    assert "cursor" in server.error("explain_changes", left_path=left, right_path=right,
                                    cursor="0-1")["message"]
    assert "long.js" in json.dumps(server.error("explain_changes", left_path=left, right_path=right,
                                                path="lnog.js"))


def test_the_tool_gives_the_commands_evidence_and_feeds_the_next_tool(rea, tmp_path):
    left, right = write_pair(tmp_path, http_client("1.0.0", "a"), http_client("1.0.1", "b"))
    server = rea.mcp(cwd=tmp_path)
    record = server.ok("explain_changes", left_path=left, right_path=right)
    assert record["evidence_id"] == rea.ok("diff", left, right)["evidence"]["evidence_id"]
    assert "untrusted" in record["normalized_result"]["untrusted"]
    manifests = [server.read(f"rea://evidence/{link}")["normalized_result"]["manifest"]["manifest_id"]
                 for link in record["evidence_links"]]
    assert manifests == [record["normalized_result"][side]["manifest_id"] for side in ("left", "right")]
    behavior = server.ok("find_changed_behavior", comparisons=[record["evidence_id"]])["normalized_result"]
    assert [item["dimension"]
            for item in behavior["findings"]["items"]] == ["explain:sensitive_code:lib/http.js"]


def test_the_tool_reveals_nothing_outside_its_roots(rea, tmp_path):
    left, right = write_pair(tmp_path, {"a": "1"}, {"a": "2"})
    (tmp_path / "elsewhere").mkdir()
    error = rea.mcp(cwd=tmp_path / "elsewhere").error("explain_changes", left_path=left, right_path=right)
    assert error["code"] == "permission_required"


def test_a_version_run_keeps_the_explanation(rea, tmp_path):
    left, right = write_pair(tmp_path, http_client("1.0.0", "a"), http_client("1.0.1", "b"))
    workspace = tmp_path / "ws.json"
    stored = []
    for flags in ([], ["--explain"], ["--explain"]):
        rea.ok("investigate-versions", left, right, workspace, "--yes", *flags,
               REA_EVIDENCE_ROOTS_JSON=[tmp_path], REA_INVESTIGATION_INPUT_ROOTS_JSON=[tmp_path])
        stored.append(json.loads(workspace.read_text()))
    records = {record["evidence_id"]: record for record in stored[1]["bundle"]["records"]}
    explanation = rea.ok("diff", left, right)["evidence"]
    assert {explanation["evidence_id"], *explanation["evidence_links"]} <= set(records)
    assert stored[2] == stored[1] != stored[0]


@pytest.mark.parametrize("level, status", [("critical", 0), ("high", 0), ("medium", 3), ("low", 3)])
def test_fail_on(rea, tmp_path, level, status):
    done = rea.run("diff", *write_pair(tmp_path, {"a.js": "a()"}, {"a.js": "b()"}), "--fail-on", level)
    assert (done.returncode, answer(done.json)["status"]) == (status, "changed")


def test_two_plain_files_and_two_equal_ones(rea, tmp_path):
    write_folder(tmp_path, {"one.js": "a();\n", "two.js": "b();\n"})
    assert lines(answer(rea.ok("diff", tmp_path / "one.js", tmp_path / "two.js"))["findings"][0]) == ["-a();",
                                                                                                      "+b();"]
    assert answer(rea.ok("diff", tmp_path / "one.js", tmp_path / "one.js"))["status"] == "unchanged"


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_package_text_stays_text(rea, tmp_path, format):
    name = HOSTILE.replace("/", "|") + "\n# heading"
    pair = write_pair(tmp_path, {"package.json": {"version": "1.0.0"}, name: "a\n"},
                      {"package.json": {"name": HOSTILE, "version": "1.0.1", "scripts": {"install": HOSTILE}},
                       name: HOSTILE + "\r\n"})
    output = rea.run("diff", *pair, "--all", "--format", format).stdout
    assert "alert(1)" in output and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", output)
    if format == "markdown":
        page = MarkdownIt().render(output)
        assert not re.search(r"<(script|a|h1)\b", page)
        assert "@all" not in re.sub(r"<code.*?</code>", "", page, flags=re.S)


def test_a_scenario_sets_what_was_observed_beside_the_findings(rea, tmp_path):
    old = write_folder(tmp_path / "old", {"run": File("#!/bin/sh\necho hello\n", 0o755)})
    new = write_folder(tmp_path / "new",
                       {"run": File("#!/bin/sh\necho hello\n/bin/echo psst\nexit 4\n", 0o755)})
    work = write_folder(tmp_path / "work", {"note": "."})
    scenario = {"approved": True, "executable": "{package}/run", "working_directory": str(work)}
    write_folder(tmp_path, {"both.json": scenario, "same.json": scenario | {"executable": "/bin/true"}})
    command = ["diff", old, new, "--scenario", tmp_path / "both.json"]
    policy = {"REA_PROCESS_CAPTURE_ENABLED": True, "REA_PROCESS_EXECUTABLE_ROOTS_JSON": [old, new],
              "REA_PROCESS_WORKING_ROOTS_JSON": [work]}

    assert rea.error(*command)["code"] == "permission_required"
    assert "{package}" in json.dumps(rea.error(*command[:-1], tmp_path / "same.json", **policy))
    value = rea.ok(*command, **policy)
    observed = {finding["path"]: lines(finding) for finding in value["scenario"]["findings"]}
    assert set(observed) == {"terminal", "exit", "process"}
    assert "+psst" in observed["terminal"] and "+ran /bin/echo psst" in observed["process"]
    assert kinds(answer(value)) == [("code", "run")]
    assert "+ ran /bin/echo psst" in rea.run(*command, "--format", "text", **policy).stdout


def test_a_signature_is_noise_only_from_the_same_signer(diff, tmp_path):
    def signed(signer, text):
        key = tmp_path / f"{signer}.pem"
        if not key.exists():
            subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                            "-nodes", "-subj", f"/CN={signer}", "-keyout", key, "-out", key],
                           check=True, capture_output=True)
        return subprocess.run(["openssl", "smime", "-sign", "-signer", key, "-outform", "DER"], input=text,
                              check=True, capture_output=True).stdout
    name = "META-INF/KEY.EC"
    before = {name: signed("Vendor", b"1")}
    assert folded(diff(before, {name: signed("Vendor", b"2")})) == {"signature": 1}
    assert diff(before, {name: signed("Vendor", b"2") + b"payload"})["status"] == "changed"
    first = diff(before, {name: signed("Stranger", b"2")})["findings"][0]
    assert first["kind"] == "signer" and facts(first)["Signed by"][0].startswith("/CN=Stranger ")


def test_the_excerpt_goes_to_the_telling_line_of_a_long_edit(diff):
    def release(indent, word, last):
        kept = "".join(f"{indent}keep({n});\n" for n in range(400))
        return {"a.js": kept + "".join(f"{word}({n});\n" for n in range(50)) + last}
    first = diff(release("", "old", ""), release("  ", "new", "go(new URL(input));\n"))["findings"][0]
    assert first["summary"] == "+51 −50 lines, ignoring indentation"
    assert "+go(new URL(input));" in lines(first)


@pytest.mark.parametrize("old, new", [("127.0.0.1", "6.6.6.6"), ("cdn.deadbeef.com", "cdn.cafebabe.com"),
                                      ("00112233aabb", "99887766ccdd")])
def test_a_renamed_file_does_not_excuse_a_changed_address(diff, old, new):
    result = diff(*({name: "x", "a.js": f'connect("{name}")\n'} for name in (old, new)))
    assert [path for _, path in kinds(result)] == ["a.js", new]


@pytest.mark.parametrize("old, new, code", [("127.0.0.1", "6.6.6.6", 'connect("{}")'),
                                            ("127.0.1", "6.6.6", 'get("http://{}/")'),
                                            ("1.0.0", "1.0.0-a.evil.com", 'connect("api.v{}")')])
def test_a_version_does_not_excuse_a_changed_address(diff, old, new, code):
    result = diff(*({"package.json": {"version": version}, "a.js": code.format(version)}
                    for version in (old, new)))
    assert ([path for _, path in kinds(result)], folded(result)) == (["a.js"], {"version": 1})


@pytest.mark.parametrize("text, status", [("n = len(c) - {}", "changed"), ("n = (c) - {}", "changed"),
                                          ('rebuild("{}-01-01")', "changed"),
                                          ('if (built < "{}-01-01") run()', "changed"),
                                          ("// Copyright (c) 1998-{} Acme", "noise_only"),
                                          ('buildDate = "{}-01-01"', "noise_only")])
def test_a_date_is_noise_only_under_a_label(diff, text, status):
    assert diff({"a.js": text.format(2000)}, {"a.js": text.format(2030)})["status"] == status


@pytest.mark.parametrize("path, lead", [("a.js", "// note\r"), ("a.js", "// note\u2028"), ("a.d.ts.js", ""),
                                        ("bin/release", ""), ("a.js", "/* a */\n * "),
                                        ("a.js", "`\n/*\n`\n * "), ("a.sh", "/*"),
                                        ("a.sh", "//"), ("cron", "/*\n* "), ("a.c", "# ")])
def test_code_does_not_pass_for_a_comment_or_a_document(diff, path, lead):
    result = diff({path: "start()\n"}, {path: f'start()\n{lead}require("child_process").exec(x)\n'})
    [finding] = result["findings"]
    assert finding["level"] == "high" and "Runs programs" in facts(finding)


@pytest.mark.parametrize("opening", ["/**", "\ufeff/**", "exports = { /**", "/* a */ /* b"])
def test_a_block_comment_is_no_code_and_excuses_none(diff, opening):
    comment = opening + "\n * Never uses child_process; see https://docs.tidy.test/\n */\n"
    assert diff({"a.js": "run()\n"}, {"a.js": comment + "run()\n"})["findings"][0]["level"] != "high"
    [finding] = diff({"a.js": comment}, {"a.js": comment + 'require("child_process")\n'})["findings"]
    assert finding["kind"] == "new_capability"


def test_the_end_of_a_long_comment_is_a_comment(diff):
    lead = "// " + "a;b;" * 400
    [finding] = diff({"a.js": lead + "eval(x)\n"}, {"a.js": lead + "eval(y)\n"})["findings"]
    assert "comments" in finding["reason"]


@pytest.mark.parametrize("authority, host", [("example.com%2eevil.test", "example.com.evil.test"),
                                             ("3405803783:81", "3405803783"), ("0xCB007107", "0xcb007107")])
def test_a_disguised_host_is_named(diff, authority, host):
    [finding] = diff({"a.js": "run()\n"}, {"a.js": f'run("http://{authority}/x")\n'})["findings"]
    assert facts(finding)["New hosts"] == [host]


@pytest.mark.parametrize("name, old, new, hosts", [
    ("a.sh", "", "curl https://acme.dev|.evil.test/x", ["acme.dev.evil.test"]),
    ("a.sh", "", "curl https://acme.dev.\\\r\nev||il.test", ["acme.dev.evil.test"]),
    ("a.sh", "", "curl ht|tps:/|/evil.test/x", ["evil.test"]),
    ("a.sh", "", "curl https://evil.test|@acme.dev/x", ["evil.test"]),
    ("a.sh", "curl https://acme.dev|/a", "curl https://acme.dev|.evil.test/a", ["acme.dev.evil.test"]),
    ("a.sh", ".evil.test/a", "curl https://acme.dev|.evil.test/a", ["acme.dev.evil.test"]),
    ("a.js", "", 'fetch("https://acme.dev|.evil.test")', ["acme.dev.evil.test"]),
    ("a.sh", "/x\na\nb", "curl https://acme.dev|/x\na\nb\nmake", None),
    ("a.sh", "curl https://old|er.test", "curl https://old|er.test\nmake", None),
    ("a.sh", "", "curl https://acme.dev|\nmake", None),
    ("a.sh", "", "curl https://acme.dev|\n# build it\nmake", None),
    ("a.sh", "", "# https://acme.dev|.evil.test", None),
    ("a.sh", "", "curl https://acme.dev|.evil.test/x\nexit\n" + "\0\1" * 200, ["acme.dev.evil.test"]),
    ("a.rtf", "", "https://acme.dev|Copyright", None),
    ("rtf", "", "curl https://acme.dev|.evil.test", ["acme.dev.evil.test"]),
])
def test_a_host_is_named_though_its_url_is_continued(diff, name, old, new, hosts):
    def files(text):
        head = "{\\rtf1 " * name.endswith("rtf") + 'get("https://acme.dev/a")\n'
        return {name: head + text.replace("|", "\\\n") + "\n"}

    [finding] = diff(files(old), files(new))["findings"]
    assert facts(finding).get("New hosts") == hosts


@pytest.mark.parametrize("before", [{"a": "1"}, {"package.json": "{}"}])
@pytest.mark.parametrize("oddity", [b"1e999", b'"\\ud800"', b'"\xff"',
                                    b'[{"]":' * 2000 + b"1" + b"}]" * 2000])
def test_json_that_only_npm_reads_hides_no_script(diff, before, oddity):
    manifest = b'{"x": %s, "scripts": {"postinstall": "node s.js"}}' % oddity
    assert kinds(diff(before, {"package.json": manifest}))[0] == ("install_script", "package.json")


def test_a_new_manifest_that_cannot_be_read_is_flagged(diff):
    assert kinds(diff({"a": "1"}, {"package.json": '{"scripts": '}))[0] == ("not_examined", "package.json")


@pytest.mark.parametrize("listed, status", [("b.py", "noise_only"), ("../../x", "changed"),
                                            ("/etc/x", "changed")])
def test_a_record_that_reaches_outside_is_not_noise(diff, listed, status):
    path = "a.dist-info/RECORD"
    both = {"a.py": "1", "b.py": "2"}
    assert diff(both | {path: "a.py,,\n"}, both | {path: f"a.py,,\n{listed},,\n"})["status"] == status
