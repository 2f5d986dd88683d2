"""Judge a write by the approval rules. It goes by what the draft did, so every way in meets the same rules."""

from collections.abc import Iterator
from uuid import UUID

from countersign.approvals.rules import conditions
from countersign.errors import Conflict
from countersign.messages import _
from countersign.workspace import computed
from countersign.workspace.drafts import Draft
from countersign.workspace.footprint import Footprint
from countersign.workspace.structure import Automation, Entity, Field, Object, Relation, Rule, View

Use = tuple[str, UUID | None]  # a tool, and an object that it acts on

# The tool whose work it is to change this part of an entity. Any other part belongs to update_<kind>.
_TOOLS_BY_PART = {
    ("field", "type"): "change_field_type",
    ("field", "options"): "update_field_options",
    ("field", "active"): "toggle_field_status",
    ("object", "active"): "toggle_object_status",
    ("object", "layout"): "update_table_config",
    ("relation", "active"): "toggle_relation_status",
}


def holding(draft: Draft, tool: str) -> list[Rule]:
    """Return the rules that hold this write, which has been made but not committed."""
    rules = draft.structure.live(Rule)
    if not (rules and draft.change):
        return []
    _keep_whole(rules, draft)
    uses = _uses(draft, tool)
    held = {rule.id for rule in rules if _holds_outright(rule, uses, draft.footprint)}
    held |= conditions.met(draft, [rule for rule in rules if rule.filters and rule.id not in held])
    return [rule for rule in rules if rule.id in held]


def _keep_whole(rules: list[Rule], draft: Draft) -> None:
    """Refuse to take away what a rule depends on, which would be a way round it."""
    for old, new in draft.footprint.entities:
        for rule in rules:
            if old and (
                rule.is_broken_by(old, new)
                or _closes_far_end(draft, rule, old, new)
                or _undermines(draft, rule, old, new)
            ):
                message = _(
                    "The approval rule {rule} depends on {name}. An admin must change that rule first.",
                    rule=rule.name,
                    name=old.name,
                )
                raise Conflict("used_by_rule", message, rule=rule.name)


def _undermines(draft: Draft, rule: Rule, old: Entity, new: Entity) -> bool:
    """Whether the edit rewrites or breaks a computed field that the rule depends on."""
    structure = draft.structure
    used = [field for field in structure.computed_fields() if field.id in rule.uses]
    beneath = (source for field in used for source in structure.sources(field) if isinstance(source, Field))
    return any(
        computed.redefines(field, old, new)
        or (computed.changes_input(field, old, new) and computed.is_broken(structure, field))
        for field in [*used, *beneath]
        if field.computed
    )


def _closes_far_end(draft: Draft, rule: Rule, old: Entity, new: Entity) -> bool:
    """Whether the edit turns off an object that the rule reaches by a relation."""
    if not (isinstance(old, Object) and isinstance(new, Object) and old.active and not new.active):
        return False
    return any(side.relation.id in rule.uses for side in draft.structure.sides(old))


def _holds_outright(rule: Rule, uses: set[Use], footprint: Footprint) -> bool:
    """A rule that names an object and nothing more holds every change to its records."""
    if rule.tools or rule.filters:
        return any((tool, rule.object_id) in uses for tool in rule.tools)
    wholesale = any(  # a field's values, or a relation's links, go and come back with it
        old
        and old.deleted != new.deleted
        and isinstance(new, Field | Relation)
        and rule.object_id in _objects_of(new)
        for old, new in footprint.entities
    )
    return wholesale or rule.object_id in footprint.records or ("link_records", rule.object_id) in uses


def _uses(draft: Draft, tool: str) -> set[Use]:
    """The tool that was called, and those whose work it did: to undo a new field is to delete a field."""
    done = set(_work_done(draft))
    objects = {object_id for _tool, object_id in done} | {draft.subject.id if draft.subject else None}
    done |= {(tool, object_id) for object_id in objects}
    return done | {(used, None) for used, _object_id in done}


def _work_done(draft: Draft) -> Iterator[Use]:
    footprint = draft.footprint
    for object_id, touched in footprint.records.items():
        yield from ((f"{verb}_record", object_id) for verb in touched.verbs)
        if "update" in touched.verbs and "owner" in touched.keys:
            yield "bulk_assign_records", object_id
    for relation_id in footprint.relations:
        yield from (("link_records", end) for end in _objects_of(draft.structure.get(Relation, relation_id)))
    for old, new in footprint.entities:
        yield from ((tool, object_id) for tool in _tools_for(old, new) for object_id in _objects_of(new))


def _tools_for(old: Entity | None, new: Entity) -> set[str]:
    if old is None or old.deleted != new.deleted:
        return {f"{'delete' if new.deleted else 'create'}_{new.kind}"}
    parts = [part for part, value in new.state.items() if old.state[part] != value]
    return {_TOOLS_BY_PART.get((new.kind, part), f"update_{new.kind}") for part in parts}


def _objects_of(entity: Entity) -> list[UUID | None]:
    match entity:
        case Object():
            return [entity.id]
        case Field() | View():
            return [entity.object_id]
        case Relation():
            return [entity.source_id, entity.target_id]
        case Automation():
            return [entity.target_id, entity.object_id]
    return [None]
