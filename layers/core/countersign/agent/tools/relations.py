from pydantic import BaseModel

from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments, Flag, Name
from countersign.workspace.schema import relations
from countersign.workspace.schema.relations import RelationSpec
from countersign.workspace.structure import Cardinality, Side


class ListRelations(Arguments):
    object: str | None = None


class RelationSummary(BaseModel):
    object: str
    name: str
    related_object: str
    inverse_name: str
    cardinality: Cardinality
    active: bool
    passes_access: Flag = False
    required: Flag = False


class Relations(BaseModel):
    relations: list[RelationSummary]


@read_tool(needs="member")
def list_relations(workspace: Workspace, args: ListRelations) -> Relations:
    """List the relations of an object, or of all. Each reads from `object` to `related_object`."""
    objects = [workspace.object(args.object, inactive=True)] if args.object else workspace.objects()
    return Relations(
        relations=[
            RelationSummary(
                object=obj.name,
                name=side.name,
                related_object=workspace.far_object(side).name,
                inverse_name=side.opposite.name,
                cardinality=relations.oriented(side, side.relation.cardinality),
                active=side.relation.active,
                passes_access=side.relation.passes_access,
                required=side.required,
            )
            for obj in objects
            for side in workspace.sides(obj, inactive=True)
            if args.object or side.forward
        ]
    )


@write_tool("create", needs="relation.update", restructures=True, shows=("relation",))
def create_relation(draft: Draft, args: RelationSpec) -> Changed:
    """Relate two objects, or one to itself, so that their records can be linked."""
    relations.create(draft, args)
    return Changed(change=draft.change)


class OneRelation(Arguments):
    object: str
    relation: str


class UpdateRelation(OneRelation):
    name: Name | None = None
    inverse_name: Name | None = None
    """What the other object calls it."""
    cardinality: Cardinality | None = None
    """From `object` to the other. many_to_one: each record of `object` has one."""
    passes_access: bool | None = None
    """Whoever reads the one record may read its many."""
    required: bool | None = None
    """Each record of `object` needs a link."""


@write_tool("update", needs="relation.update", restructures=True, shows=("relation", "view"))
def update_relation(draft: Draft, args: UpdateRelation) -> Changed:
    """Rename a relation, or change its cardinality or whether it passes access. Its links are kept."""
    relations.update(
        draft,
        _side(draft, args),
        args.name,
        args.inverse_name,
        args.cardinality,
        args.passes_access,
        args.required,
    )
    return Changed(change=draft.change)


class ToggleRelationStatus(OneRelation):
    active: bool


@write_tool("update", needs="relation.update", restructures=True, shows=("relation",))
def toggle_relation_status(draft: Draft, args: ToggleRelationStatus) -> Changed:
    """Turn a relation off or back on. Its links are kept."""
    relations.set_active(draft, _side(draft, args), active=args.active)
    return Changed(change=draft.change)


@write_tool(
    "delete", needs="relation.update", tier=Tier.DANGER, restructures=True, shows=("relation", "link", "view")
)
def delete_relation(draft: Draft, args: OneRelation) -> Changed:
    """Delete a relation and its links. No record is deleted."""
    relations.delete(draft, _side(draft, args))
    return Changed(change=draft.change)


def _side(draft: Draft, args: OneRelation) -> Side:
    return draft.side(draft.object(args.object), args.relation, inactive=True)
