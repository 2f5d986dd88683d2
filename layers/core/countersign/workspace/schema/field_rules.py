"""A field's default, its range and the conditions under which it is required: as they are given, kept and shown."""

from typing import Annotated, Any

from annotated_types import MaxLen
from pydantic import Field as Described

from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import digest
from countersign.workspace import constraints, storage, values
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import progress
from countersign.workspace.constraints import Constraints
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FILTERS
from countersign.workspace.names import ONLY_AT_THE_TOP, Arguments
from countersign.workspace.query.filters import Filter
from countersign.workspace.records import defaults
from countersign.workspace.schema import conditions
from countersign.workspace.storage import numbering
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import type_of
from countersign.workspace.views import saved_filters

NONE = dict.fromkeys(["default", "min", "max", "required_when"])


def detail() -> Any:
    """Declare an argument that a model is shown for one field, and not for each field of a new object."""
    return Described(default=None, json_schema_extra={ONLY_AT_THE_TOP: True})


class FieldRules(Arguments):
    # One that is left out or null stays as it is. An empty one is removed.
    default: Any = detail()
    """For a date also "today" or "in 30 days"."""
    min: str | None = detail()
    max: str | None = detail()
    required_when: Annotated[list[Filter], MaxLen(MAX_FILTERS)] | None = detail()


def with_rules(draft: Draft, obj: Object, field: Field, given: FieldRules) -> Field:
    if not (named := [name for name in NONE if getattr(given, name) is not None]):
        return field
    if field.computed:
        raise _bad(
            field, _("{field} is computed, so it takes no default, range or requirement.", field=field.name)
        )
    changes: dict[str, Any] = {
        end: _bound(draft, field, getattr(given, end)) for end in ("min", "max") if end in named
    }
    if "default" in named:
        changes["default"] = defaults.parse(draft, field, given.default)
    if given.required_when is not None:
        changes["required_when"] = (
            conditions.save(draft, obj, given.required_when) if given.required_when else None
        )
    new = field.changed(**changes)
    _check(draft, new)
    return new


def show(draft: Draft, obj: Object, old: Field | None, new: Field) -> None:
    before, after = _shown(draft, obj, old) if old else {}, _shown(draft, obj, new)
    for heading, value in after.items():
        draft.show(_("{field}: {setting}", field=new.name, setting=heading), before.get(heading), value)


def warn_of_misfits(draft: Draft, obj: Object, old: Field | None, new: Field) -> None:
    """Count the records that the caller may read and that the field's new rules would have refused."""
    unchanged = old and (old.min, old.max, old.required_when) == (new.min, new.max, new.required_when)
    if unchanged or not (rules := Constraints(draft, [new])):
        return
    progress.expect(progress.Size(numbering.live_records(draft.tx, obj)))
    readable = (record for batch in storage.scan(draft.tx, obj) for record in draft.readable(obj, batch))
    if count := draft.pin(
        f"misfits:{digest(new.state)}", lambda: sum(any(rules.faults(None, one.data)) for one in readable)
    ):
        draft.warn(_("Records that do not meet this now: {count:,}. They stay as they are.", count=count))


def _bound(workspace: Workspace, field: Field, given: str) -> Any:
    if given and not type_of(field).has_extremes:
        raise _bad(field, _("{field}: only numbers and dates have a range.", field=field.name))
    if type_of(field).temporal and (parsed := defaults.parse(workspace, field, given)) and parsed.relative:
        raise _bad(field, _("{field}: a range needs fixed dates.", field=field.name))
    return values.parse(field, given, workspace.conventions)


def _check(workspace: Workspace, field: Field) -> None:
    default = defaults.value_of(workspace, field) if field.default else None
    for stored in (field.min, default):
        if stored is not None and (fault := constraints.out_of_range(workspace, field, stored)):
            raise fault
    if any(workspace.structure.get(Field, key).computed for key in field.condition_ids):
        raise _bad(field, _("{field} cannot be required because of a computed field.", field=field.name))


def _shown(workspace: Workspace, obj: Object, field: Field) -> dict[str, Any]:
    when = field.required_when.filters if field.required_when else ()
    return {
        _("default"): defaults.shown(workspace, field),
        _("min"): values.show(field, field.min, workspace.conventions),
        _("max"): values.show(field, field.max, workspace.conventions),
        _("required when"): saved_filters.in_words(workspace, obj, when) or None,
    }


def _bad(field: Field, message: str) -> Invalid:
    return Invalid("invalid_field", message, field=field.name)
