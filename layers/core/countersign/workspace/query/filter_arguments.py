"""A filter as a caller gives it, by names."""

from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError, ValidationInfo, field_validator

from countersign.errors import Invalid, Malformed
from countersign.messages import _
from countersign.text import load_json
from countersign.workspace import names
from countersign.workspace.limits import MAX_FILTER_DEPTH, MAX_INNER_FILTERS, check_limit
from countersign.workspace.names import Arguments
from countersign.workspace.structure import NESTING

Op = Literal[
    "eq",
    "ne",
    "lt",
    "lte",
    "gt",
    "gte",
    "between",
    "in",
    "not_in",
    "contains",
    "starts_with",
    "empty",
    "not_empty",
    "some",
    "none",
]
Match = Literal["all", "any"]


class Filter(Arguments):
    field: str
    """A field, a relation or "Relation.Field"."""
    op: Op
    value: Any = None
    """For some and none on a relation: filters that one linked record meets. May be "me", "today", or a period
    such as "this month" or "last 30 days". Older than a year is lt "1 year ago"."""

    @field_validator("value")
    @classmethod
    def _as_list(cls, value: Any, info: ValidationInfo) -> Any:
        """Accept a list as JSON text, and a list of one as its item, because models send those."""
        op = info.data.get("op")
        if op not in ("between", "in", "not_in", *NESTING):
            return value
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            try:
                value = load_json(value)
            except Malformed:
                return value  # refused later: as one value, a broken list would quietly match nothing
        return value if op == "between" or value is None or isinstance(value, list) else [value]

    @property
    def inner(self) -> "list[Filter]":
        """The filters of `some` or `none`. They are parsed here so that the schema need not be recursive."""
        if self.op not in NESTING or self.value is None:
            return []
        try:
            return _FILTERS.validate_python(self.value)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, ["value", *fault["loc"]]))
            raise Invalid(
                "invalid_filter",
                _(
                    "The condition on the records of {relation} cannot be read.",
                    relation=names.quoted(self.field),
                ),
                field=self.field,
            ).advising(
                f"{self.op} on {names.quoted(self.field)} needs a list of filters on the linked record, each "
                f"with field, op and value ({place}: {fault['msg']}). For a list of values, use in or not_in.",
            ) from None


_FILTERS = TypeAdapter(list[Filter])


def check_size(filters: list[Filter]) -> None:
    """Refuse too many nested filters. It goes one level at a time, so that nothing beyond the limits is parsed."""
    depth = count = 0
    while nesting := [given for given in filters if given.op in NESTING]:
        check_limit(depth := depth + 1, MAX_FILTER_DEPTH, _("levels of conditions on linked records"))
        filters = [inner for outer in nesting for inner in outer.inner]
        check_limit(
            count := count + len(filters), MAX_INNER_FILTERS, _("filters inside conditions on linked records")
        )
