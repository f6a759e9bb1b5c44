"""Programs whose comparison could cost far more than their size."""
import hostile_programs
from native_programs import compile_object


def findings(rea, builds, *flags):
    return rea.ok("diff", *builds, *flags)["evidence"]["normalized_result"]["findings"]


def test_a_long_string_that_every_function_uses(rea, tmp_path):
    [finding] = findings(rea, hostile_programs.shared_string(tmp_path))
    assert finding["summary"] == "4,000 functions added, 4,000 removed"
    assert finding["quoted"]["facts"][0]["values"][0].startswith("version 1 of a long message")


def test_each_of_many_slices_is_compared(rea, tmp_path):
    builds = hostile_programs.many_slices(tmp_path, functions=200)
    result = rea.ok("diff", *builds, "--path", builds[1].name)["evidence"]["normalized_result"]
    assert result["totals"]["levels"]["medium"] == 44
    assert result["findings"][-1]["summary"] == "2 functions changed, 198 unchanged"


def test_functions_past_the_limit_are_counted_and_can_be_asked_for(rea, tmp_path):
    (tmp_path / "small").mkdir()
    old, _ = hostile_programs.many_slices(tmp_path / "small", functions=1)
    new, _ = hostile_programs.many_slices(tmp_path, functions=3000)
    builds = old, new
    # Each slice may list a 44th of 100,000.
    finding = next(each for each in findings(rea, builds) if "functions" in each["quoted"])
    assert finding["summary"] == "2,999 functions added, 1 unchanged"
    assert len(finding["quoted"]["functions"]) + finding["omitted"]["functions"] == 2999

    last = hex(hostile_programs.PAGE + 6 * 2999)
    [function] = findings(rea, builds, "--function", last)[0]["quoted"]["functions"]
    assert function["new_address"] == last


def test_tables_past_the_allowance_are_not_shown_and_still_count(rea, tmp_path):
    def build(name, last):
        return compile_object(tmp_path / name, "x86_64-linux-gnu", "-fno-pic", source="".join(
            f"const long table{n}[30000] = {{1, [29999] = {last}}};"
            f"long at{n}(int x) {{ return table{n}[x]; }}"
            for n in range(12)))

    builds = build("old", 5), build("new", 6)
    [finding] = findings(rea, builds, "--path", "new.o", "--all")
    assert finding["summary"].startswith("12 functions changed")
    shown = {hunk["heading"] for hunk in finding["quoted"]["hunks"]}
    assert 0 < len(shown) < 12
    left = min({f"at{n}" for n in range(12)} - shown)
    assert "6," in findings(rea, builds, "--function", left)[0]["quoted"]["hunks"][0]["lines"][-1]
