"""Which server this is, and which of its tools can run."""
import hashlib
import json

import pytest
from harness import LEGACY, MODERN

REASONS = {"available", "policy_disabled", "target_required", "target_unsupported", "provider_missing",
           "unsupported_host", "provider_unavailable"}


def alignment(mcp, **expected):
    return mcp.ok("binary_session", **expected)["server_identity"]["alignment"]


def reasons(mcp):
    return {row["name"]: row["reason"] for row in mcp.ok("binary_session")["tool_availability"]}


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_each_identity_is_reported_apart(rea, revision):
    mcp = rea.mcp(revision, {"elicitation": {}, "roots": {}}, REA_BUILD_COMMIT="abc123")
    session, version = mcp.ok("binary_session", tables=True), rea.run("--version").stdout.strip()
    identity = session["server_identity"]
    assert identity == mcp.read("rea://server/identity")
    assert identity["package"] == {"name": "rea", "version": version, "build_commit": "abc123",
                                   "root_path": str(rea.executable.parents[1])}
    assert identity["server"]["command_path"] == str(rea.executable)
    assert identity["sdk"]["server"] == f"rea-mcp {version}"
    assert identity["negotiated_protocol_version"] == revision
    assert identity["client"] == {"name": "tests", "version": "1"}
    assert identity["skill"]["name"] == "rea-analysis"
    assert [tool["name"] for tool in identity["catalog"]["tools"]] == sorted(mcp.tools)
    assert session["client_features"] == {"elicitation_form": True, "elicitation_url": False, "roots": True,
                                          "sampling": False}


def test_the_catalog_digest_covers_the_schemas_that_are_served(mcp):
    catalog = mcp.read("rea://server/identity")["catalog"]
    rows = [row | {"description": mcp.tools[row["name"]]["description"],
                   "input_schema": mcp.tools[row["name"]]["inputSchema"],
                   "output_schema": mcp.tools[row["name"]]["outputSchema"]} for row in catalog["tools"]]
    text = json.dumps(rows, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert catalog["digests"]["tools_sha256"] == hashlib.sha256(text.encode()).hexdigest()


def test_alignment_is_unknown_until_something_is_compared(rea, mcp):
    assert alignment(mcp)["state"] == "unknown"
    installed = rea.ok("doctor")["identity"]
    (rea.cwd / "link").symlink_to(rea.executable)
    found = alignment(mcp, expected_package_version=installed["cli_package_version"],
                      expected_catalog_digest=installed["catalog"]["digests"]["combined_sha256"],
                      expected_server_path=rea.cwd / "link")
    assert found == {"state": "aligned", "reasons": [], "remediation": None}


def test_any_mismatch_asks_for_a_restart(mcp):
    wrong = {"package_version_mismatch": {"expected_package_version": "0.0.1"},
             "catalog_digest_mismatch": {"expected_catalog_digest": "0" * 64},
             "registration_path_mismatch": {"expected_server_path": "/no/such/rea"}}
    for reason, expected in wrong.items():
        found = alignment(mcp, **expected)
        assert (found["state"], found["reasons"]) == ("mcp_server_restart_required", [reason])
    assert mcp.error("binary_session", expected_catalog_digest="abc")["code"] == "invalid_request"


def test_every_tool_is_explained_and_none_is_hidden(rea, mcp):
    rows = mcp.ok("binary_session")["tool_availability"]
    assert [row["name"] for row in rows] == sorted(mcp.tools)
    for row in rows:
        assert row["reason"] in REASONS
        assert row["available"] == (row["reason"] == "available") == (row["remediation"] is None)
    assert reasons(mcp)["import_evidence_bundle"] == "policy_disabled"
    assert reasons(rea.mcp(REA_EVIDENCE_ROOTS_JSON=[rea.cwd]))["import_evidence_bundle"] == "available"
    groups = mcp.ok("binary_session", brief=True)["tools_by_reason"]
    assert {name: reason for reason, group in groups.items() for name in group["tools"]} == reasons(mcp)


def test_opening_and_closing_announce_a_change_of_availability_not_of_names(rea, mcp):
    listing = mcp.result("tools/list")
    assert reasons(mcp)["inventory_artifact"] == "target_required" and mcp.received == []
    for tool, arguments, reason in [("open_binary", {"path": rea.cwd}, "available"),
                                    ("close_binary", {}, "target_required")]:
        mcp.ok(tool, **arguments)
        mcp.notification("notifications/tools/list_changed")
        assert reasons(mcp)["inventory_artifact"] == reason
        assert mcp.result("tools/list") == listing


def test_the_providers_do_not_depend_on_the_target(rea, mcp):
    (rea.cwd / "a.js").write_text("function main() {}")
    mcp.ok("open_binary", path=rea.cwd / "a.js")
    assert mcp.ok("binary_session")["providers"] == rea.ok("providers")["providers"]


def test_capabilities_name_their_providers_and_say_what_is_missing(rea):
    report = rea.ok("capabilities")
    ids = [provider["id"] for provider in report["providers"]]
    assert {"rea-artifact-graph", "rea-native", "rea-code"} <= set(ids)
    assert report["provider"]["id"] == "composite:" + "+".join(sorted(ids))
    rows = {row["operation"]: row for row in report["capabilities"]}
    assert rows["list_strings"]["available"] and rows["list_strings"]["pagination"] == "offset"
    assert rows["procedure_pseudo_code"]["available"]
    assert rows["extract_artifact"]["effects"]["may_write_filesystem"]
    assert not rows["inventory_artifact"]["effects"]["may_write_filesystem"]
