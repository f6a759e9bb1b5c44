"""For every tool: a misspelt member is refused at any depth, and no refusal repeats a value."""
import json
from typing import Any, Iterator

MARKER = "s3cr3t value"
NUMBER = 987654321987
Schema = dict[str, Any]


def choices_of(schema: Schema) -> list[Schema]:
    """An object comes first, since a string in its place may be a path, which needs a grant."""
    return sorted(schema.get("anyOf", [schema]), key=lambda choice: choice["type"] != "object")


def sound(schema: Schema) -> Any:
    """The least that fits `schema`."""
    schema = choices_of(schema)[0]
    kind = schema["type"]
    if "enum" in schema:
        return schema["enum"][0]
    if kind == "object":
        return {name: sound(schema["properties"][name]) for name in schema.get("required", [])}
    if kind == "array":
        return [sound(schema["items"])] * schema.get("minItems", 0)
    return {"string": "a" * max(schema.get("minLength", 1), 1), "boolean": True}.get(
        kind, schema.get("minimum", 1))


def faults(schema: Schema) -> Iterator[Any]:
    """Values that fit `schema` but for one place."""
    kinds = [choice["type"] for choice in choices_of(schema)]
    schema = choices_of(schema)[0]
    if "string" not in kinds or "enum" in schema:
        yield MARKER
    if not {"integer", "number"} & set(kinds) or schema.get("maximum", NUMBER) < NUMBER:
        yield NUMBER
    if kinds[0] == "array":
        yield from ([item] for item in faults(schema["items"]))
    if kinds[0] == "object" and "properties" in schema:
        assert schema["additionalProperties"] is False
        yield sound(schema) | {"misspelt": MARKER}
        yield sound(schema) | {f"KEY={MARKER}": 1}
        for name, member in schema["properties"].items():
            yield from (sound(schema) | {name: fault} for fault in faults(member))


def test_every_fault_is_refused_without_its_value(mcp: Any) -> None:
    tried = 0
    for tool in mcp.result("tools/list")["tools"]:
        for arguments in faults(tool["inputSchema"]):
            if not isinstance(arguments, dict):
                continue
            reply = mcp.request("tools/call", {"name": tool["name"], "arguments": arguments})
            text = json.dumps(reply)
            assert '"invalid_request"' in text and '"field"' in text, (tool["name"], arguments, text)
            assert "s3cr3t" not in text and str(NUMBER) not in text, (tool["name"], text)
            tried += 1
    assert tried > 500
