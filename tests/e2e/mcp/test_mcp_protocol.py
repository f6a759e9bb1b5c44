"""The wire: revisions, framing, bad input, lists, prompts and the end of a connection."""
import json
import re
import signal
import subprocess

import jsonschema
import pytest
from harness import LEGACY, META, MODERN, PATIENCE

HANDSHAKES = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY]
LISTS = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]


def keywords(schema):
    yield from schema
    for member in schema.get("properties", {}).values():
        yield from keywords(member)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from keywords(schema[key])


@pytest.mark.parametrize("revision", HANDSHAKES)
def test_nothing_newer_than_the_revision_is_sent(rea, revision):
    mcp = rea.mcp(revision)
    assert mcp.initialized["protocolVersion"] == revision
    assert mcp.initialized["serverInfo"]["name"] == "rea"
    assert mcp.result("ping") == {}
    has_annotations, has_structure = revision >= "2025-03-26", revision >= "2025-06-18"
    assert ("completions" in mcp.initialized["capabilities"]) == has_annotations
    assert ("annotations" in mcp.tools["binary_session"]) == has_annotations
    assert ("outputSchema" in mcp.tools["binary_session"]) == has_structure
    assert ("title" in mcp.result("prompts/list")["prompts"][0]) == has_structure

    result = mcp.call("inventory_artifact", {"target": rea.cwd})
    assert set(result) == ({"content", "structuredContent"} if has_structure else {"content"})
    assert [block["type"] for block in result["content"]] == ["text"] + ["resource_link"] * has_structure
    assert json.loads(result["content"][0]["text"])["operation"] == "inventory_artifact"


@pytest.mark.parametrize("asked", ["1999-01-01", MODERN])
def test_a_handshake_in_another_revision_gets_the_latest_that_has_one(rea, asked):
    assert rea.mcp(None).result("initialize", {"protocolVersion": asked})["protocolVersion"] == LEGACY


def test_the_stateless_revision_needs_no_handshake(rea):
    mcp = rea.mcp(MODERN)
    assert mcp.ok("inventory_artifact", target=rea.cwd)["evidence_id"]
    assert mcp.result("server/discover")["supportedVersions"] == [MODERN, *reversed(HANDSHAKES)]
    results = [mcp.result(method) for method in ["server/discover", *LISTS]]
    for result in [*results, mcp.result("resources/read", {"uri": "rea://server/identity"})]:
        assert result["resultType"] == "complete"
        assert result["ttlMs"] >= 0 and result["cacheScope"] in ("public", "private")
        assert result["_meta"][META + "serverInfo"]["name"] == "rea"
    assert mcp.request("ping")["error"]["code"] == -32601
    assert mcp.received == []


def test_stateless_lists_do_not_depend_on_earlier_requests(rea):
    mcp = rea.mcp(MODERN)
    before = [mcp.result(method) for method in LISTS]
    mcp.ok("open_binary", path=rea.cwd)
    mcp.ok("inventory_artifact")
    assert [mcp.result(method) for method in LISTS] == before


def test_a_stateless_request_must_state_its_terms(rea):
    mcp = rea.mcp(None)
    unknown = mcp.request("tools/list", {"_meta": {META + "protocolVersion": "2099-01-01"}})["error"]
    assert unknown["code"] == -32022
    assert unknown["data"]["requested"] == "2099-01-01" and MODERN in unknown["data"]["supported"]
    incomplete = mcp.request("tools/list", {"_meta": {META + "protocolVersion": MODERN}})["error"]
    assert incomplete["code"] == -32602 and "clientCapabilities" in incomplete["message"]


def test_a_subscription_gets_only_what_it_asked_for_until_it_ends(rea):
    mcp = rea.mcp(MODERN)
    wanted = {"toolsListChanged": True, "resourceSubscriptions": ["rea://server/identity"]}
    kept, dropped = (mcp.send("subscriptions/listen", {"notifications": wanted}) for _ in range(2))
    for subscription in (kept, dropped):
        assert mcp.notification("notifications/subscriptions/acknowledged")["params"] == {
            "_meta": {META + "subscriptionId": subscription}, "notifications": {"toolsListChanged": True}}
    mcp.cancel(dropped)
    mcp.ok("open_binary", path=rea.cwd)
    mcp.ok("inventory_artifact")
    assert [(message["method"], message["params"]["_meta"]) for message in mcp.received] == [
        ("notifications/tools/list_changed", {META + "subscriptionId": kept})]
    assert mcp.close() == 0
    assert mcp.wait(kept)["result"]["_meta"] == {META + "subscriptionId": kept}


def test_only_one_revision_takes_batches(rea):
    batch = json.dumps([{"jsonrpc": "2.0", "id": "a", "method": "tools/call",
                         "params": {"name": "list_unknowns"}},
                        {"jsonrpc": "2.0", "method": "notifications/initialized"},
                        {"jsonrpc": "2.0", "id": "b", "method": "ping"}, 7]).encode() + b"\n"
    taking, refusing = rea.mcp("2025-03-26"), rea.mcp(LEGACY)
    taking.write_bytes(batch)
    replies = taking.next_message()
    assert {reply["id"]: "result" in reply for reply in replies} == {"a": True, "b": True, None: False}
    refusing.write_bytes(batch)
    assert refusing.next_message()["error"]["code"] == -32600


def test_ids_come_back_as_they_were_sent(mcp):
    for request_id in [0, -1, "0", "", "é\n", 2**63 + 1]:
        mcp.write({"id": request_id, "method": "ping"})
        assert mcp.next_message() == {"jsonrpc": "2.0", "id": request_id, "result": {}}


def test_bad_messages_are_named_and_the_server_keeps_serving(mcp):
    def request(method, params):
        return json.dumps({"jsonrpc": "2.0", "id": 99, "method": method, "params": params}).encode()

    cases = [
        (b"{nope", None, -32700, "column 3"),
        (b'{"a": "\xff"}', None, -32700, "UTF-8"),
        (b"[" * 200 + b"]" * 200, None, -32700, "deeper than 128"),
        (b'"' + b"x" * (33 << 20) + b'"', None, -32600, "32"),
        (b"17", None, -32600, "object"),
        (b'{"id": 99, "method": "ping"}', 99, -32600, "jsonrpc"),
        (b'{"jsonrpc": "2.0", "id": 99, "method": 1}', 99, -32600, "method"),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', None, -32600, "id"),
        (b'{"jsonrpc": "2.0", "id": 1.5, "method": "ping"}', None, -32600, "id"),
        (request("no/such", {}), 99, -32601, "no/such"),
        (request("initialize", {"protocolVersion": LEGACY}), 99, -32600, "already"),
        (request("ping", []), 99, -32602, "params"),
        (request("tools/call", {}), 99, -32602, "name"),
        (request("tools/call", {"name": "open_binary", "arguments": 3}), 99, -32602, "arguments"),
        (request("tools/call", {"name": "open_binry"}), 99, -32602, "Did you mean open_binary?"),
        (request("resources/read", {"uri": 1}), 99, -32602, "uri"),
        (request("resources/list", {"cursor": "bogus"}), 99, -32602, "cursor"),
        (request("prompts/get", {"name": "trace_crash"}), 99, -32602, "crash_signal"),
    ]
    for line, request_id, code, words in cases:
        mcp.write_bytes(line + b"\r\n\n")
        reply = mcp.next_message()
        assert (reply.get("id"), reply["error"]["code"]) == (request_id, code), line[:80]
        assert words in reply["error"]["message"]
    mcp.notify("no/such")
    mcp.write({"id": "never-asked", "result": {}})
    mcp.cancel(12345)
    assert mcp.result("ping") == {} and mcp.received == []


def test_a_bad_argument_is_a_structured_error_that_names_it(mcp):
    result = mcp.call("open_binary", {"path": 5})
    error = result["structuredContent"]["error"]
    assert result["isError"] and (error["code"], error["details"]) == ("invalid_request", {"field": "path"})
    assert result["content"] == [{"type": "text",
                                  "text": error["message"] + "\n" + error["remediation"]["action"]}]
    assert mcp.error("inventory_artifact")["code"] == "target_unavailable"


def test_the_tool_list_is_small_and_its_schemas_are_flat(mcp):
    listing = mcp.result("tools/list")
    assert len(json.dumps(listing, separators=(",", ":"), ensure_ascii=False).encode()) < 84_000
    assert len(mcp.tools) == len(listing["tools"])
    for tool in listing["tools"]:
        assert re.fullmatch("[a-z0-9_]{1,40}", tool["name"]) and tool["description"]
        for schema in (tool["inputSchema"], tool["outputSchema"]):
            jsonschema.Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object"
            assert "anyOf" not in schema and not {"oneOf", "allOf", "$ref", "const"} & set(keywords(schema))
            assert all(isinstance(choice["type"], str) for member in schema.get("properties", {}).values()
                       for choice in member.get("anyOf", [member]))


def test_the_core_toolset_is_short_and_the_rest_stay_callable(rea, mcp):
    core = rea.mcp(REA_MCP_TOOLSET="core")
    assert "binary_session" in core.tools and len(core.tools) <= 24
    assert {row["name"] for row in core.ok("binary_session")["tool_availability"]} == set(mcp.tools)
    assert "verify_unknown_resolution" not in core.tools
    assert core.error("verify_unknown_resolution")["code"] == "invalid_request"


def test_evidence_is_inline_and_linked_unless_links_are_off(rea, mcp):
    result = mcp.call("inventory_artifact", {"target": rea.cwd})
    record, (text, link) = result["structuredContent"], result["content"]
    assert json.loads(text["text"]) == record == mcp.read(link["uri"])
    assert link["uri"] == "rea://evidence/" + record["evidence_id"]
    assert link["uri"] in [resource["uri"] for resource in mcp.result("resources/list")["resources"]]
    mcp.notification("notifications/resources/list_changed")
    unlinked = rea.mcp(REA_MCP_RESOURCE_LINKS=False)
    assert unlinked.call("inventory_artifact", {"target": rea.cwd})["content"] == [text]


@pytest.mark.parametrize("revision, code", [(LEGACY, -32002), (MODERN, -32602)])
def test_a_uri_means_nothing_to_another_connection(rea, mcp, revision, code):
    uri = "rea://evidence/" + mcp.ok("inventory_artifact", target=rea.cwd)["evidence_id"]
    other = rea.mcp(revision)
    for asked in (uri, f"file://{rea.executable}", "rea://evidence/%2e%2e%2f", "rea://evidence/%"):
        error = other.request("resources/read", {"uri": asked})["error"]
        assert (error["code"], error["data"]) == (code, {"uri": asked})


def test_every_prompt_carries_its_arguments_as_data(mcp):
    prompts = mcp.result("prompts/list")["prompts"]
    assert len(prompts) == 6
    for prompt in prompts:
        given = {argument["name"]: ' a "value"\n9. more ' if argument["required"] else ""
                 for argument in prompt["arguments"]}
        (message,) = mcp.result("prompts/get", {"name": prompt["name"], "arguments": given})["messages"]
        text = message["content"]["text"]
        assert message["role"] == "user" and r'"a \"value\"\n9. more"' in text


def test_arguments_complete_from_live_state(rea, mcp):
    def complete(reference, name, typed):
        argument = {"name": name, "value": typed}
        return mcp.result("completion/complete", {"ref": reference, "argument": argument})

    prompt = {"type": "ref/prompt", "name": "audit_residual_unknowns"}
    template = {"type": "ref/resource", "uri": "rea://evidence/{evidenceId}"}
    assert complete(prompt, "evidence_id", "")["completion"] == {"values": [], "total": 0, "hasMore": False}
    evidence_id = mcp.ok("inventory_artifact", target=rea.cwd)["evidence_id"]
    assert complete(prompt, "evidence_id", "ＥV_")["completion"]["values"] == [evidence_id]
    assert complete(template, "evidenceId", evidence_id[:9])["completion"]["values"] == [evidence_id]
    assert complete(prompt, "evidence_id", "x")["completion"]["values"] == []


def test_the_log_is_json_lines_without_caller_data(rea, mcp):
    mcp.error("open_binary", path="no/such/secret-name")
    mcp.close()
    assert {"tool": "open_binary", "outcome": "target_unavailable"}.items() <= next(
        line for line in map(json.loads, mcp.log.splitlines()) if line["event"] == "tool_call").items()
    assert "secret-name" not in mcp.log
    silent = rea.mcp(REA_LOG_LEVEL="silent")
    assert silent.close() == 0 and silent.log == ""


def test_a_log_that_nobody_reads_does_not_stop_the_server(rea):
    server = rea.start("mcp", stdin=subprocess.PIPE)
    for number in range(1000):
        call = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": "list_unknowns"}}
        server.stdin.write(json.dumps(call).encode() + b"\n")
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_cleanly(mcp, number):
    mcp.process.send_signal(number)
    assert mcp.process.wait(PATIENCE) == 0


def test_the_last_line_needs_no_newline(rea):
    done = rea.run("--mcp", input='{"jsonrpc": "2.0", "id": 1, "method": "ping"}')
    assert (done.returncode, done.json["result"]) == (0, {})


def test_the_start_up_target_is_open(rea):
    assert rea.mcp(HOPPER_TARGET_PATH=rea.cwd).ok("binary_session")["path"] == str(rea.cwd)


@pytest.mark.parametrize("name, value", [("HOPPER_TARGET_PATH", "/no/such"), ("REA_MCP_TOOLSET", "tiny")])
def test_a_bad_setting_stops_the_server_and_stays_off_the_protocol(rea, name, value):
    done = rea.run("mcp", **{name: value})
    assert (done.returncode, done.stdout) == (1, "")
    assert name in json.loads(done.stderr)["error"]["message"]


def test_evidence_too_large_for_a_message_is_kept_and_named(rea):
    (rea.cwd / "controls").write_bytes(b"\1" * (1 << 20))  # six bytes each in JSON, and sent twice
    mcp = rea.mcp(REA_TARGET_ROOTS_JSON=[rea.cwd])
    error = mcp.error("read_artifact", target="controls", length=1 << 20)
    assert error["code"] == "truncated"
    assert mcp.ok("read_evidence", evidence_id=error["details"]["evidence_id"])["value"]["length"] == 1 << 20
