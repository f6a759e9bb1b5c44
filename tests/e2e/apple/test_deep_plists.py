"""libplist recurses without a limit, so every worker that uses it must refuse first."""
import json
import struct

import pytest
from packages import write, write_tree

DEPTH = 200_000


def binary(objects):
    offsets, body = [], b"bplist00"
    for each in objects:
        offsets.append(len(body))
        body += each
    table = struct.pack(f">{len(offsets)}I", *offsets)
    return body + table + struct.pack(">6xBBQQQ", 4, 4, len(objects), 0, len(body))


def xml(opening):
    return b'<plist version="1.0">' + opening * DEPTH + b"</array>" * DEPTH + b"</plist>"


@pytest.mark.parametrize("make, limit", [
    (lambda: xml(b"<array>"), "nested more than"),
    (lambda: xml(b"<array><!-- </array> -->"), "nested more than"),
    (lambda: binary([struct.pack(">BI", 0xA1, n + 1) for n in range(2000)] + [b"\x08"]), "nested more than"),
    (lambda: binary([struct.pack(">BII", 0xA2, n + 1, n + 1) for n in range(40)] + [b"\x08"]), "512 MiB"),
], ids=["xml", "comments", "binary", "doubling"])
def test_the_refusal_names_the_limit(rea, mcp, tmp_path, make, limit):
    bundle = write_tree(tmp_path / "Demo.app", {"Contents/Info.plist": make()})
    plist = write(tmp_path / "a.plist", make())
    assert limit in mcp.error("inspect_plist", target=plist)["message"]
    assert limit in mcp.error("open_binary", path=bundle)["message"]
    old = write_tree(tmp_path / "old", {"Contents/Info.plist": b"<plist><dict/></plist>"})
    result = rea.ok("diff", old, bundle)["evidence"]["normalized_result"]
    assert result["status"] == "unknown" and limit in json.dumps(result) and "crash" not in json.dumps(result)
