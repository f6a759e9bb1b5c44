"""`rea diff` folds only what it can show to be inert, and fails closed on what it cannot read."""
import gzip
import io
import json
import lzma
import tarfile
from pathlib import Path

import pytest

from diff_inputs import File, deb, tarball, zipped
from ecosystems import PLAIN, RUNS, compare, debian, npm, ranks, wheel
from harness import Rea


def source_map(text):
    return json.dumps({"version": 3, "sourcesContent": [text], "mappings": "AAAA"})


@pytest.mark.parametrize("name, text, is_noise", [
    ("a.js", "exports.VERSION = '{}';", True),
    ("a.js", "/*! Demo v{} | MIT */run();", True),
    ("a.js", "agent('demo/{}');", True),
    ("a.js", "run();" * 30 + "var a=\"{}\";", True),
    ("a.py", "__version__ = '{}'", True),
    ("a.h", "#define DEMO_VERSION \"{}\"", True),
    ("a.toml", "[package]\nversion = \"{}\"", True),
    ("VERSION", "{}\n", True),
    ("README.md", "Install {} today.", True),
    ("a.js", "install('other@{}');", False),
    ("a.js", "install('@other/demo@{}');", False),
    ("a.js", "const OTHER_VERSION = '{}';", False),
    ("a.js", "use({{name: 'other', version: '{}'}});", False),
    ("a.js", "if (version === '{}') run();", False),
    ("a.js", "get('https://a.test/demo-{}.tgz');", False),
    ("a.sh", "install other --version {}", False),
    ("a.txt", "other=={}", False),
    ("a.toml", "[dependencies.other]\nversion = \"{}\"", False),
    ("a.json", '{{"other": {{"version": "{}"}}}}', False),
    ("pom.xml", "<dependency><version>{}</version></dependency>", False),
])
def test_a_version_is_noise_only_where_it_is_the_packages_own(rea, tmp_path, name, text, is_noise):
    old, new = (npm(version, {name: text.format(version)}) for version in ("1.2.3", "1.2.4"))
    assert compare(rea, tmp_path, old, new)["status"] == ("noise_only" if is_noise else "changed")


PLIST = "<!--\n{}\n//--><plist><true/></plist>\n"


@pytest.mark.parametrize("name, old, new, status", [
    ("a.json", '{"a": {"b": 1, "c": 2}}', '{"a":{"b":1,"c":2}}', "noise_only"),
    ("a.json", '{"a": {"b": 1, "c": 2}}', '{"a": {"b": 1}, "a": {"c": 2}}', "changed"),
    ("a.json", '{"a": [1, 2]}', '{"a": [1], "a": [2]}', "changed"),
    ("a.json", '{"a": [1], "a": [2, 3]}', '{"a": [1, 2], "a": [3]}', "changed"),
    ("a.plist", PLIST.format("one"), PLIST.format("two"), "noise_only"),
    ("a.js", PLIST.format("one()"), PLIST.format("two()"), "changed"),
    ("loaded.plist", PLIST.format("one()"), PLIST.format("two()"), "changed")])
def test_equal_values_are_noise_only_if_they_mean_the_same(rea, tmp_path, name, old, new, status):
    old, new = (npm("1.0.0", {"index.js": "require('./loaded.plist')", name: text}) for text in (old, new))
    assert compare(rea, tmp_path, old, new)["status"] == status


@pytest.mark.parametrize("field", ["dependencies", "devDependencies", "overrides", "engines"])
def test_a_pin_that_moves_in_step_is_a_change(rea, tmp_path, field):
    old, new = (npm(version, **{field: {"other": version}}) for version in ("1.2.3", "1.2.4"))
    assert compare(rea, tmp_path, old, new)["status"] == "changed"


@pytest.mark.parametrize("code, text, kind", [
    (PLAIN, "b", None),
    (PLAIN, RUNS, "data"),
    ("show(fs.readFileSync(__filename + '.map'))", "b", "data"),
    ("eval(JSON.parse(fs.readFileSync(__filename + '.map')).sourcesContent[0])", RUNS, "new_capability"),
])
def test_a_source_map_is_noise_while_nothing_uses_it(rea, tmp_path, code, text, kind):
    old, new = (npm("1.0.0", {"index.js": code, "index.js.map": source_map(t)}) for t in ("a", text))
    assert ranks(compare(rea, tmp_path, old, new)).get("index.js.map") == kind


@pytest.mark.parametrize("stamp, status", [("dh_makeshlibs/13.11.4", "noise_only"),
                                           ("dh_makeshlibs/13.11.4\nrm -r /", "changed"),
                                           ("dh_other/13.9.1", "changed")])
def test_another_version_of_debhelper_is_noise(rea, tmp_path, stamp, status):
    old, new = (deb({"triggers": f"# Triggers added by {each}\nactivate-noawait ldconfig\n"}, {})
                for each in ("dh_makeshlibs/13.9.1", stamp))
    assert compare(rea, tmp_path, old, new)["status"] == status


def test_a_map_comment_inside_a_string_is_no_comment(rea, tmp_path):
    code = "run(`\n//# sourceMappingURL=data:application/json;base64,{}\n`)\n"
    old, new = (npm("1.0.0", {"index.js": code.format(data)}) for data in ("YQ==", "Yg=="))
    assert compare(rea, tmp_path, old, new)["status"] == "changed"


@pytest.mark.parametrize("old, new",
                         [("allow/10.0.0.1", "allow/0.0.0.0"), ("keys/00aabb11.pub", "keys/22ccdd33.pub"),
                          ("hosts/10.0.0.1/a.js", "hosts/0.0.0.0/a.js")])
def test_a_name_may_be_the_data(rea, tmp_path, old, new):
    result = compare(rea, tmp_path, tarball({old: "", "a": "1"}), tarball({new: "", "a": "1"}))
    assert ranks(result)[new] == "moved"


@pytest.mark.parametrize("old, new, kinds",
                         [("doc/", "etc/", ["autostart", "moved"]), ("one/", "two/", ["moved"]),
                          ("demo-1.0/", "demo-1.1/", [])])
def test_a_top_folder_is_set_aside_only_if_it_names_a_release(rea, tmp_path, old, new, kinds):
    result = compare(rea, tmp_path, *(tarball({"cron.d/job": "a\n"}, top) for top in (old, new)))
    assert [finding["kind"] for finding in result["findings"]] == kinds


def test_any_number_of_renamed_chunks_fold(rea, tmp_path):
    def release(salt):
        names = [f"part{n}.{salt}{n:07x}.js" for n in range(5000)]
        return tarball({name: str(n) for n, name in enumerate(names)} | {"index.html": "\n".join(names)})
    assert compare(rea, tmp_path, release(1), release(2))["status"] == "noise_only"


def test_other_line_endings_do_not_bury_an_edit(rea, tmp_path):
    text = "".join(f"fetch('/item/{n}');\n" for n in range(100))
    files = {"a.js": text, "b.js": text + "done(1);\n", "c.sh": "echo a\n", "d.sh": "echo \\\nrm a\n"}
    saved = {name: text.replace("done(1)", "done(2)").replace("\n", "\r\n") for name, text in files.items()}
    result = compare(rea, tmp_path, npm("1.0.0", files), npm("1.0.0", saved))
    assert [(f["kind"], f["path"], f["summary"]) for f in result["findings"]] == [
        ("code", "package/b.js", "+1 −1 lines, ignoring line endings"),
        ("code", "package/d.sh", "+1 −1 lines, ignoring line endings"), ("line_endings", "package/c.sh", "")]
    assert [group["kind"] for group in result["folded"]] == ["line_endings"]


@pytest.mark.parametrize("name, hidden", [
    ("a.js", "\U000e0150"), ("a.js", "\ufe01"), ("a.js", "\u200b"), ("a.js", "\u3164"), ("a.js", "\u2066"),
    ("a.json", "\U000e0041"), ("README.md", "\u200b\u200c\u200c\u200b"),
    ("README.md", "😀\ufe0f\ufe0f\ufe00\ufe01\ufe00"),
    ("README.md", "\U0001f3f4\U000e0072\U000e0075\U000e006e\U000e007f")])
def test_invisible_characters_are_found_and_escaped(rea, tmp_path, name, hidden):
    had = '["\u202e", "filler, filler",\n'
    result = compare(rea, tmp_path, tarball({name: had + '"ab"]'}), tarball({name: had + f'"a{hidden}b"]'}))
    assert result["findings"][0]["kind"] == "hidden_text"
    assert hidden[-1] not in json.dumps(result, ensure_ascii=False)


@pytest.mark.parametrize("text", ["❤\ufe0f", "👨\u200d👩\u200d👧", "1\ufe0f\u20e3", "🏳\ufe0f\u200d🌈", "👍🏽",
                                  "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"])
def test_emoji_stay_as_they_are(rea, tmp_path, text):
    [finding] = compare(rea, tmp_path, tarball({"a.js": "say()"}),
                        tarball({"a.js": f"say('{text}')"}))["findings"]
    assert finding["kind"] == "code" and text in json.dumps(finding, ensure_ascii=False)


def test_a_manifest_too_large_to_read_stops_the_gate(rea, tmp_path):
    class Padded(io.RawIOBase):
        def read(self, count):
            return b" " * count
    member = tarfile.TarInfo("package.json")
    member.size = 513 << 20
    with gzip.open(tmp_path / "new.tgz", "wb", compresslevel=1) as out, tarfile.open(fileobj=out,
                                                                                     mode="w") as tar:
        tar.addfile(member, Padded())
    (tmp_path / "old.tgz").write_bytes(tarball({"package.json": "{}"}))
    done = rea.run("diff", tmp_path / "old.tgz", tmp_path / "new.tgz", "--fail-on", "high")
    assert (done.returncode, done.json["evidence"]["normalized_result"]["status"]) == (3, "unknown")


@pytest.mark.parametrize("path, level", [("lib/a.zip", "high"), ("test/a.zip", "medium")])
def test_what_was_not_read_counts_at_the_level_that_it_could_have(rea, tmp_path, path, level):
    whole = zipped({"a.js": "1"})
    result = compare(rea, tmp_path, tarball({path: whole, "b": "1"}), tarball({path: whole[:-30], "b": "1"}))
    assert (result["status"], result["findings"][0]["level"]) == ("unknown", level)


def test_a_bad_member_that_did_not_change_is_low(rea, tmp_path):
    damaged = {"a.zip": zipped({"a.js": "1"})[:-30]}
    result = compare(rea, tmp_path, tarball(damaged | {"b.js": "1"}), tarball(damaged | {"b.js": "2"}))
    assert (result["status"], ranks(result)) == ("changed", {"b.js": "code", "a.zip": "unopened"})


@pytest.mark.parametrize("name, text, kind", [
    ("a.py", 'def a():\n    """Start.\n\n    See https://docs.a.test/\n    """\n', "code"),
    ("a.py", 'run(\n    """\n    https://docs.a.test/\n    """\n)\n', "new_host"),
    ("a.h", "/*\n   See https://docs.a.test/\n*/\n", "code")])
def test_a_link_in_a_comment_is_no_new_host(rea, tmp_path, name, text, kind):
    assert ranks(compare(rea, tmp_path, tarball({name: "\n"}), tarball({name: text})))[name] == kind


def gzip_named(name: str, data: bytes = b"text\n") -> bytes:
    plain = gzip.compress(data, mtime=0)
    return plain[:3] + b"\x08" + plain[4:10] + name.encode() + b"\0" + plain[10:]


@pytest.mark.parametrize("new, status", [(gzip_named("a"), "noise_only"), (gzip_named(".profile"), "changed"),
                                         (lzma.compress(b"text\n"), "changed")],
                         ids=["own name", "other", "codec"])
def test_how_equal_bytes_are_wrapped(rea: Rea, tmp_path: Path, new: bytes, status: str) -> None:
    old = gzip.compress(b"text\n")
    assert compare(rea, tmp_path, zipped({"a.gz": old}), zipped({"a.gz": new}))["status"] == status


@pytest.mark.parametrize("name, status", [("demo-2.tar", "unchanged"), (".profile", "changed")])
def test_the_name_that_a_tarball_unpacks_to(rea: Rea, tmp_path: Path, name: str, status: str) -> None:
    plain = gzip.decompress(tarball({"a": "1"}))
    assert compare(rea, tmp_path, gzip_named("demo-1.tar", plain),
                   gzip_named(name, plain))["status"] == status


@pytest.mark.parametrize("old, new, kinds",
                         [([], ["b/"], ["added"]), (["b/"], [], ["removed"]), ([], ["a/"], []),
                          (["a/10.0.0.1/"], ["a/0.0.0.0/"], ["moved"])])
def test_only_an_empty_folder_speaks_for_itself(rea: Rea, tmp_path: Path, old: list[str], new: list[str],
                                                kinds: list[str]) -> None:
    before, after = (zipped({"a/file": "1", "c": "2"} | dict.fromkeys(folders, "")) for folders in (old, new))
    assert [finding["kind"] for finding in compare(rea, tmp_path, before, after)["findings"]] == kinds


@pytest.mark.parametrize("user, text", [("index.js", "require('./{}')"), ("index.html", "<script src={}>")])
@pytest.mark.parametrize("named, status", [("a.1234abcd.js", "changed"), ("a.9876fedc.js", "noise_only")])
def test_a_renamed_chunk_must_still_be_found(rea: Rea, tmp_path: Path, user: str, text: str, named: str,
                                             status: str) -> None:
    old = tarball({user: text.format("a.1234abcd.js"), "a.1234abcd.js": PLAIN})
    assert compare(rea, tmp_path, old,
                   tarball({user: text.format(named), "a.9876fedc.js": PLAIN}))["status"] == status


@pytest.mark.parametrize("listed, status",
                         [("demo/__init__.py", "noise_only"), ("other/__init__.py", "changed")])
def test_a_record_that_claims_the_file_of_another(rea: Rea, tmp_path: Path, listed: str, status: str) -> None:
    old, new = (wheel("1.0", {"INFO/RECORD": text})
                for text in ("demo-1.0.dist-info/RECORD,,\n", f"{listed},,\n"))
    assert compare(rea, tmp_path, old, new)["status"] == status


def test_the_modes_of_a_package_that_was_packed_on_windows(rea: Rea, tmp_path: Path) -> None:
    def kinds(old: bytes, new: bytes) -> set[str]:
        return {finding["kind"] for finding in compare(rea, tmp_path, old, new)["findings"]}
    index = {"index.js": File(PLAIN, 0o666)}
    manifest = {"package.json": File({"name": "demo", "version": "1.0.1"}, 0o666)}
    assert kinds(npm("1.0.0"), npm("1.0.1", index | manifest)) == {"mode"}
    assert kinds(npm("1.0.0"), npm("1.0.1", index)) == {"world_writable"}
    assert kinds(debian("1.0"), debian("1.1", {"usr/share/demo/a": File("a\n", 0o666)})) == {"world_writable"}
