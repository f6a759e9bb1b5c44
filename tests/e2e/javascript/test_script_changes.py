"""`rea diff` and `rea review` on minified scripts and Electron applications."""
import json
import random
import re
import subprocess
from pathlib import Path

import pytest

from diff_inputs import asar, tarball
from ecosystems import compare
from harness import Rea

# Makes a line long enough to count as minified.
PADDING = f"'{'-' * 320}';"

MAIN = """const {app, BrowserWindow, ipcMain: ipc} = require('electron'), {join: j} = require('path');
function readNote(event, name) { return load(name); }
app.whenReady().then(() => new BrowserWindow({webPreferences: {preload: j(__dirname, 'preload.js'), %s}}));
ipc.handle('note:' + 'read', readNote);
// ipc.handle('commented', readNote);
%s"""
PRELOAD = """const e = require('electron');
e.contextBridge.exposeInMainWorld('notes', {read: name => e.ipcRenderer.invoke('note:read', name), %s});"""


def facts(finding: dict) -> dict[str, list[str]]:
    return {fact["label"]: fact["values"] for fact in finding["quoted"].get("facts", [])}


def changes(rea: Rea, folder: Path, old: dict, new: dict) -> list[dict]:
    return compare(rea, folder, tarball(old), tarball(new))["findings"]


def bundle(names: str, limit: str) -> str:
    a, b = names
    functions = "".join(f"function task{n}({a},{b}){{if({a}>{limit if n == 25 else n})return {b};g({a})}}"
                        for n in range(50))
    return f"(()=>{{{functions}}})()"


def test_an_edit_among_renamed_variables_is_shown_in_its_function(rea: Rea, tmp_path: Path) -> None:
    [finding] = changes(rea, tmp_path, {"a.js": bundle("ab", "25")}, {"a.js": bundle("bc", "=26")})
    [hunk] = finding["quoted"]["hunks"]
    assert hunk["heading"].startswith("task25 at 0x")
    assert [line for line in hunk["lines"] if line[0] != " "] == ["-    if (b > 25)", "+    if (b >= 26)"]


def test_names_that_an_edit_made_a_minifier_deal_anew_are_only_counted(rea: Rea, tmp_path: Path) -> None:
    old, new = (PADDING + "var %s=1,%s=2;f(%d)" % parts for parts in (("a", "b", 1), ("c", "onload", 2)))
    [finding] = changes(rea, tmp_path, {"a.js": old}, {"a.js": new})
    assert facts(finding) == {"Renamed where code can tell": ["b → onload (top level)", "1 minified name"]}


def test_renames_and_comments_are_called_that_and_are_never_folded(rea: Rea, tmp_path: Path) -> None:
    old = {"a.js": bundle("ab", "1"), "b.js": "f(1) // old\n", "c.js": PADDING + "f(a=>eval('a'))"}
    new = {"a.js": bundle("ba", "1"), "b.js": "f(\n  1) // new\n", "c.js": PADDING + "f(b=>eval('a'))"}
    found = {finding["path"]: finding for finding in changes(rea, tmp_path, old, new)}
    assert found["a.js"]["reason"] == "Only local names and layout changed."
    assert found["b.js"]["reason"] == "Only comments and layout changed."
    assert facts(found["c.js"]) == {"Renamed where code can tell": ["a → b (in reach of eval or with)"]}


OTHER_MEANINGS = [
    ("js", "function f(){return%s(g())}", " ", "\n"), ("js", "function f(){return%sg()}", " ", "\r"),
    ("js", "function f(){return%s`a`}", " ", "/*\n*/"), ("js", "function*f(){yield%s[g()]}", " ", "\n"),
    ("js", "a%s++\nb", "", "/*\n*/"), ("js", "x=a<%s!--b\n", " ", ""), ("js", "let%s\nx=1", ";", ""),
    ("js", "class A{get%s\nx(){}}", ";", ""), ("js", "class A{static%s\nx=1}", ";", ""),
    ("py", "a%s(b)\n", " ", "\r"), ("py", "def f():\n  return%s  a\n", "", "\r"),
    ("sh", "rm -r /tmp/a%s\\\n/b\n", " ", ""), ("sh", '[ "$a" =%s"b" ] && x\n', " ", ""),
    ("sh", "[[ a =~%sb ]]\n", " ", ""), ("sh", "x \\ %sy\n", "", " "), ("sh", "{%sa; }\n", " ", ""),
    ("sh", "a%s\\\nb\n", " ", "\n")]


@pytest.mark.parametrize("ending, script, old, new", OTHER_MEANINGS)
def test_layout_that_changes_the_meaning_is_a_change(rea: Rea, tmp_path: Path, ending: str, script: str,
                                                     old: str, new: str) -> None:
    starts = {f"plain.{ending}": ""} | ({"minified.js": PADDING} if ending == "js" else {})
    found = changes(rea, tmp_path, *({name: start + script % part for name, start in starts.items()}
                                     for part in (old, new)))
    assert found and not any(finding["reason"].startswith("Only") for finding in found)


def test_the_layout_of_a_shell_script_is_called_that(rea: Rea, tmp_path: Path) -> None:
    old, new = "if a; then b  c|d; fi\ne \\\n f\n", "if a ; then # why\n  b c |\n d; fi\n\ne  \\\nf # so\n"
    [finding] = changes(rea, tmp_path, {"a.sh": old}, {"a.sh": new})
    assert finding["reason"] == "Only comments and layout changed."


def test_an_odd_start_of_a_line_hides_no_call(rea: Rea, tmp_path: Path) -> None:
    files = {"a.py": "import os\nx = 1 # one\ros.system(x)\n", "b.sh": "echo hi\n\\wget https://a.io/x\n"}
    (tmp_path / "a.tgz").write_bytes(tarball(files))
    said = rea.run("review", tmp_path / "a.tgz", "--all", "--format", "text").stdout
    assert re.search(r"a\.py:\d .*os\.system\(x\)", said) and re.search(r"b\.sh:2 .*wget", said)


def random_program(dice: random.Random, depth: int = 0) -> str:
    """Statements that print what their variables hold. Each name is marked with @."""
    def name() -> str:
        return "@" + dice.choice("abcd")

    def inner() -> str:
        return random_program(dice, depth + 1) if depth < 2 else f"out({name()});"
    number = dice.randrange(100)
    forms = [lambda: f"var {name()}={number};", lambda: f"{{let {name()}={number};{inner()}}}",
             lambda: f"out({name()});", lambda: f"out({{{name()}}});", lambda: f"{name()}={number};",
             lambda: f"(function({name()},{name()}={name()}){{{inner()}}})({number});",
             lambda: f"{{function {name()}(){{}}}}", lambda: f"function {name()}(){{}}",
             lambda: f"try{{throw {number}}}catch({name()}){{{inner()}}}",
             lambda: f"for(let {name()} of[{name()}]){{{inner()}}}", lambda: f"var{{{name()}}}={{a:1,b:2}};"]
    if dice.random() < 0.1:
        forms += [lambda: "out(eval('a'));", lambda: f"with({{a:{number}}}){{{inner()}}}"]
    return "".join(dice.choice(forms)() for _ in range(dice.randint(1, 3)))


RUNNER = """const vm = require('vm');
console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(code => {
  const seen = [];
  const out = x => seen.push(JSON.stringify(x, (key, y) => typeof y == 'function' ? y.name : y));
  try { vm.runInNewContext(code, {out}); } catch (error) { seen.push(error.name); }
  return seen;
})));"""


def test_what_is_called_a_harmless_rename_runs_the_same(rea: Rea, tmp_path: Path) -> None:
    dice = random.Random(5)
    old, new = {}, {}
    for number in range(300):
        marked = f"{PADDING}(function(@a,@b,@c,@d){{{random_program(dice)}}})(1,2,3,4)"
        swap = dict(zip("abcd", dice.sample("abcde", 4)))
        # Most uses follow the swap, and now and then one does not.
        renamed = re.sub("@(.)", lambda use: swap[use[1]] if dice.random() < 0.95 else use[1], marked)
        old[f"{number}.js"], new[f"{number}.js"] = marked.replace("@", ""), renamed
    harmless = [finding["path"] for finding in changes(rea, tmp_path, old, new)
                if finding["reason"].startswith("Only local names")]
    programs = json.dumps([side[path] for path in harmless for side in (old, new)])
    runs = json.loads(subprocess.run(["node", "-e", RUNNER], input=programs, text=True, check=True,
                                     capture_output=True).stdout)
    assert len(harmless) > 20
    # A program that declares a name twice is no program.
    assert [(old[path], new[path]) for path, before, after in zip(harmless, runs[::2], runs[1::2])
            if before != after and ["SyntaxError"] not in (before, after)] == []


def electron_application(preferences: str = "", main: str = "", exposed: str = "") -> dict:
    return {"package.json": {"name": "notes", "version": "1.0.0", "main": "main.js"},
            "main.js": MAIN % (preferences, main), "preload.js": PRELOAD % exposed}


def test_a_review_of_an_electron_application(rea: Rea, tmp_path: Path) -> None:
    files = electron_application("contextIsolation: !1, sandbox: true", "require('./build/keys.node');")
    (tmp_path / "app.asar").write_bytes(asar(files))
    result = rea.ok("review", tmp_path / "app.asar", "--all")["evidence"]["normalized_result"]
    places = {finding["kind"]: {(place["path"], place["text"]) for place in finding["quoted"]["places"]}
              for finding in result["findings"]}
    assert result["findings"][0]["level"] == "high"
    assert places["web_preferences"] == {("main.js", "webPreferences: contextIsolation: false")}
    assert places["native_addon"] == {("main.js", "Add-on: ./build/keys.node")}
    assert places["electron"] == {
        ("main.js", "Script: main process"), ("main.js", "Script: preloads */preload.js"),
        ("main.js", f"IPC: ipcMain.handle note:read → readNote at {MAIN.index('function read'):#x}"),
        ("preload.js", "Script: preload script"), ("preload.js", "Exposed: notes.read"),
        ("preload.js", "IPC: ipcRenderer.invoke note:read")}


def test_a_diff_of_an_electron_application_gives_only_what_is_new(rea: Rea, tmp_path: Path) -> None:
    old = electron_application("webviewTag: true")
    new = electron_application("webviewTag: true, nodeIntegration: debug", "ipc.on('quit', app.quit);",
                               "raw: {ipc: e.ipcRenderer}")
    found = {(finding["kind"], finding["path"]): facts(finding)
             for finding in changes(rea, tmp_path, old, new)
             if finding["kind"] in ("web_preferences", "electron")}
    assert found == {("web_preferences", "main.js"): {"webPreferences": ["nodeIntegration: computed"]},
                     ("electron", "main.js"): {"IPC": ["ipcMain.on quit → app.quit"]},
                     ("electron", "preload.js"): {"Exposed": ["notes.raw.ipc = electron.ipcRenderer"]}}
