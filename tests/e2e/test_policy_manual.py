"""The manual's pages on policy and settings say what the product does."""
import os
import re
import subprocess
from pathlib import Path

from harness import PATIENCE

PROJECT = Path(__file__).resolve().parents[2]


def test_the_walkthrough_in_the_manual(rea, tmp_path):
    page = (PROJECT / "docs/policy.md").read_text()
    section = page.split("## A locked-down deployment")[1].split("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.S))
    script, failing = re.subn(r"(?m)^(.*?) +# fails.*$",
                              r'if \1 > out; then exit 9; fi; grep -q permission_required out', script)
    script, showing = re.subn(r"(?m)^(.*?) +# shows: (.*)$", r"\1 > out; grep -qF '\2' out", script)
    assert failing and showing
    environment = rea.environment(SITE=tmp_path, PATH=f"{rea.executable.parent}:{os.environ['PATH']}")
    done = subprocess.run(["bash", "-exc", script], env=environment, capture_output=True, text=True,
                          timeout=PATIENCE)
    assert done.returncode == 0, done.stderr


def test_the_manual_lists_exactly_the_settings_that_exist():
    name = "((?:REA|HOPPER)_[A-Z_]+)"
    declared = re.findall(f'"{name}",', (PROJECT / "policy/setting_layer.cpp").read_text())
    listed = re.findall(f"(?m)^[|] `{name}`", (PROJECT / "docs/settings.md").read_text())
    assert listed and sorted(listed) == sorted(declared)
