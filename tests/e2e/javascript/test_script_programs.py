"""The function tools on scripts, bundles, npm packages and Electron applications."""
import subprocess
from pathlib import Path

import pytest

from diff_inputs import asar, tarball, write_folder, zipped
from harness import Rea
from java_inputs import compile_java
from packages import write

SHOP = {
    "package.json": {"name": "shop", "version": "1.0.0", "main": "main.js"},
    "main.js": """const {Till} = require('./lib/till');
const net = require('./lib/net.js');
function checkout(basket) { new Till().open(basket.drawer); return net.upload(basket); }
module.exports = {checkout};
""",
    "lib/till.js": """const {spawn: run} = require('node:child_process');
const JAMMED = 'drawer is ' + 'jammed';
class Till {
  open(drawerNumber) {
    // 'only in a comment'
    if (drawerNumber > 3) throw new Error(JAMMED);
    return this.kick(drawerNumber);
  }
  kick(drawerNumber) { return run('kick', [drawerNumber]); }
}
exports.Till = Till;
""",
    "lib/net.js": """exports.upload = function upload(basket) {
  const wholeOrder = JSON.stringify(basket);
  return fetch(`https://shop.example/orders/${basket.id}`, {body: wholeOrder, size: wholeOrder.length});
};
"""}


def result(rea: Rea, *arguments) -> dict:
    return rea.ok(*arguments)["normalized_result"]


def names(dossier: dict, part: str) -> list[str]:
    return [item["name"] for item in dossier[part]["items"]]


def uses(rea: Rea, target: Path, text: str, *more) -> list[tuple[str, str]]:
    return [(each["containing_procedure"]["procedure"]["name"], each["line"])
            for each in result(rea, "trace", target, text, *more)["references"]]


def code(rea: Rea, target: Path, procedure: str, *more) -> str:
    finished = rea.run("decompile", target, procedure, "--format", "text", *more)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def esbuild(folder: Path, *options: str) -> Path:
    write_folder(folder / "src", SHOP)
    subprocess.run(["esbuild", "src/main.js", "--bundle", "--platform=node", "--log-level=error",
                    "--outfile=out/shop.js", *options], cwd=folder, check=True)
    return folder / "out/shop.js"


@pytest.mark.parametrize("name, top", [("shop.tgz", "package/"), ("app.asar", ""), ("folder", "")])
def test_a_package_is_one_program(rea: Rea, tmp_path: Path, name: str, top: str) -> None:
    packed = tarball(SHOP, top) if top else asar(SHOP)
    target = write_folder(tmp_path / name, SHOP) if name == "folder" else write(tmp_path / name, packed)
    assert (f"{top}lib/till.js:Till.open", "throw new Error(JAMMED);") in uses(rea, target, "is jammed")
    assert uses(rea, target, "only in a comment") == []
    assert names(result(rea, "function", target, "upload"), "callers") == [f"{top}main.js:checkout"]
    assert names(result(rea, "function", target, "Till.open"), "callees") == [
        "Error", f"{top}lib/till.js:Till.kick"]
    assert names(result(rea, "function", target, "child_process.spawn"), "callers") == [
        f"{top}lib/till.js:Till.kick"]


def test_two_calls_lead_from_a_string_to_readable_code(rea: Rea, tmp_path: Path) -> None:
    bundle = esbuild(tmp_path, "--minify")
    [reference] = result(rea, "trace", bundle, "shop.example")["references"]
    assert int(reference["source_address"], 16) == bundle.read_text().index("`https")
    lines = code(rea, bundle, reference["source_address"]).splitlines()
    assert any(line.strip().startswith("let ") and "JSON.stringify(" in line for line in lines)
    assert f"  {reference['line']}  // <== here" in lines and "shop.example" in reference["line"]


def test_the_modules_of_an_esbuild_bundle_have_their_paths(rea: Rea, tmp_path: Path) -> None:
    [(user, _)] = uses(rea, esbuild(tmp_path), "shop.example")
    assert user == "src/lib/net.js:upload"


@pytest.mark.parametrize("way", ["inline", "folder", "member"])
def test_a_source_map_gives_names_and_sources(rea: Rea, tmp_path: Path, way: str) -> None:
    bundle = esbuild(tmp_path, "--minify", "--sourcemap=inline" if way == "inline" else "--sourcemap")
    target = bundle if way == "inline" else bundle.parent
    more = ["--document", "shop.js"] if way == "member" else []
    assert "let wholeOrder = JSON.stringify(basket);" in code(rea, target, "net.js:upload", *more)
    assert SHOP["lib/net.js"] in code(rea, target, "source:src/lib/net.js", *more) + "\n"


def test_the_modules_of_webpack_are_linked_by_id_across_chunks(rea: Rea, tmp_path: Path) -> None:
    chunk = "(self.webpackChunkshop=self.webpackChunkshop||[]).push([[%d],{%s}]);"
    folder = write_folder(tmp_path / "site", {
        "1.js": chunk % (1, "41:(e,t,n)=>{var r=n(52),o=n(63);t.a=function first(){(0,r.Z)(o())}}"),
        "2.js": chunk % (2, "52:(e,t,n)=>{n.d(t,{Z:()=>r});function r(){}say('second')},"
                            "63:e=>{e.exports=function third(){}}")})
    assert [user for user, _ in uses(rea, folder, "second")] == ["module_52"]
    assert names(result(rea, "function", folder, "module_52"), "callers") == ["module_41"]
    assert names(result(rea, "function", folder, "first"), "callees") == ["module_52:r", "module_63:third"]


def test_calls_cross_the_modules_of_a_minified_esbuild_bundle(rea: Rea, tmp_path: Path) -> None:
    write_folder(tmp_path, {"a.js": "exports.go = () => say('a')", "b.js": "exports.go = () => say('b')",
                            "main.js": "const b = require('./b'); require('./a'); keep(() => b.go('main'))"})
    subprocess.run(["esbuild", "main.js", "--bundle", "--minify", "--log-level=error", "--outfile=all.js"],
                   cwd=tmp_path, check=True)
    text = (tmp_path / "all.js").read_text()
    dossier = result(rea, "function", tmp_path / "all.js", hex(text.index('"main"')))
    [callee] = names(dossier, "callees")
    assert 'say("b")' in code(rea, tmp_path / "all.js", callee)


def test_a_minified_function_has_the_name_that_it_is_exported_by(rea: Rea, tmp_path: Path) -> None:
    script = write(tmp_path / "a.js", b"var m={};d(m,{setVersion:()=>Ih,Cache:()=>c});"
                                      b"function Ih(){say('done')}var c=class{load(){m.setVersion()}}")
    assert [user for user, _ in uses(rea, script, "done")] == ["setVersion"]
    for name in ("setVersion", "Ih"):
        assert names(result(rea, "function", script, name), "callers") == ["a.js", "Cache.load"]


def test_a_tagged_template_may_hold_any_escape(rea: Rea, tmp_path: Path) -> None:
    script = write(tmp_path / "a.js", rb"a = String.raw`C:\users\` \${b} ${inner()}`; function inner() {}")
    answer = rea.ok("function", script, "inner")
    assert names(answer["normalized_result"], "callers") == ["a.js"]
    assert not any("syntax error" in sentence for sentence in answer["limitations"])


@pytest.mark.parametrize("run", ["/**/", "("])
def test_a_node_with_very_many_children_harms_nothing(rea: Rea, tmp_path: Path, run: str) -> None:
    script = write(tmp_path / "a.js", f"say('first');{run * 70000};say('last')".encode())
    assert rea.ok("search", script, "st")["normalized_result"]["total"] == 2


def test_a_document_narrows_the_program_to_an_archive_or_a_folder(rea: Rea, tmp_path: Path) -> None:
    files = {"opt/shop/resources/app.asar": asar(SHOP), "usr/share/doc/menu.js": "say('drawer is open')"}
    target = write(tmp_path / "shop.tar.gz", tarball(files))
    assert uses(rea, target, "drawer is open") != []
    assert uses(rea, target, "drawer is open", "--document", "opt/shop/resources/app.asar") == []
    assert uses(rea, target, "is jammed", "--document", "opt/shop/resources/app.asar") != []
    assert uses(rea, target, "is jammed", "--document", "usr/share") == []
    assert uses(rea, target, "drawer is open", "--document", "usr/share/") != []
    assert "cannot be read" in rea.error("trace", target, "x", "--document", "usr/lib")["message"]


def test_an_npm_package_is_its_scripts_whatever_it_ships(rea: Rea, tmp_path: Path) -> None:
    tool = zipped(compile_java({"Tool.java": f'class Tool {{ String help = "{"usage " * 2000}"; }}'}))
    target = write(tmp_path / "shop.tgz", tarball(SHOP | {"vendor/tool.jar": tool}, "package/"))
    answer = rea.ok("trace", target, "is jammed")
    assert answer["normalized_result"]["references"] != []
    assert any("shop.tgz/java" in sentence for sentence in answer["limitations"])


def test_a_command_is_known_by_its_first_line(rea: Rea, tmp_path: Path) -> None:
    script = write(tmp_path / "shop", b"#!/usr/bin/env node\nfunction greet() { say('hello') }")
    assert uses(rea, script, "hello") == [("greet", "say('hello');")]


def test_a_damaged_script_gets_a_partial_answer_that_says_so(rea: Rea, tmp_path: Path) -> None:
    script = write(tmp_path / "cut.js", b"function whole() { say('kept') }\nfunction cut( { ] 'lost")
    answer = rea.ok("trace", script, "kept")
    [reference] = answer["normalized_result"]["references"]
    assert reference["containing_procedure"]["procedure"]["name"] == "whole"
    assert any("syntax error at line 2" in sentence for sentence in answer["limitations"])


def test_a_class_under_the_name_of_a_script_is_compared_as_a_class(rea: Rea, tmp_path: Path) -> None:
    paths = []
    for number in (1, 2):
        classes = compile_java({"A.java": f"class A {{ int get() {{ return {number}; }} }}"})
        paths.append(write(tmp_path / f"{number}.zip", zipped({"a.js": classes["A.class"], "b.txt": "b"})))
    assert "A.get" in rea.run("diff", *paths).stdout
