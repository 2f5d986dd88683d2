"""An automation's fixed calls in words, for a card or a list."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from countersign.errors import Problem
from countersign.messages import _, joined, listed
from countersign.workspace import lookup
from countersign.workspace.access import Workspace
from countersign.workspace.automations import calls
from countersign.workspace.automations.calls import SavedCall, Target
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Object
from countersign.workspace.views import saved_filters


def in_words(workspace: Workspace, call: SavedCall) -> str:
    """Return a message such as `Update the record that set it off: Close date = today`."""
    if not calls.restore(workspace, [call]):
        return _("It uses something that was removed, turned off or given another type.")
    obj = workspace.structure.get(Object, call.object_id)
    changes = joined(_changes(workspace, call), _("; "))
    if call.tool == "create_record":
        return _("Create a record of {object}: {changes}", object=obj.name, changes=changes)
    if call.condition:
        filters = saved_filters.in_words(workspace, obj, call.condition.filters, call.condition.match)
        which: str = _("every record of {object} with {filters}", object=obj.name, filters=filters)
    else:
        which = _records(workspace, obj, call.records)
    if call.tool == "delete_record":
        return _("Delete {records}", records=which)
    return _("Update {records}: {changes}", records=which, changes=changes)


def _changes(workspace: Workspace, call: SavedCall) -> Iterator[str]:
    places = {field.key: at for at, field in enumerate(workspace.fields_of_every_object())}
    for assignment in sorted(call.assignments, key=lambda assignment: places[assignment.path[0]]):
        field = calls.field_of(workspace, call, assignment)
        yield _setting(field.name, calls.value_of(workspace, field, assignment))
    for linking in call.links:
        side = calls.side_of(workspace, call, linking)
        add, remove = (
            _records(workspace, workspace.far_object(side), targets)
            for targets in (linking.add, linking.remove or ())
        )
        if linking.remove is None:
            yield _setting(side.name, add or None)
        elif add:
            yield _("add {records} to {relation}", records=add, relation=side.name)
        if remove:
            yield _("remove {records} from {relation}", records=remove, relation=side.name)
    if call.owner_id:
        yield _setting(_("Owner"), workspace.members[call.owner_id].name)


def _setting(name: str, value: object) -> str:
    if value is None:
        return _("clear {field}", field=name)
    if isinstance(value, bool):
        value = _("Yes") if value else _("No")
    return _("{field} = {value}", field=name, value=listed(value) if isinstance(value, list) else value)


def _records(workspace: Workspace, obj: Object, targets: Sequence[Target]) -> str:
    return listed(_record(workspace, obj, target) for target in targets)


def _record(workspace: Workspace, obj: Object, target: Target) -> str:
    if target is None:
        return _("the record that set it off")
    with suppress(Problem):
        return linked_records.mention(workspace, obj, lookup.find(workspace, obj, target))
    return target
