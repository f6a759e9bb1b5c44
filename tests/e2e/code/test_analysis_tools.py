"""The analysis tools and commands, as their users meet them."""

import contextlib
import os
import shutil
import signal
import tarfile

import pytest

import hostile_programs
from harness import wait_until
from native_programs import SAMPLE, answer, compile_elf, link_bare_elf, run


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    source = SAMPLE + 'const char* hostile(void) { return "\\033[31mred \\342\\200\\256 escape ; text"; }'
    return str(compile_elf(tmp_path_factory.mktemp("native") / "sample", source))


@pytest.fixture
def opened(mcp, sample):
    mcp.ok("open_binary", path=sample)
    return mcp


def reason(mcp, tool):
    return next(row["reason"] for row in mcp.ok("binary_session")["tool_availability"] if row["name"] == tool)


def native_workers(mcp):
    """The server's own children that are native workers."""
    tasks = f"/proc/{mcp.process.pid}/task"
    found = []
    for task in os.listdir(tasks):
        try:
            with open(f"{tasks}/{task}/children") as children:
                pids = children.read().split()
        except OSError:
            continue
        for pid in pids:
            with contextlib.suppress(OSError):  # it has ended
                if os.readlink(f"/proc/{pid}/exe").endswith("rea-native-worker"):
                    found.append(int(pid))
    return found


def test_evidence_names_the_provider_and_is_the_same_on_both_front_ends(rea, opened, sample):
    record = opened.ok("analyze_function", procedure="main")
    assert record["provider"]["id"] == "rea-native"
    assert rea.ok("function", sample, "main")["evidence_id"] == record["evidence_id"]
    assert rea.ok("inspect", sample)["evidence_id"] == opened.ok("binary_overview")["evidence_id"]
    assert rea.ok("xrefs", sample, "puts")["evidence_id"] == opened.ok("xrefs", address="puts")["evidence_id"]
    search = opened.ok("search_procedures", pattern="lic")
    assert rea.ok("search", sample, "lic", "--kind", "procedures")["evidence_id"] == search["evidence_id"]
    assert search["parameters"] == {"pattern": "lic", "mode": "literal", "case_sensitive": False, "offset": 0,
                                    "limit": 100, "document": None}

    address = record["normalized_result"]["procedure"]["address"]
    assert opened.read(f"rea://function/{record['subject']['digest']['sha256']}/{address}") == record


def test_cursor_and_addresses(opened):
    main = answer(opened, "procedure_address", procedure="main")
    assert answer(opened, "current_procedure") == "_start"
    assert answer(opened, "goto_address", address="main") == main == answer(opened, "current_address")
    assert answer(opened, "address_name") == "main"
    second = answer(opened, "next_address")
    assert answer(opened, "procedure_assembly", procedure="main").split("\n")[1].startswith(second + ": ")
    assert answer(opened, "prev_address", address=second) == main
    inside = answer(opened, "resolve_containing_procedure", address=second[2:].upper())
    outside = answer(opened, "resolve_containing_procedure", address="0xffffffffffffffff")
    assert (inside["procedure"]["name"], outside["reason"]) == ("main", "outside_segments")
    assert answer(opened, "procedure_info", procedure="add")["name"] == "add"  # though it reads as hex
    assert answer(opened, "list_documents") == [answer(opened, "current_document")] == ["sample"]
    assert "No segment" in opened.error("goto_address", address="0x7000000000")["message"]


def test_segments_lists_and_paging(opened):
    sections = {section["name"]: section for segment in answer(opened, "list_segments")
                for section in segment["sections"]}
    assert (sections[".text"]["executable"], sections[".text"]["writable"]) == (True, False)
    assert sections[".bss"]["writable"]
    for tool in ("list_procedures", "list_names", "list_strings"):
        whole = answer(opened, tool)
        page = answer(opened, tool, offset=2, limit=3)
        assert page["items"] == whole["items"][2:5]
        assert (page["total"], page["next_offset"], page["has_more"]) == (whole["total"], 5, True)
        assert answer(opened, tool, offset=10**6)["items"] == []
    assert [item["value"] for item in answer(opened, "list_names", address="counter")["items"]] == ["counter"]
    assert [item["name"] for item in answer(opened, "list_imports", pattern="GETENV")["items"]] == ["getenv"]

    cut = answer(opened, "analyze_function", procedure="dispatch", max_instructions=4, include_assembly=True,
                 limit=2)
    assert cut["instruction_scan"] == {"scanned": 4, "truncated": True}
    assert (cut["outgoing_references"]["total"], cut["assembly"]["next_offset"]) == (None, 4)
    assert cut["basic_blocks"]["next_offset"] == 2
    edges = answer(opened, "procedure_references", procedure="dispatch", max_instructions=12, limit=1)
    assert edges["instruction_scan_truncated"] and edges["references"]["next_offset"] is None


def test_search(opened):
    def total(pattern, **more):
        return answer(opened, "search_strings", pattern=pattern, **more)["total"]

    assert (total("LICENCE"), total("LICENCE", case_sensitive=True)) == (2, 1)
    assert (total("l.*missing"), total("l.*missing\\Z", mode="regex")) == (0, 1)
    assert total("(a*)*b{,3}$ never", mode="regex") == 0
    error = opened.error("search_strings", pattern="(?=x)", mode="regex")
    assert error["details"]["diagnostic_type"] == "invalid_request"


def test_call_graph_and_trace_budget(opened):
    graph = answer(opened, "get_call_graph", address="main")
    assert graph["0"][0]["calls"] == answer(opened, "procedure_callees", procedure="main")
    assert {node["name"] for node in graph["1"]} == {"getenv", "check_licence", "dispatch", "from_table"}
    backward = answer(opened, "get_call_graph", address="add", direction="backward", depth=3)
    assert "main" in [node["name"] for node in backward["2"]]
    assert answer(opened, "get_call_graph", address="nowhere")["0"][0]["status"] == "error"

    needed = answer(opened, "trace_feature", query="key is missing")["operations_used"]
    assert not answer(opened, "trace_feature", query="key is missing", max_operations=needed)["truncated"]
    assert answer(opened, "trace_feature", query="key is missing", max_operations=needed - 1,
                  unknown_registry_approved=True)["truncated"]
    assert "control-flow" in str(opened.ok("list_unknowns"))


def test_annotations_outlast_the_worker(opened):
    entry = answer(opened, "procedure_address", procedure="check_licence")
    assert answer(opened, "set_address_name", address=entry, name="gate")
    assert answer(opened, "set_addresses_names", names={"add": "sum", "dispatch": "gate"}) == {
        "add": True, "dispatch": False}
    assert "typo" in opened.error("set_addresses_names", names={"main": "m", "typo": "t"})["message"]
    assert answer(opened, "set_comment", address="gate", comment="the check")
    assert answer(opened, "set_inline_comment", address="gate", comment="here")
    assert answer(opened, "set_bookmark", address="gate")
    assert not answer(opened, "set_comment", address="0x7000000000", comment="nowhere")

    (worker,) = native_workers(opened)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not opened.call("address_name", {"address": "main"}).get("isError"), "a new worker")

    assert answer(opened, "address_name", address="main") == "main"
    assert "gate" in answer(opened, "procedure_assembly", procedure="main")
    assert (answer(opened, "comment", address=entry), answer(opened, "inline_comment", address=entry)) == (
        "the check", "here")
    comments = answer(opened, "analyze_function", procedure="gate")["comments"]["items"]
    assert [comment["kind"] for comment in comments] == ["comment", "inline"]
    assert answer(opened, "list_bookmarks") == [{"address": entry, "name": None}]
    assert answer(opened, "unset_bookmark", address=entry) and answer(opened, "list_bookmarks") == []
    assert reason(opened, "xrefs") == "available"


def test_annotated_binaries_give_up_their_workers_and_keep_their_notes(mcp, sample, tmp_path):
    copies = [str(shutil.copy(sample, tmp_path / f"copy{number}")) for number in range(7)]
    for number, copy in enumerate(copies):
        assert answer(mcp, "set_address_name", target=copy, address="main", name=f"start{number}")
        assert answer(mcp, "set_comment", target=copy, address=f"start{number}", comment=copy)
    for _ in range(2):
        for number, copy in enumerate(copies):
            assert answer(mcp, "comment", target=copy, address=f"start{number}") == copy
            wait_until(lambda: len(native_workers(mcp)) <= 4, "no more than four workers")


def test_cancelling_a_comparison_ends_the_worker_that_matches_functions(mcp, tmp_path):
    old, new = hostile_programs.many_slices(tmp_path)
    call = mcp.start_call("explain_changes", {"left_path": str(old), "right_path": str(new)})
    wait_until(lambda: native_workers(mcp), "the comparison to start")
    mcp.cancel(call)
    wait_until(lambda: not native_workers(mcp), "the worker to end")
    assert mcp.result("ping") == {}


def test_one_worker_serves_every_query_and_ends_with_the_target(opened):
    opened.ok("binary_overview")
    workers = native_workers(opened)
    opened.ok("list_strings")
    assert len(workers) == 1 and native_workers(opened) == workers
    opened.ok("close_binary")
    wait_until(lambda: not native_workers(opened), "the worker to end")


def test_an_unknown_name_gets_near_matches_and_leaves_the_provider_healthy(opened):
    error = opened.error("analyze_function", procedure="check_license")
    assert error["details"]["near_matches"][0] == "check_licence"
    assert answer(opened, "find_xrefs_to_name", name="geten")["near_matches"][0] == "getenv"
    assert reason(opened, "analyze_function") == "available"


def test_every_tool_gives_the_same_pseudocode(rea, opened, sample):
    assert reason(opened, "procedure_pseudo_code") == "available"
    record = opened.ok("procedure_pseudo_code", procedure="check_licence", line_addresses=True)
    text, facts = record["normalized_result"], record["raw_result"]
    assert "licence key is missing" in text and facts["intrinsics"] == 0
    assert answer(opened, "analyze_function", procedure="check_licence")["pseudocode"]["text"] == text
    assert text in answer(opened, "batch_decompile", addresses=["check_licence"])["items"][0].values()
    assert rea.run("decompile", sample, "check_licence", "--format", "text").stdout.startswith(text)

    lines = text.split("\n")
    assert len(facts["line_addresses"]) == len(lines) == facts["total"]
    [use] = answer(opened, "trace_feature", query="key is missing")["references"]
    assert use["line"] == next(line.strip() for line, addresses in zip(lines, facts["line_addresses"])
                               if use["source_address"] in addresses)
    assert use["line"] in rea.run("trace", sample, "key is missing", "--format", "text").stdout


def test_only_a_whole_c_file_is_printed_as_c(rea, sample):
    done = rea.run("decompile", sample, "puts@got", "--format", "c")
    assert (done.returncode, done.stdout) == (1, "")


def test_code_without_a_decompiler_gets_no_imitation(mcp, tmp_path):
    mcp.ok("open_binary", path=link_bare_elf(tmp_path / "arm", "armv7-linux-gnueabihf"))
    for tool, arguments in (("procedure_pseudo_code", {"procedure": "main"}),
                            ("batch_decompile", {"addresses": ["main"]})):
        error = mcp.error(tool, **arguments)
        assert (error["code"], error["details"]["reason"]) == ("capability_unavailable", "no_decompiler")
        assert "--include-assembly" in error["remediation"]["action"]
    assert answer(mcp, "analyze_function", procedure="main")["pseudocode"]["text"] == ""
    assert answer(mcp, "trace_feature", query="key is missing")["references"][0]["line"] is None


def test_a_binary_inside_a_package(rea, mcp, sample, tmp_path):
    with tarfile.open(tmp_path / "app.tar.gz", "w:gz") as package:
        package.add(sample, "usr/bin/app")
        package.add(sample + ".c", "usr/src/app.c")
        (tmp_path / "dos.exe").write_bytes(b"MZ" + b"\x7f" * 200)
        package.add(tmp_path / "dos.exe", "dos.exe")
    direct = mcp.ok("list_imports", target=sample)
    mcp.ok("open_binary", path=str(tmp_path / "app.tar.gz"))
    assert reason(mcp, "list_imports") == "target_unsupported"
    assert "document" in mcp.error("list_imports")["remediation"]["action"]

    inside = mcp.ok("list_imports", document="usr/bin/app")
    assert inside["normalized_result"] == direct["normalized_result"]
    assert inside["subject"]["digest"] == direct["subject"]["digest"]
    assert inside["locations"] == [{"kind": "artifact-path", "path": "usr/bin/app"}]
    assert "cannot be read" in mcp.error("list_imports", document="usr/bin/absent")["message"]
    assert "is not a program" in mcp.error("list_imports", document="usr/src/app.c")["message"]
    assert "no PE header" in mcp.error("list_imports", document="dos.exe")["message"]

    mcp.ok("set_current_document", document="./usr/bin/app")
    assert reason(mcp, "list_imports") == "available"
    assert answer(mcp, "binary_overview")["document"] == "usr/bin/app"
    assert rea.ok("trace", tmp_path / "app.tar.gz", "key is", "--document",
                  "usr/bin/app")["subject"]["name"] == "app"


def test_a_rewritten_target_is_analysed_again(mcp, tmp_path):
    for word in ("alpha", "omega"):
        source = f'int puts(const char*); int main(void) {{ return puts("{word} build"); }}'
        program = compile_elf(tmp_path / "program", source)
        found = answer(mcp, "search_strings", target=str(program), pattern=" build")
        assert [item["value"] for item in found["items"]] == [f"{word} build"]


def test_completion_of_procedures_and_documents(opened):
    opened.ok("binary_overview")

    def complete(name, value):
        request = {"ref": {"type": "ref/prompt", "name": "investigate_feature"},
                   "argument": {"name": name, "value": value}}
        return opened.result("completion/complete", request)["completion"]["values"]

    assert (complete("procedure", "check_"), complete("document", "")) == (["check_licence"], ["sample"])


@pytest.mark.parametrize("arguments, expected", [
    (["analyze"], "libc.so.6"), (["imports"], "getenv"), (["search", "escape"], "\\x1b[31mred"),
    (["exports"], "export"), (["trace", "escape"], "used by hostile"), (["xrefs", "getenv"], "main+0x"),
    (["function", "hostile", "--include-assembly"], "escape \\x3b text"),
])
def test_text_for_a_terminal_is_readable_and_inert(rea, sample, arguments, expected):
    shown = rea.run(arguments[0], sample, *arguments[1:], "--format", "text")
    assert shown.returncode == 0 and expected in shown.stdout
    assert "\x1b" not in shown.stdout and "\u202e" not in shown.stdout


def test_a_long_analysis_reports_progress_and_can_be_cancelled(mcp):
    library = os.path.realpath(run("llvm-config-19", "--libdir").strip() + "/libLLVM.so")
    request = mcp.start_call("binary_overview", {"target": library}, progress_token="analysis")
    wait_until(lambda: "Disassembled" in mcp.notification("notifications/progress")["params"].get("message",
                                                                                                  ""))
    mcp.cancel(request)
    wait_until(lambda: not native_workers(mcp), "the worker to end")
    assert mcp.result("ping") is not None
