"""Whether the default `rea diff` shows the fix of real security updates, which these jobs download."""

import re
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

import corpus
from harness import job

FIRST_SCREEN_BYTES = 2048
WIDTH = 100
HEADING = re.compile(r"(CRITICAL|HIGH|MEDIUM|LOW)  ")
CHANGELOG = re.compile(r"(?i)/(changelog|changes|news|history|release)[^/ ]*( |$)")
# Lists of files, strings or calls mention code without pointing at it.
LIST = re.compile(r"  [A-Z][\w ]*:( |$)| +[+−] (calls|strings):")


def fetch_deb(update, version, folder, apt_state):
    """From the mirror that this system uses, with lists of its own, since the suite may be another."""
    suite = update["source"]
    state = apt_state / suite
    apt = ["apt-get", "-qq", f"-oDir::Etc::sourcelist={state}/sources.list",
           "-oDir::Etc::sourceparts=/dev/null", f"-oDir::State::lists={state}/lists", f"-oDir::Cache={state}",
           "-oDir::Cache::pkgcache=packages.bin"]
    if not state.exists():
        (state / "lists/partial").mkdir(parents=True)
        mirror = subprocess.run(["apt-get", "indextargets", "--format", "$(SITE)", "Label: Debian"],
                                capture_output=True, text=True, check=True).stdout.split()[0]
        (state / "sources.list").write_text(f"deb {mirror} {suite} main\n"
                                            f"deb {mirror}-security {suite}-security main\n")
        subprocess.run([*apt, "update"], capture_output=True, check=True)
    subprocess.run([*apt, "download", f"{update['package']}:amd64={version}"], cwd=folder,
                   capture_output=True, check=True)
    return next(folder.glob("*.deb"))


def fetch(update, version, folder, apt_state):
    if update["source"] == "npm":
        return corpus.npm_pack(f"{update['package']}@{version}", folder)
    if update["source"] != "conda":
        return fetch_deb(update, version, folder, apt_state)
    subprocess.run(["micromamba", "create", "--quiet", "--yes", "--no-deps", "--download-only",
                    "--root-prefix", folder, "--prefix", folder / "unused", "--channel", "conda-forge",
                    f"{update['package']}={version}"], capture_output=True, check=True)
    return next(folder.rglob("*.conda"))


def cached_pair(bench, update):
    """Both packages, or None if one is no longer served: Debian drops a revision once it is superseded."""
    folder = bench.corpus_folder / "security-updates" / update["half"] / update["package"]
    folder.mkdir(parents=True, exist_ok=True)
    for side, version in zip(("old", "new"), update["versions"]):
        if any(folder.glob(side + ".*")):
            continue
        with tempfile.TemporaryDirectory(dir=bench.scratch) as downloads:
            try:
                package = fetch(update, version, Path(downloads), bench.scratch / "apt")
            except (subprocess.CalledProcessError, FileNotFoundError):
                return None
            shutil.move(package, folder / (side + package.suffix))
    return [next(folder.glob(side + ".*")) for side in ("old", "new")]


def lines_about_code(answer):
    """Each line as (the offset of its end, the headings above it, its text), unfolded."""
    lines = []
    offset, is_folded = 0, False
    for line in answer.splitlines():
        offset += len(line.encode()) + 1
        if is_folded and re.match(r" {6,}[^-+ ]", line):
            lines[-1][1] += line.lstrip()
        else:
            lines.append([offset, line])
        is_folded = len(line) >= WIDTH - 1
    finding = function = hunk = ""
    is_in_list = False
    for offset, line in lines:
        if HEADING.match(line):
            finding, function, hunk = line, "", ""
        elif not line.startswith(" "):
            finding = ""
        elif line.startswith("  ~ "):
            function = line
        elif line.startswith("  @@"):
            hunk = line
        is_in_list = bool(LIST.match(line) or (is_in_list and re.match(r" {4,}[^-+ ]", line)))
        if finding and not CHANGELOG.search(finding) and not is_in_list:
            yield offset, f"{finding}\n{function}\n{hunk}\n", line


def score(answer, fixes):
    """Whether any fix is named on the first screen, and whether any has a changed line in the answer."""
    is_named = is_shown = False
    for offset, headings, line in lines_about_code(answer):
        for fix in fixes:
            is_named |= offset <= FIRST_SCREEN_BYTES and bool(re.search(fix["code"], line + "\n"))
            is_shown |= bool(re.match(r" +[-+] ", line) and re.search(fix["code"], headings + line)
                             and re.search(fix["lines"], line))
    return is_named, is_shown


def updates_of(half):
    listed = tomllib.loads(Path(__file__).with_name("security_updates.toml").read_text())["update"]
    return [update for update in listed if update["half"] == half]


def measure(bench, updates, title):
    scores = []
    for update in updates:
        pair = cached_pair(bench, update)
        if pair is None:
            print(f"  {update['package']:32}skipped, since it could not be downloaded")
            continue
        answer = subprocess.run([bench.rea, "diff", *pair, "--format", "text"],
                                env=bench.environment({"COLUMNS": str(WIDTH)}),
                                capture_output=True, text=True).stdout
        (pair[0].parent / "answer.txt").write_text(answer)
        scores.append(score(answer, update["fixes"]))
        verdicts = (word if is_met else "-" for word, is_met in zip(("named", "shown"), scores[-1]))
        print(f"  {update['package']:32}{update['group']:9}", *(f"{word:6}" for word in verdicts), flush=True)
    for what, target, hits in zip(("not named in 2 KB", "not shown"), (15, 30), map(sum, zip(*scores))):
        bench.report(f"{title}: fix {what}", 100 - 100 * hits / len(scores), target, "%",
                     f"{len(scores) - hits} of {len(scores)}")


@job
def security_updates_tuning(bench):
    measure(bench, updates_of("tuning"), "tuning half")


@job
def security_updates_held_out(bench):
    measure(bench, updates_of("held-out"), "held-out half")
