"""An automation's fixed calls as a caller gives them, by names."""

from typing import Annotated, Any, Literal, NamedTuple

from annotated_types import MaxLen
from pydantic import ValidationError

from countersign.errors import Invalid, explain
from countersign.identity.roles import Verb
from countersign.messages import _
from countersign.workspace.limits import MAX_FIELDS, MAX_FILTERS
from countersign.workspace.names import Arguments
from countersign.workspace.query.filters import Filter, Match

MAX_CALLS = 10
MAX_RECORDS = 20  # in one list

TRIGGER = {
    "trigger": "record"
}  # an object, where a record is otherwise text, so that no title can pass for it

ToolName = Literal[
    "create_record",
    "update_record",
    "delete_record",
    "link_records",
    "bulk_update_records",
    "bulk_assign_records",
]


class Signature(NamedTuple):
    verb: Verb
    required: set[str]
    optional: set[str]


_SELECTION = {"records", "filters", "match"}
SIGNATURES: dict[ToolName, Signature] = {
    "create_record": Signature("create", {"object", "values"}, {"owner"}),
    "update_record": Signature("update", {"object", "record", "values"}, set()),
    "delete_record": Signature("delete", {"object", "record"}, set()),
    "link_records": Signature("update", {"object", "record", "relation"}, {"add", "remove"}),
    "bulk_update_records": Signature("update", {"object", "values"}, _SELECTION),
    "bulk_assign_records": Signature("update", {"object", "owner"}, _SELECTION),
}

Records = Annotated[list[Any], MaxLen(MAX_RECORDS)]


class CallArguments(Arguments):
    """All that any of the tools takes."""

    object: str = ""
    record: Any = None
    records: Records = []
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] = []
    match: Match = "all"
    values: Annotated[dict[str, Any], MaxLen(MAX_FIELDS)] = {}
    owner: str | None = None
    relation: str | None = None
    add: Records = []
    remove: Records = []


class FixedCall(Arguments):
    tool: ToolName
    args: dict[str, Any]
    """The tool's own. In place of a record, {"trigger": "record"} is the one that set the trigger off."""

    def parsed(self) -> CallArguments:
        _verb, required, optional = SIGNATURES[self.tool]
        try:
            args = CallArguments.model_validate(self.args)
        except ValidationError as error:
            raise self._refusal(_("{faults}.", faults=explain(error))) from None
        given = {name for name in args.model_fields_set if getattr(args, name) not in (None, "", [], {})}
        if "values" in required - given:
            raise self._refusal(_("An action needs at least one value to set."))
        if "filters" in optional and bool(args.records) == bool(args.filters):
            raise self._refusal(_("An action on many records needs either a list of them or conditions."))
        if args.relation and not (args.add or args.remove):
            raise self._refusal(_("An action on links needs a record to link or to unlink."))
        if not required <= given <= required | optional:
            raise self._refusal(
                _("An action lacks something that it needs, or has something that it does not take.")
            )
        return args

    def _refusal(self, message: str) -> Invalid:
        _verb, required, optional = SIGNATURES[self.tool]
        return Invalid("invalid_arguments", message).advising(
            f"{self.tool} needs: {', '.join(sorted(required))}. "
            f"It also takes: {', '.join(sorted(optional)) or 'nothing'}. "
            'A bulk call needs either records or filters, and a link add or remove. {"trigger": "record"} is a record.'
        )
