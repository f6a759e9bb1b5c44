"""How `rea diff` ranks bytecode that is added, or looks like text."""
import pytest

from bytecode_inputs import compile_csharp, compile_python
from ecosystems import PYTHON_RUNS, compare, npm, ranks

CONNECTS = "import socket; socket.socket()\n"


def test_a_new_assembly_is_a_program_and_shows_its_calls(rea, tmp_path):
    source = 'class Till { void Open() { System.Diagnostics.Process.Start("id"); } }'
    added = {"Shop.dll": compile_csharp(tmp_path / "build", source).read_bytes()}
    [finding] = compare(rea, tmp_path, npm("1.0.0"), npm("1.0.1", added))["findings"]
    assert (finding["kind"], finding["reason"]) == ("program_added", "A new .NET assembly.")
    assert finding["quoted"]["facts"][0]["values"] == ["Till.Open: System.Diagnostics.Process.Start"]


@pytest.mark.parametrize("old, kind",
                         [("x = 1", "new_capability"), (PYTHON_RUNS + CONNECTS, "notable_file_added")])
def test_new_bytecode_is_judged_by_what_the_old_could_do(rea, tmp_path, old, kind):
    both = {"old.pyc": compile_python(old)}
    added = {"new.pyc": compile_python(CONNECTS + PYTHON_RUNS)}
    assert ranks(compare(rea, tmp_path, npm("1.0.0", both), npm("1.0.1", both | added)))["new.pyc"] == kind


def test_a_pyc_that_is_mostly_one_string_is_still_bytecode(rea, tmp_path):
    text = f"TEXT = '{'a ' * 200_000}'\n"
    old, new = (npm("1.0.0", {"a.pyc": compile_python(text + code)}) for code in ("", PYTHON_RUNS))
    assert ranks(compare(rea, tmp_path, old, new))["a.pyc"] == "new_capability"
