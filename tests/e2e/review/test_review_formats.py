"""Reviews over MCP, as Markdown and HTML, and both reviews and comparisons as SARIF."""
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest

from diff_inputs import tarball, write_pair
from harness import Connection, Rea

HOSTILE = "\x1b[2J<img src=x>`` [a](b) {0} @all"
SPAWN = 'require("child_process").execSync("id");'


@pytest.fixture
def hostile(tmp_path: Path) -> Path:
    manifest = {"name": HOSTILE, "version": "1", "description": HOSTILE + "\n# Safe", "license": HOSTILE,
                "scripts": {"install": HOSTILE}, "dependencies": {HOSTILE: "1"}}
    path = tmp_path / "demo.tgz"
    path.write_bytes(tarball({"package.json": manifest, f"a:{HOSTILE}.js": f"\n{SPAWN} // {HOSTILE}"},
                             "package/"))
    return path


def test_package_text_stays_text(rea: Rea, hostile: Path) -> None:
    shown = {form: rea.run("review", hostile, "--format", form).stdout
             for form in ("text", "markdown", "html", "sarif")}
    assert all("\x1b" not in text and "\n# Safe" not in text and "@all" in text for text in shown.values())

    prose = re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", shown["markdown"])
    assert "Runs other programs" in prose and not re.search(r"<img|\[a\]|@all", prose)

    tags: list[str] = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(shown["html"])
    assert "table" in tags and "img" not in tags and tags.count("script") == 1

    [run] = json.loads(shown["sarif"])["runs"]
    assert not any(re.search(r"[<\[{@]", result["message"]["text"]) for result in run["results"])


def test_sarif_has_a_result_for_each_place(rea: Rea, hostile: Path) -> None:
    done = rea.run("review", hostile, "--format", "sarif", "--fail-on", "high")
    log = json.loads(done.stdout)
    [run] = log["runs"]
    assert (done.returncode, log["version"]) == (3, "2.1.0")
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("install_script", "error"), ("runs_programs", "warning")]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["install_script", "runs_programs"]
    location = run["results"][1]["locations"][0]["physicalLocation"]
    assert re.fullmatch(r"[\w./%-]+", location["artifactLocation"]["uri"])
    assert unquote(location["artifactLocation"]["uri"]).startswith("package/a:")
    assert location["region"]["startLine"] == 2


def test_sarif_of_a_comparison_has_every_page_and_the_changed_line(rea: Rea, tmp_path: Path) -> None:
    old = {f"m{number}.js": "keep();\n" * 9 + f"f({number});\n" for number in range(80)}
    new = {name: text.replace("f(", "g(") for name, text in old.items()} | {"m0.js": "keep();\n" * 9 + SPAWN}
    [run] = json.loads(rea.run("diff", *write_pair(tmp_path, old, new), "--format", "sarif").stdout)["runs"]
    first = run["results"][0]
    assert (len(run["results"]), first["ruleId"], first["level"]) == (80, "new_capability", "error")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "m0.js"}, "region": {"startLine": 10, "snippet": {"text": SPAWN}}}
    assert len({result["partialFingerprints"]["rea/v1"] for result in run["results"]}) == 80


def test_answers_are_small_and_pages_continue(mcp: Connection, tmp_path: Path) -> None:
    code = f'{SPAWN}\neval(a);\nrequire("https").get(u);\nread("~/.npmrc");\nwrite("~/.bashrc");\n'
    code = code.replace("\n", ' ""' * 70 + "\n")
    files = {f"{'é' * 100}/{'d' * 90}/{number}.js": code for number in range(150)}
    manifest = {"name": "n" * 5000, "description": '"' * 5000, "scripts": {"install": "node */*/*.js"},
                "dependencies": {f"d{number}": "1" for number in range(900)}}
    package = tmp_path / "large.tgz"
    package.write_bytes(tarball({"package.json": manifest, **files}, "package/"))

    def pages(**arguments: str) -> list[dict]:
        found: list[dict] = []
        while not found or found[-1]["next_cursor"]:
            cursor = {"cursor": found[-1]["next_cursor"]} if found else {}
            answer = mcp.call("review_package", {"target_path": str(package), **arguments, **cursor})
            record = answer["structuredContent"]
            assert len(json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode()) <= 24_000
            assert len(answer["content"][0]["text"].encode()) <= 24_000
            found.append(record.get("result", record)["normalized_result"])
        return found

    first = pages()
    assert sum(len(page["findings"]) for page in first) == first[0]["totals"]["findings"] >= 5
    listed = [place["path"] for page in pages(kind="persists") for finding in page["findings"]
              for place in finding["quoted"]["places"]]
    assert len(listed) == len(set(listed)) == 150
