"""Declared hashes fail closed, unless a contradiction is to be recorded."""
import struct

import pytest
from native_programs import link_macho, link_pe
from packages import (
    Listing,
    asar_of,
    integrity_of,
    refusal,
    sha256,
    simple_tar,
    simple_zip,
    write,
    write_tree,
)

CONTINUE = ("--integrity-policy", "record-and-continue", "--integrity-continue-approved")
ENABLED = {"REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED": True}
ORIGINAL = {"integrity": integrity_of(b"original")}


def test_a_contradiction_has_both_hashes_and_its_siblings_continue(rea, tmp_path):
    files = {"bad.js": b"tampered", "good.js": b"fine"}
    asar = write(tmp_path / "app.asar", asar_of(files, {"bad.js": ORIGINAL}))
    with rea.mcp(**ENABLED) as mcp:
        continuing = {"integrity_policy": "record-and-continue", "integrity_continue_approved": True}
        result = mcp.ok("inventory_artifact", target=asar, **continuing)["normalized_result"]
        # The graph is now in memory, which must not excuse the next call.
        assert mcp.error("inventory_artifact", target=asar)["code"] == "artifact_integrity_mismatch"
    [found] = result["integrity_contradictions"]
    assert (found["logical_path"], found["unpacked"], found["trust"]) == (
        "bad.js",
        False,
        "observed-untrusted",
    )
    assert (found["declared_sha256"], found["observed_sha256"]) == (sha256(b"original"), sha256(b"tampered"))
    assert [entry["hash_status"] for entry in result["occurrences"]["items"]] == [
        "verified",
        "mismatched",
        "verified",
    ]


def test_the_first_mismatch_is_reported_and_their_number_is_bounded(rea, tmp_path):
    files = {f"{index:02}.js": bytes(index * 100_000) for index in range(1, 13)}
    asar = write(tmp_path / "app.asar", asar_of(files, dict.fromkeys(files, ORIGINAL)))
    assert rea.error("inventory-artifact", asar)["details"]["logical_path"] == "01.js"
    reason, message = refusal(rea, asar, *CONTINUE, **ENABLED)
    assert reason == "limit" and "--max-integrity-mismatches" in message
    listing = Listing(rea, asar, *CONTINUE, "--max-integrity-mismatches", 12, **ENABLED)
    assert len(listing.result["integrity_contradictions"]) == 12


@pytest.mark.parametrize("size, block", [(50, 0), (100, 0), (250, 1), (250, 2), (300, 2)])
def test_block_hashes_are_checked(rea, tmp_path, size, block):
    data = bytes(index % 251 for index in range(size))
    integrity = integrity_of(data, block_size=100)
    assert Listing(
        rea, write(tmp_path / "good.asar", asar_of({"a": data}, {"a": {"integrity": integrity}}))
    ).files
    right, integrity["blocks"][block] = integrity["blocks"][block], sha256(b"other")
    error = rea.error(
        "inventory-artifact",
        write(tmp_path / "bad.asar", asar_of({"a": data}, {"a": {"integrity": integrity}})),
    )
    assert f"Block {block} of" in error["message"]
    assert (error["details"]["declared_sha256"], error["details"]["calculated_sha256"]) == (
        sha256(b"other"),
        right,
    )


def test_a_header_may_count_its_padding(rea, tmp_path):
    text = b'{"files":{"a":{"size":1,"offset":"0"}}}\0'
    (tmp_path / "a.asar").write_bytes(struct.pack("<IIII", 4, 48, 44, 40) + text + b"x")
    assert rea.ok("inventory-artifact", "a.asar")["normalized_result"]["manifest"]["occurrence_count"] == 2


def test_contradictory_bytes_are_not_expanded(rea, tmp_path):
    files = {"bad.zip": simple_zip({"payload": b"x"}), "good.zip": simple_zip({"inner": b"y"})}
    asar = write(tmp_path / "app.asar", asar_of(files, {"bad.zip": ORIGINAL}))
    listing = Listing(rea, asar, *CONTINUE, "--expand-depth", 1, **ENABLED)
    assert set(listing.entries) == {"bad.zip", "good.zip", "good.zip/inner"}
    for command in (
        ["read-artifact", asar, "bad.zip/payload"],
        ["extract-artifact", asar, "out", "--glob", "good.zip"],
    ):
        assert rea.error(*command)["code"] == "artifact_integrity_mismatch"


@pytest.mark.parametrize(
    "pack", [write_tree, lambda path, files: write(path, simple_tar(files))], ids=["folder", "tar"]
)
def test_companions_are_checked_wherever_the_asar_is(rea, tmp_path, pack):
    tampered = simple_zip({"payload": b"x"})
    asar = asar_of(
        {"bad": b"original", "good": b"native"}, dict.fromkeys(["bad", "good"], {"unpacked": True})
    )
    root = pack(
        tmp_path / "root",
        {"app.asar.unpacked/good": b"native", "app.asar.unpacked/bad": tampered, "app.asar": asar},
    )
    details = rea.error("inventory-artifact", root, "--expand-depth", 1)["details"]
    assert (details["logical_path"], details["unpacked"]) == ("app.asar/bad", True)
    listing = Listing(rea, root, *CONTINUE, "--expand-depth", 2, **ENABLED)
    assert listing.files["app.asar/good"] == sha256(b"native")
    assert not [path for path in listing.entries if path.endswith("payload")]
    assert rea.ok("read-artifact", root, "app.asar/good")["normalized_result"]["content"] == "native"
    assert rea.error("read-artifact", root, "app.asar/bad")["code"] == "artifact_integrity_mismatch"


def with_pe_signature(program):
    optional = struct.unpack_from("<I", program, 0x3C)[0] + 24
    signed = bytearray(program + struct.pack("<IHH", 64, 0x200, 2).ljust(64, b"s"))
    struct.pack_into("<I", signed, optional + 64, 0x1234)
    struct.pack_into("<II", signed, optional + 144, len(program), 64)
    return bytes(signed)


def with_mach_o_signature(program):
    signed = bytearray(program + bytes(-len(program) % 16) + b"\xfa\xde\x0c\xc0".ljust(64, b"\0"))
    count, size = struct.unpack_from("<II", signed, 16)
    struct.pack_into("<II", signed, 16, count + 1, size + 16)
    struct.pack_into("<IIII", signed, 32 + size, 0x1D, 16, len(signed) - 64, 64)
    segment = signed.index(b"__LINKEDIT") + 24
    (start,) = struct.unpack_from("<Q", signed, segment + 8)
    struct.pack_into("<QQQ", signed, segment, 0x8000, start, len(signed) - start)
    return bytes(signed)


@pytest.mark.parametrize("link, sign", [(link_pe, with_pe_signature), (link_macho, with_mach_o_signature)])
def test_an_app_that_was_signed_after_packing(rea, tmp_path, link, sign):
    addon = link(tmp_path / "addon", "x86_64").read_bytes()

    def app(name, shipped, script=b"1"):
        asar = asar_of({"a.node": addon, "main.js": script}, {"a.node": {"unpacked": True}})
        return write(tmp_path / name, simple_zip({"app.asar.unpacked/a.node": shipped, "app.asar": asar}))

    def compared(old, new):
        return rea.ok("diff", old, new, *CONTINUE, **ENABLED)["evidence"]["normalized_result"]

    old, new = app("old.zip", sign(addon)), app("new.zip", sign(addon), b"2")
    error = rea.error("diff", old, new)
    assert error["code"] == "artifact_integrity_mismatch" and "signed after it was packed" in error["message"]
    assert "--integrity-continue-approved" in error["remediation"]["action"]
    result = compared(old, new)
    assert (result["status"], result["findings"][0]["path"]) == ("contradiction", "app.asar/main.js")
    assert {each["level"] for each in result["findings"] if each["kind"] == "contradiction"} == {"low"}

    patched = app("patched.zip", sign(addon.replace(b"check_licence", b"check_nothing")))
    first = compared(old, patched)["findings"][0]
    assert (first["kind"], first["level"]) == ("contradiction", "critical")
    again = app("again.zip", sign(addon.replace(b"check_licence", b"check_nothing")), b"2")
    assert compared(patched, again)["findings"][0]["path"] == "app.asar/main.js"


def test_link_targets_start_from_the_root(rea, tmp_path):
    links = {"a/b/near": "a/b/c", "a/b/far": "a/d/e", "top": "a/b/c", "a/b/out": "../x"}
    new = write(tmp_path / "new.asar",
                asar_of({"a/b/c": b""}, {path: {"link": to} for path, to in links.items()}))
    entries = Listing(rea, new).entries
    assert [entries[path]["link_target"] for path in links] == ["c", "../d/e", "a/b/c", "../../../x"]
    old = write(tmp_path / "old.asar", asar_of({"a/b/c": b""}))
    findings = rea.ok("diff", old, new)["evidence"]["normalized_result"]["findings"]
    assert [each["path"] for each in findings if each["kind"] == "outside_link"] == ["a/b/out"]
