"""What a name in a filter, a sort or a grouping means: a column, a relation, or a column across one."""

from contextlib import suppress
from typing import NamedTuple

from countersign.errors import NotFound
from countersign.messages import _, joined, listed
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_NAME
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.system_fields import SYSTEM_FIELDS, SystemField, system_field

Column = Field | SystemField


class Path(NamedTuple):
    """A column, a relation or, with both, a column of the relation's far object."""

    side: Side | None
    column: Column | None

    @property
    def name(self) -> str:
        return ".".join(part.name for part in self if part)


def column(workspace: Workspace, obj: Object, name: str) -> Column:
    """Find a field or a system field. An object's own field wins over a system field of the same name."""
    own = names.matching(name, workspace.fields(obj))
    try:
        return (None if own else system_field(name)) or workspace.field(obj, name)
    except NotFound:
        raise _unknown(workspace, obj, name, []) from None


def path(workspace: Workspace, obj: Object, name: str) -> Path:
    """Find what a name means.

    A whole name wins over one that is split at a dot, a field over a relation, and that over a system field.
    """
    sides = workspace.sides(obj)
    if names.matching(name, sides) and not names.matching(name, workspace.fields(obj)):
        return Path(workspace.side(obj, name), None)
    with suppress(NotFound):
        return Path(None, column(workspace, obj, name))
    with suppress(NotFound):
        return Path(workspace.side(obj, name), None)
    unknown = _unknown(workspace, obj, name, sides)
    for dot in (index for index, character in enumerate(name[: MAX_NAME + 1]) if character == "."):
        with suppress(NotFound):
            side = workspace.side(obj, name[:dot])
            try:
                return Path(side, column(workspace, workspace.far_object(side), name[dot + 1 :]))
            except NotFound as missing:
                unknown = missing
    raise unknown


def end(workspace: Workspace, found: Path) -> Column:
    """Return the column that gives the path its values. A relation alone stands for its records' titles."""
    if found.column:
        return found.column
    assert found.side
    return workspace.title_field(workspace.far_object(found.side))


def _unknown(workspace: Workspace, obj: Object, name: str, sides: list[Side]) -> NotFound:
    fields = [field.name for field in workspace.fields(obj)]
    system = [field.name for field in SYSTEM_FIELDS]
    known = listed([names.listing(fields), *system])
    sentences = [
        _(
            "{object} has no field named {name}. The fields are: {fields}.",
            object=obj.name,
            name=names.quoted(name),
            fields=known,
        )
    ]
    if relations := [side.name for side in sides]:
        sentences.append(_("The relations are: {relations}.", relations=names.listing(relations)))
    missing = NotFound("not_found", joined(sentences), choices=[*fields[: names.MAX_SUGGESTED], *system])
    return missing.advising("Give a relation alone or as Relation.Field.") if sides else missing
