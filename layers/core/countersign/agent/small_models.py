"""What `MODEL_TOOLS=small` changes, for a model of a few billion parameters.

Such a model fills in every optional argument that it is shown, seldom finds a tool on demand, and follows an
example better than a rule.
"""

from collections.abc import Collection
from dataclasses import replace

from countersign.agent.schemas import Schema
from countersign.models.messages import ToolSpec
from countersign.settings import settings

_FILTERS = ("filters", "field", "op", "value")

# The tools that it is shown, each with the optional arguments that it keeps, at any depth.
TOOLS: dict[str, tuple[str, ...]] = {
    "search_records": (),
    "query_data": (*_FILTERS, "sort", "direction"),
    "aggregate_data": _FILTERS,
    "create_record": (),
    "update_record": (),
    "delete_record": (),
    "link_records": ("add",),
    "bulk_assign_records": _FILTERS,
    "create_field": ("options",),
    "update_field": ("name",),
    "update_field_options": ("add", "order"),
    "change_field_type": (),
    "delete_field": (),
    "create_object": ("options",),
    "create_relation": (),
    "create_view": (*_FILTERS, "type", "sort", "direction", "group_by"),
}

EXAMPLES = """\
Examples, from another workspace:
User: where does anna live
Call: {"name": "search_records", "arguments": {"query": "anna"}}
User: The Blue sofa order has shipped.
Call: {"name": "update_record", "arguments": {"object": "Orders", "record": "Blue sofa", \
"values": {"Status": "Shipped"}, "final": true}}
User: What are the unpaid orders worth?
Call: {"name": "aggregate_data", "arguments": {"object": "Orders", "op": "sum", "field": "Price", \
"filters": [{"field": "Status", "op": "eq", "value": "Unpaid"}]}}
User: كم كتاب معار؟
Call: {"name": "aggregate_data", "arguments": {"object": "الكتب", "op": "count", \
"filters": [{"field": "الوضع", "op": "eq", "value": "معار"}]}}
User: رجع كتاب الأيام
Call: {"name": "update_record", "arguments": {"object": "الكتب", "record": "الأيام", \
"values": {"الوضع": "على الرف"}, "final": true}}
User: Get rid of all the orders.
Answer: I cannot delete records in bulk.
Now for this workspace:"""


def chosen() -> bool:
    return settings().model_tools == "small"


def trimmed(spec: ToolSpec) -> ToolSpec:
    return replace(spec, schema=_keeping(spec.schema, TOOLS[spec.name])) if spec.name in TOOLS else spec


def _keeping(schema: Schema, optional: Collection[str]) -> Schema:
    if "items" in schema:
        return {**schema, "items": _keeping(schema["items"], optional)}
    if "properties" not in schema:
        return schema
    kept = {*optional, *schema.get("required", ())}
    properties = {name: _keeping(one, optional) for name, one in schema["properties"].items() if name in kept}
    return {**schema, "properties": properties}
