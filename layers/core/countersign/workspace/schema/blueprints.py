"""A whole system of objects, relations and views, built as one change."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from annotated_types import MaxLen

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.workspace import names, views
from countersign.workspace.drafts import Difference, Draft
from countersign.workspace.names import Arguments
from countersign.workspace.schema import objects, relations
from countersign.workspace.schema.objects import ObjectSpec
from countersign.workspace.schema.relations import RelationSpec
from countersign.workspace.structure import Object
from countersign.workspace.views import ViewSpec

# What one card can still show to a person who is to read it.
MAX_BLUEPRINT_OBJECTS = 20
MAX_BLUEPRINT_RELATIONS = 60
MAX_BLUEPRINT_VIEWS = 60
MAX_NAMED = 6


class Blueprint(Arguments):
    objects: Annotated[list[ObjectSpec], MaxLen(MAX_BLUEPRINT_OBJECTS)] = []
    relations: Annotated[list[RelationSpec], MaxLen(MAX_BLUEPRINT_RELATIONS)] = []
    """Between new or existing objects. A relation needs no field."""
    views: Annotated[list[ViewSpec], MaxLen(MAX_BLUEPRINT_VIEWS)] = []


def build(draft: Draft, blueprint: Blueprint) -> None:
    """Create the blueprint's objects, then its relations, then its views."""
    if blueprint.relations:
        draft.caller.require("relation.update")
    touched = [_add_object(draft, spec) for spec in blueprint.objects]
    for relation in blueprint.relations:
        with _part(
            draft,
            _(
                "The relation of {source} to {target}",
                source=relation.source_object,
                target=relation.target_object,
            ),
        ):
            touched.append(draft.structure.get(Object, relations.create(draft, relation).source_id))
    touched += [_add_view(draft, spec) for spec in blueprint.views]
    if not touched:
        raise Invalid("invalid_arguments", _("A blueprint needs at least one object, relation or view."))
    named = list(dict.fromkeys(obj.name for obj in touched))
    draft.describe(touched[0], _("Build {objects}", objects=names.listing(named, MAX_NAMED)))


def _add_object(draft: Draft, spec: ObjectSpec) -> Object:
    draft.show(spec.name, None, spec.description or _("new object"))
    with _part(draft, _("The object {name}", name=spec.name)) as shown:
        obj = objects.create(draft, spec)
    for line in shown:
        line.field = f"{obj.name}: {line.field}"
    return obj


def _add_view(draft: Draft, spec: ViewSpec) -> Object:
    """Create a view, and give it a single row of the card."""
    with _part(draft, _("The view {name}", name=spec.name)) as shown:
        view = views.create(draft, spec)
    obj = draft.structure.get(Object, view.object_id)
    settings = shown[1:]  # the first is its name
    del draft.preview.changes[-len(shown) :]
    heading = _("{object}: view {view}", object=obj.name, view=view.name)
    draft.show(heading, None, "; ".join(f"{line.field}: {line.after}" for line in settings))
    return obj


@contextmanager
def _part(draft: Draft, what: str) -> Iterator[list[Difference]]:
    """Make any problem in the block name this part. Afterwards, the list holds the rows that it put on the card."""
    shown: list[Difference] = []
    start = len(draft.preview.changes)
    try:
        yield shown
    except Problem as problem:
        problem.message = _("{part}: {fault}", part=what, fault=problem.message)
        raise
    shown += draft.preview.changes[start:]
