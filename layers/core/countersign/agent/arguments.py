"""Read a model's arguments as it meant them. Its habits are mended here, and its mistakes left to validation."""

import re
from contextlib import suppress
from typing import Any

from countersign.agent.schemas import Schema
from countersign.agent.tooling import Tier, Tool
from countersign.errors import Malformed
from countersign.models.messages import ToolCall
from countersign.text import load_json

FINAL = "final"  # on a write: nothing is left to do after this batch

_EXPLAINS_EMPTY_TEXT = re.compile(r'\b(empty|blank) (text|string)|""', re.IGNORECASE)


def takes_final(tool: Tool) -> bool:
    """A team's own tool may have an argument of that name, which then stays its own."""
    return tool.tier is not Tier.READ and FINAL not in tool.schema["properties"]


def marks_final(tool: Tool, call: ToolCall) -> bool:
    return takes_final(tool) and call.arguments.get(FINAL) in (True, "true")


def of_call(tool: Tool, call: ToolCall) -> dict[str, Any]:
    own = {
        name: value
        for name, value in call.arguments.items()
        if name != FINAL or name in tool.schema["properties"]
    }
    mended: dict[str, Any] = mend(tool.spec.schema, own)
    return mended


def mend(schema: Schema, value: Any) -> Any:
    """Drop the fillers given for optional arguments, and unpack a list or an object that came as JSON text."""
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(Malformed):
            value = load_json(value)
    if kind == "array" and value is not None:
        return [
            mend(schema.get("items", {}), item) for item in (value if isinstance(value, list) else [value])
        ]
    if isinstance(value, dict) and (properties := schema.get("properties")):
        optional = properties.keys() - schema.get("required", [])
        return {
            name: mend(properties.get(name, {}), item)
            for name, item in value.items()
            if not (name in optional and _is_filler(properties[name], item))
        }
    return value


def _is_filler(schema: Schema, value: Any) -> bool:
    """A model can mean something by empty text only where the description has told it what."""
    return value in (None, "null") or (
        value == "" and not _EXPLAINS_EMPTY_TEXT.search(schema.get("description", ""))
    )
