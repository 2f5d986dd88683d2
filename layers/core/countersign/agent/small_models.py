"""What `MODEL_TOOLS=small` changes, for a model of a few billion parameters.

Such a model talks about a call instead of making it, fills in every optional argument that it is shown, seldom
finds a tool on demand, and follows an example better than a rule.
"""

from dataclasses import replace

from countersign.agent.schemas import Schema
from countersign.models.messages import Reply, ToolSpec
from countersign.settings import settings
from countersign.workspace.access import Workspace

# The tools that it is shown. It keeps only these of their optional arguments, and must give those without a "?".
TOOLS = {
    "search_records": "",
    "query_data": "filters value? sort? direction",
    "aggregate_data": "filters value? field?",
    "create_record": "",
    "update_record": "",
    "delete_record": "",
    "bulk_assign_records": "filters value?",
    "create_field": "options?",
    "update_field": "name",
    "update_field_options": "add order?",
    "change_field_type": "",
    "delete_field": "",
    "create_object": "options?",
    "create_relation": "",
    "create_view": "type? filters? value? sort? direction group_by?",
    "link_records": "add",
}

MAX_CHOICES = 300

ANSWER = ToolSpec(
    "answer",
    "Ask which record or value is meant, or refuse. It reads and changes nothing.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)

EXAMPLES = """\
Examples, from another workspace:
where does anna live
{"name": "search_records", "arguments": {"query": "anna"}}
The Blue sofa has shipped.
{"name": "update_record", "arguments": {"object": "Orders", "record": "Blue sofa", \
"values": {"Status": "Shipped"}, "final": true}}
What have we been paid?
{"name": "aggregate_data", "arguments": {"object": "Orders", "op": "sum", \
"filters": [{"field": "Status", "op": "eq", "value": "Paid"}], "field": "Price"}}
New buyer: Leo Holm, of Bergen
{"name": "create_record", "arguments": {"object": "Buyers", "values": {"Name": "Leo Holm", "Town": "Bergen"}, \
"final": true}}
Noor should own the buyers in Oslo.
{"name": "bulk_assign_records", "arguments": {"object": "Buyers", "owner": "Noor", \
"filters": [{"field": "Town", "op": "eq", "value": "Oslo"}], "final": true}}
Get rid of all the orders.
{"name": "answer", "arguments": {"text": "I cannot delete records in bulk."}}
كم كتاب معار؟
{"name": "aggregate_data", "arguments": {"object": "الكتب", "op": "count", \
"filters": [{"field": "الوضع", "op": "eq", "value": "معار"}]}}
وش مكتوب عن كتاب الأيام؟
{"name": "search_records", "arguments": {"query": "الأيام"}}
غيّر ثمن كتاب الأيام إلى أربعين
{"name": "update_record", "arguments": {"object": "الكتب", "record": "الأيام", "values": {"الثمن": 40}, \
"final": true}}
Now for this workspace:"""


def chosen() -> bool:
    return settings().model_tools == "small"


def trimmed(spec: ToolSpec) -> ToolSpec:
    return (
        replace(spec, schema=_keeping(spec.schema, TOOLS[spec.name].split())) if spec.name in TOOLS else spec
    )


def choices(workspace: Workspace) -> dict[str, list[str]]:
    """The names that some arguments can take, by argument. Left free, the model copies one from an example."""
    objects = workspace.objects()
    relations = [side.name for obj in objects for side in workspace.sides(obj)]
    fields = [field.name for obj in objects for field in workspace.fields(obj)]
    columns = [*fields, *relations, "Owner", "Created at"]
    names = {
        "object": [obj.name for obj in objects],
        "relation": relations,
        "field": columns,
        "group_by": columns,
    }
    return {
        argument: list(dict.fromkeys(found)) for argument, found in names.items() if len(found) <= MAX_CHOICES
    }


def one_call_of(tools: list[ToolSpec], names: dict[str, list[str]]) -> Schema:
    """The schema of a reply that is a call and nothing else. A local server holds the model to it as it writes.

    The model does not read it, so it can list this workspace's names at no cost.
    """
    possible = (
        tool
        for tool in tools
        if all(names.get(argument, True) for argument in tool.schema.get("required", ()))
    )
    return {
        "anyOf": [
            {
                "type": "object",
                "properties": {
                    "name": {"const": tool.name},
                    "arguments": _naming(tool.schema, names) if tool.name in TOOLS else tool.schema,
                },
                "required": ["name", "arguments"],
            }
            for tool in possible
        ]
    }


def spoken(reply: Reply) -> Reply:
    """A call of `answer` stands for its text."""
    match reply.calls:
        case [call] if call.name == ANSWER.name and isinstance(text := call.arguments.get("text"), str):
            return reply.model_copy(update={"text": text, "calls": []})
    return reply


def _keeping(schema: Schema, kept: list[str]) -> Schema:
    if "items" in schema:
        return {**schema, "items": _keeping(schema["items"], kept)}
    if "properties" not in schema:
        return schema
    required = [name for name in schema["properties"] if name in schema.get("required", ()) or name in kept]
    optional = [name for name in schema["properties"] if f"{name}?" in kept and name not in required]
    properties = {name: _keeping(schema["properties"][name], kept) for name in required + optional}
    return {**schema, "properties": properties, "required": required}


def _naming(schema: Schema, names: dict[str, list[str]]) -> Schema:
    if "items" in schema:
        return {**schema, "items": _naming(schema["items"], names)}
    if "properties" not in schema:
        return schema
    properties = {
        name: {"enum": names[name]}
        if names.get(name) and part.get("anyOf", [part])[0].get("type") == "string"
        else _naming(part, names)
        for name, part in schema["properties"].items()
    }
    return {**schema, "properties": properties}
