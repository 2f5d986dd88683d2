"""A tool's JSON schema as a model is shown it. Every call pays for these tokens."""

from typing import Any

from countersign.workspace.names import ONLY_AT_THE_TOP

Schema = dict[str, Any]

# This keyword marks an argument that is published for programs, but that a model has no use for.
NOT_FOR_MODELS = "x-not-for-models"

# Size limits lie far above what a model writes, and the call's error states one that is passed.
_UNHELPFUL = {
    "$defs",
    ONLY_AT_THE_TOP,
    "title",
    "maxLength",
    "minLength",
    "maxItems",
    "minItems",
    "maxProperties",
}
_EMPTY: tuple[object, ...] = (None, False, "", [], {})


def terse(schema: Schema, definitions: Schema | None = None) -> Schema:
    """It keeps names, types, choices, ranges, descriptions and telling defaults, with references inlined.

    A model writes arguments in the order shown, so the object comes first, and then what is required.
    """
    definitions = schema.get("$defs", {}) if definitions is None else definitions
    kept = {key: value for key, value in schema.items() if key not in _UNHELPFUL}
    if kept.get("default", ...) is None:  # to leave it out is to give null
        choices = [branch for branch in kept.pop("anyOf", []) if branch != {"type": "null"}]
        kept = {**(choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}), **kept}
        del kept["default"]
        return terse(kept, definitions)
    if (name := kept.get("$ref", "").rpartition("/")[2]) in definitions:
        del kept["$ref"]
        others = {key: value for key, value in definitions.items() if key != name}
        return terse({**_nested(definitions[name]), **kept}, others)
    for key, value in list(kept.items()):
        if key == "$ref":  # a type that holds itself
            kept["type"] = "object"
            del kept[key]
        elif key == "properties":
            shown = (field for field in value if not value[field].get(NOT_FOR_MODELS))
            in_order = sorted(
                shown, key=lambda field: (field != "object", field not in kept.get("required", ()))
            )
            kept[key] = {field: terse(value[field], definitions) for field in in_order}
        elif key in ("anyOf", "oneOf", "prefixItems"):
            kept[key] = [terse(item, definitions) for item in value]
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            kept[key] = terse(value, definitions)
        elif key == "description":
            kept[key] = " ".join(value.split())
        elif (
            (key == "minimum" and value == 1)
            or (key == "default" and value in _EMPTY)
            or key == "additionalProperties"
        ):
            del kept[key]
    return kept


def _nested(schema: Schema) -> Schema:
    if "properties" not in schema:
        return schema
    return {
        **schema,
        "properties": {
            name: part for name, part in schema["properties"].items() if not part.get(ONLY_AT_THE_TOP)
        },
    }
