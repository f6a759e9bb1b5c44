"""A call that gives no limit fits what a model's host passes on, and says how to get the rest."""
import json
import plistlib
import subprocess

import pytest

from apple_inputs import ARM64, DEMANGLER, macho, signature
from native_programs import answer, compile_elf
from records import unknown
from releases import make_zip

MOST = 24_000
COUNT = 700


def helper(index):
    return f"helper_{index}_with_a_name_as_long_as_those_of_a_large_library"


def large_source(word):
    lines = ["int puts(const char*); int counter;", f'const char* blob = "text {"x" * 40_000}";']
    for index in range(COUNT):
        lines.append(f'int {helper(index)}(void) {{ return puts("text {index} {"y" * 300}"); }}')
        lines.append(f"int OBJC_CLASS_{index}{'c' * 300}, OBJC_PROTOCOL_{index}{'p' * 300};" * (index < 100))
        lines.append(f"int _TtC{index}{'s' * 600}(void) {{ return 1; }}" * (index < 60))
    calls = "".join(f'if (n & {index + 1}) counter += {helper(index)}() + puts("{word} {index}");'
                    for index in range(COUNT))
    middle = "".join(f"counter += {helper(index)}();" for index in range(60))
    return "\n".join([*lines, f"int large(int n) {{ {calls} return counter; }}",
                      f"int middle(void) {{ {middle} return counter; }}",
                      "int main(int n) { return large(n) + middle(); }"])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_elf(tmp_path_factory.mktemp("programs") / "large", large_source("step"),
                       flags=("-O0", "-rdynamic"))


def package(path, version, count=COUNT):
    code = "require('child_process').exec('tool {0}'); fetch('https://host{0}.invalid/{1}');\n" * 40
    files = {f"package/lib/part-{index}/{'deep/' * 8}index.js": code.format(index, version).encode()
             for index in range(count)}
    return make_zip(path, files | {"package/escapes.txt": b"\x01" * 50_000})


def size_of(result):
    """The larger of the two forms in which hosts show it."""
    return max(len(json.dumps(result["structuredContent"], ensure_ascii=False).encode()),
               sum(len(block.get("text", "").encode()) for block in result["content"]))


class Reader:
    """A client that gives no limit, sets `brief` where it may, and notes the size of each tool's answers."""

    def __init__(self, connection):
        self.connection, self.sizes = connection, {}

    def __call__(self, tool, /, whole=False, **arguments):
        if "brief" in self.connection.tools[tool]["inputSchema"]["properties"] and not whole:
            arguments["brief"] = True
        result = self.connection.call(tool, arguments)
        assert not result.get("isError"), (tool, result["content"][0]["text"])
        self.sizes[tool] = max(size_of(result), self.sizes.get(tool, 0))
        return result["structuredContent"].get("result", result["structuredContent"])

    def id(self, tool, /, **arguments):
        return self(tool, **arguments)["evidence_id"]


def read_packages(call, folder):
    old, new = package(folder / "old.zip", 1), package(folder / "new.zip", 2)
    left, right = (call("inventory_artifact", target=path)["normalized_result"]["manifest"]["manifest_id"]
                   for path in (old, new))
    compared = call.id("compare_artifacts", left=left, right=right, whole=True)
    call("find_changed_behavior", comparisons=[compared], whole=True)
    call("explain_changes", left_path=old, right_path=new)
    call("review_package", target_path=new)
    call("search_artifact", target=new, pattern="host")
    call("search_artifact", target=new, pattern="\x01")
    call("read_artifact", target=new, logical_path="package/escapes.txt")
    call("extract_artifact", target=new, output_root=folder / "out", path_globs=["**"], approved=True,
         whole=True)


def read_apple_software(call, folder):
    contents = folder / "Demo.app/Contents"
    (contents / "MacOS").mkdir(parents=True)
    (contents / "MacOS/Demo").write_bytes(macho(ARM64, signature()))
    info = {"CFBundleExecutable": "Demo"} | {f"Key{index}": ["value"] * 9 for index in range(COUNT)}
    (contents / "Info.plist").write_bytes(plistlib.dumps(info))
    for tool in ("list_architectures", "inspect_macho", "inspect_signature", "inspect_plist"):
        call(tool, target=contents.parent)
    call("demangle_swift", target=contents.parent, symbols=["$s4main3fooyyF"] * 500)


def read_code(call, program):
    call("open_binary", path=program)
    call("binary_session", whole=True)
    for tool in """binary_overview list_segments list_imports list_exports list_procedures list_names
            list_strings list_documents current_document current_address current_procedure next_address
            prev_address get_objc_classes get_objc_protocols swift_classes analyze_swift_types""".split():
        call(tool)
    for tool in """procedure_address procedure_assembly procedure_pseudo_code procedure_callees procedure_info
            procedure_references""".split():
        call(tool, procedure="large")
    call("set_current_document", document="large")
    call("procedure_callers", procedure="puts")
    call("xrefs", address="puts")
    call("find_xrefs_to_name", name="puts")
    call("search_strings", pattern="text")
    call("search_procedures", pattern="_TtC")
    call("trace_feature", query="text")
    call("get_call_graph", address="main", depth=3)
    call("batch_decompile", addresses=["large", "middle", "main"])
    call("build_call_path", start={"name": "middle"}, goal={"name": "puts"})
    call("analyze_function", procedure="large", include_assembly=True, whole=True)
    call("set_addresses_names", names={helper(index): f"renamed_{index}" for index in range(COUNT)})
    call("set_address_name", address="large", name="n" * 1024)
    for kind in ("comment", "inline_comment"):
        call(f"set_{kind}", address="main", comment="c" * 16384)
        call(kind, address="main")
    for index in range(40):
        call("set_bookmark", address=f"renamed_{index}", name="b" * 1000)
    call("list_bookmarks")
    for tool in ("unset_bookmark", "goto_address", "address_name", "resolve_containing_procedure"):
        call(tool, address="main")


def draw_conclusions(call, folder):
    left, right = (call.id("analyze_function", procedure="middle", include_assembly=True, limit=limit)
                   for limit in (499, 500))
    code = call.id("compare_functions", left=left, right=right)
    left, right = (call.id("capture_process_scenario", approved=True, executable="/usr/bin/seq",
                           arguments=[last], working_directory=folder / "out", network_access="none")
                   for last in ("20000", "20001"))
    runs = call.id("compare_process_captures", left_evidence_id=left, right_evidence_id=right)
    for section in ("result", "record", "terminal", "frames"):
        call("read_evidence", evidence_id=left, section=section)
    mappings = [{"static": {"comparison_evidence_id": code,
                            "selector": {"kind": "function", "dimension": "calls"}},
                 "runtime": {"comparison_evidence_id": runs, "dimension": "terminal"},
                 "side_alignment": "left_to_left",
                 "hypothesis": {"statement": f"Guess {index}", "expected_pattern": "cochanged"}}
                for index in range(100)]
    call("correlate_static_and_runtime", mappings=mappings)
    claims = [{"claim_id": dimension, "title": "t" * 500, "kind": "behavioral", "dimension": dimension,
               "comparison_evidence_id": runs} for dimension in ("overall", "terminal", "exit", "process")]
    call("verify_reconstruction", specification={"name": "Numbers", "claims": claims})
    return left


def keep_records(call, capture):
    call("export_evidence_bundle", path="before.json")
    for index in range(40):
        doubt = call("record_unknown", question=f"{index} {'why ' * 240}", domain="output", **unknown())
    call("list_unknowns")
    call("update_unknown", unknown_id=doubt["unknown_id"], expected_revision=1, status="resolved",
         resolution={"disposition": "verified", "rationale": "It was run.", "evidence_ids": [capture]},
         **unknown(supporting_evidence_ids=[capture], required_authority="controlled-replay"))
    call("verify_unknown_resolution", unknown_id=doubt["unknown_id"])
    call("export_evidence_bundle")
    call("export_evidence_bundle", path="after.json")
    call("compare_bundles", left="before.json", right="after.json", whole=True)
    call("close_binary")
    call("import_evidence_bundle", path="after.json")


def test_every_tool_fits_on_large_inputs(rea, program, tmp_path):
    tools = tmp_path / "tools/bin"
    tools.mkdir(parents=True)
    subprocess.run(["gcc", "-xc", "-", "-o", tools / "swift-demangle"], input=DEMANGLER.encode(), check=True)
    call = Reader(rea.mcp(PATH=f"{tools}:/usr/bin:/bin", REA_PROCESS_CAPTURE_ENABLED=True,
                          REA_PROCESS_EXECUTABLE_ROOTS_JSON=["/usr/bin"], REA_EVIDENCE_ROOTS_JSON=[tmp_path],
                          REA_PROCESS_WORKING_ROOTS_JSON=[tmp_path]))
    read_packages(call, tmp_path)
    read_apple_software(call, tmp_path)
    read_code(call, program)
    keep_records(call, draw_conclusions(call, tmp_path))
    assert set(call.connection.tools) - set(call.sizes) == set()
    assert {tool: size for tool, size in call.sizes.items() if size > MOST} == {}


def pages(mcp, tool, /, **arguments):
    """Every record that following `continue_with` gives."""
    while True:
        result = mcp.call(tool, arguments)
        assert size_of(result) <= MOST
        yield (record := result["structuredContent"])
        value = record["normalized_result"]
        holder = value if isinstance(value, dict) else record["raw_result"]
        more = holder.get("continue_with") if isinstance(holder, dict) else None
        if not more:
            return
        assert any("partial" in sentence for sentence in record["limitations"])
        arguments |= more


def test_the_pages_of_an_inventory_add_up_to_it(mcp, tmp_path):
    target = package(tmp_path / "some.zip", 1, count=30)
    whole = answer(mcp, "inventory_artifact", target=target, node_limit=500, occurrence_limit=500,
                   edge_limit=500)
    assert "continue_with" not in whole and len(json.dumps(whole)) > MOST
    records = list(pages(mcp, "inventory_artifact", target=target))
    for name in ("nodes", "occurrences", "edges"):
        assert [item for page in records for item in page["normalized_result"][name]["items"]] == \
            whole[name]["items"]
        assert {page["normalized_result"][name]["total"] for page in records} == {whole[name]["total"]}
    assert mcp.read(f"rea://evidence/{records[0]['evidence_id']}") == records[0]
    ids = [record["evidence_id"] for record in records]
    assert answer(mcp, "compare_artifacts", left=ids, right=ids)["status"] == "unchanged"


def test_the_pages_of_a_function_add_up_to_it(mcp, program):
    mcp.ok("open_binary", path=program)
    for tool in ("procedure_assembly", "procedure_pseudo_code"):
        parts = [page["normalized_result"] for page in pages(mcp, tool, procedure="large")]
        assert len(parts) > 1 and "\n".join(parts) == answer(mcp, tool, procedure="large", limit=100_000)

    records = list(pages(mcp, "analyze_function", procedure="middle", include_assembly=True))
    whole = mcp.ok("analyze_function", procedure="middle", include_assembly=True, limit=500)
    for name in ("assembly", "callees"):
        assert [item for page in records for item in page["normalized_result"][name]["items"]] == \
            whole["normalized_result"][name]["items"]
    assert len(records) > 1
    ids = [record["evidence_id"] for record in records]
    assert answer(mcp, "compare_functions", left=ids, right=whole["evidence_id"])["status"] == "unchanged"


def test_a_long_string_is_cut_in_a_dossier_and_still_compared_whole(mcp, tmp_path):
    def dossier(ending):
        source = f'int puts(const char*); int main(void) {{ return puts("{"long " * 9000}{ending}"); }}'
        program = compile_elf(tmp_path / ending, source)
        return mcp.ok("analyze_function", target=program, procedure="main")

    left, right = dossier("one"), dossier("two")
    [string] = left["normalized_result"]["referenced_strings"]["items"]
    assert string["is_cut"] and len(string["value"]) == 1024 and len(json.dumps(left)) < MOST
    assert answer(mcp, "compare_functions", left=left["evidence_id"],
                  right=right["evidence_id"])["status"] == "changed"


def test_a_shortened_first_page_stands_for_the_usual_one(mcp, tmp_path):
    files = {f"file-{index}.txt": b"%d" % index for index in range(60)}
    left, right = (mcp.ok("inventory_artifact", target=make_zip(tmp_path / side, files | {side: b""}))
                   for side in ("left", "right"))
    assert left["normalized_result"]["continue_with"]
    assert answer(mcp, "compare_artifacts", left=left["evidence_id"], right=right)["status"] == "changed"


def test_a_snapshot_serves_a_shortened_page(rea, program, tmp_path):
    settings = {"REA_ANALYSIS_SNAPSHOT_ROOTS_JSON": [tmp_path]}
    with rea.mcp(**settings) as first:
        first.ok("open_binary", path=program)
        first.ok("list_strings", limit=100)
        page = answer(first, "list_strings")
        first.ok("close_binary", snapshot_path=tmp_path / "saved.json")
    with rea.mcp(**settings) as second:
        second.ok("open_binary", path=program, snapshot_path=tmp_path / "saved.json")
        again = second.ok("list_strings")
    assert again["normalized_result"] == page and "snapshot" in again["limitations"][-1]


def test_brief_names_the_record_that_would_have_been_given(mcp, program):
    whole = mcp.ok("get_call_graph", target=program, address="main", depth=3)
    result = mcp.call("get_call_graph", {"target": program, "address": "main", "depth": 3, "brief": True})
    brief = result["structuredContent"]
    assert brief["evidence_id"] == whole["evidence_id"] and brief["record_bytes"] > MOST
    assert brief["summary"]["2"]["total"] == len(whole["normalized_result"]["2"])
    assert [block["uri"] for block in result["content"] if "uri" in block] == [brief["uri"]]
    assert mcp.read(brief["uri"]) == whole
    assert json.loads(result["content"][0]["text"]) == brief and "\n" not in result["content"][0]["text"]


def test_an_inner_address_gets_the_code_around_it(rea, mcp, program):
    mcp.ok("open_binary", path=program)
    lines = answer(mcp, "procedure_assembly", procedure="large", limit=100_000).split("\n")
    line = next(line for line in lines[len(lines) * 3 // 4:] if "helper_" in line and "call" in line)
    address, name = line.split(":")[0], next(word for word in line.split() if word.startswith("helper_"))
    page = answer(mcp, "procedure_assembly", procedure=address).split("\n")
    assert 10 < page.index(line) < len(page) - 10
    assert name in answer(mcp, "procedure_pseudo_code", procedure=address)
    assert answer(mcp, "procedure_assembly", procedure=address, offset=0, limit=1) == lines[0]
    dossier = answer(mcp, "analyze_function", procedure=address, include_assembly=True)
    assert line in dossier["assembly"]["items"] and lines[dossier["focus"]["assembly_offset"]] == line
    for command in (["function", "--include-assembly"], ["function"], ["decompile"]):
        shown = rea.run(command[0], program, address, *command[1:], "--format", "text").stdout
        marked = [each for each in shown.splitlines() if each.endswith("<== here")]
        assert marked and all(name in each for each in marked)


def test_a_trace_tells_what_it_did_not_follow(rea, mcp, program):
    trace = answer(mcp, "trace_feature", target=program, query="step 1")
    followed = [match["followed"] for match in trace["matches"]]
    assert trace["total"] == 111 and trace["next_offset"] == followed.index(False)
    used = {use["target_address"] for use in trace["references"]}
    assert all(match["address"] in used for match in trace["matches"] if match["followed"])
    later = answer(mcp, "trace_feature", target=program, query="step 1", offset=trace["next_offset"])
    assert later["matches"][0] == trace["matches"][trace["next_offset"]] | {"followed": True}
    shown = rea.run("trace", program, "step 1", "--format", "text").stdout
    assert shown.count("not followed") == followed.count(False) and "no reference found" not in shown


def subschemas(schema):
    yield schema
    for child in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items"),
                  schema.get("additionalProperties")):
        if isinstance(child, dict):
            yield from subschemas(child)


def test_schemas_use_what_every_host_accepts(mcp):
    for name, tool in mcp.tools.items():
        for schema in (*subschemas(tool["inputSchema"]), *subschemas(tool["outputSchema"])):
            assert isinstance(schema.get("type"), str) != ("anyOf" in schema), name
            assert not {"const", "$ref", "oneOf", "allOf", "not"} & set(schema), name
            assert all(isinstance(choice, str) for choice in schema.get("enum", ())), name
            assert schema.get("type") != "array" or "items" in schema, name


@pytest.mark.parametrize("listed", ["tools", "prompts", "resources", "resources/templates"])
def test_a_cursor_that_was_never_given_out_is_refused(mcp, listed):
    assert mcp.request(f"{listed}/list", {"cursor": "made-up"})["error"]["code"] == -32602


@pytest.mark.parametrize("revision, has_id", [("2025-06-18", True), ("2025-11-25", False), (None, False)])
def test_a_parse_error_has_a_null_id_only_in_older_revisions(rea, revision, has_id):
    mcp = rea.mcp(revision)
    mcp.write_bytes(b"{\n")
    reply = mcp.next_message()
    assert (reply["error"]["code"], "id" in reply, reply.get("id")) == (-32700, has_id, None)


def test_help_groups_every_command_with_the_common_ones_first(rea):
    shown = rea.run("--help").stdout
    commands = [line.split()[0] for line in shown.splitlines() if line[:2] == "  " and line[2:3].isalpha()]
    assert commands[:3] == ["review", "grep", "diff"] and "Other commands" not in shown
