"""Save, delete and show approval rules. No tool reaches this, so no agent can change a rule."""

from collections.abc import Mapping
from typing import Annotated, Self
from uuid import UUID, uuid4

from pydantic import BaseModel, Field, StrictBool, model_validator

from countersign.approvals import guard
from countersign.approvals.rules import conditions
from countersign.approvals.tools import Tool, pick
from countersign.errors import Invalid, NotFound
from countersign.identity import roles
from countersign.identity.callers import active_caller
from countersign.messages import _, listed, ngettext
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import locks
from countersign.workspace.limits import check_limit
from countersign.workspace.query import queries
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.query.queries import Query
from countersign.workspace.structure import Object, Rule, SavedFilter
from countersign.workspace.views import saved_filters

MAX_RULES = 200
MAX_APPROVERS = 50
MAX_SIGNATURES = 10

Text = Annotated[str, Field(max_length=400)]


class Terms(BaseModel, extra="forbid"):
    """What a rule holds, and who releases it. Objects, fields, roles and people go by name."""

    object: Text | None = None
    filters: list[Filter] = []
    match: Match = "all"
    tools: Annotated[list[Text], Field(max_length=100)] = []
    approver_role: Text | None = None
    approvers: Annotated[list[Text], Field(max_length=MAX_APPROVERS)] = []
    manager: StrictBool = False
    count: Annotated[int, Field(strict=True, ge=1, le=MAX_SIGNATURES)] = 1


class NewRule(Terms):
    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.object or self.tools):
            raise ValueError(_("A rule needs an object or a tool to hold"))
        if self.filters and not self.object:
            raise ValueError(_("A rule with filters needs an object"))
        if sum(map(bool, [self.approver_role, self.approvers, self.manager])) != 1:
            raise ValueError(_("A rule needs one kind of approver: a role, named people or the manager"))
        return self


class ShownRule(Terms):
    name: str
    condition: str  # its filters in words


def save(workspace: Workspace, name: str, given: NewRule, tools: Mapping[str, Tool]) -> Rule:
    """Create the rule or replace the one of this name. It waits for the writes that are under way."""
    _lock(workspace)
    rules = workspace.structure.live(Rule)
    old = next(iter(names.matching(name, rules)), None)
    check_limit(len(rules) + (old is None), MAX_RULES, _("approval rules"))
    obj = workspace.object(given.object) if given.object else None
    rule = Rule(
        id=old.id if old else uuid4(),
        version=old.version + 1 if old else 1,
        name=name,
        object_id=obj and obj.id,
        filters=_saved_filters(workspace, obj, given.filters) if obj else (),
        match=given.match,
        tools=tuple(dict.fromkeys(_writing_tool(tool, tools) for tool in given.tools)),
        approver_role_id=roles.id_of(workspace.tx, given.approver_role) if given.approver_role else None,
        approver_ids=tuple(dict.fromkeys(_member_id(workspace, person) for person in given.approvers)),
        manager=given.manager,
        count=given.count,
    )
    workspace.structure.put(rule)
    _require_enough_approvers(workspace, rule, obj)
    return rule


def delete(workspace: Workspace, name: str) -> Rule:
    _lock(workspace)
    for rule in names.matching(name, workspace.structure.live(Rule)):
        workspace.structure.put(rule.changed(deleted=True, version=rule.version + 1))
        return rule
    raise NotFound("rule_not_found", _("There is no approval rule named {name}.", name=names.quoted(name)))


def visible(workspace: Workspace) -> list[ShownRule]:
    """The rules by name. Whoever manages them gets all, and anyone else those whose terms they may see."""
    role_names = _role_names(workspace)
    manages = "workspace.manage" in workspace.caller.role.permissions
    reader = conditions.seeing_everything(workspace) if manages else workspace
    rules = sorted(workspace.structure.live(Rule), key=lambda rule: rule.name)
    return [_shown(reader, rule, role_names) for rule in rules if reader.may_see(rule)]


def shown(workspace: Workspace, rule: Rule) -> ShownRule:
    return _shown(conditions.seeing_everything(workspace), rule, _role_names(workspace))


def _shown(workspace: Workspace, rule: Rule, role_names: dict[UUID | None, str]) -> ShownRule:
    obj = workspace.structure.get(Object, rule.object_id) if rule.object_id else None
    return ShownRule(
        name=rule.name,
        object=obj and obj.name,
        filters=(obj and conditions.by_name(workspace, obj, rule)) or [],
        match=rule.match,
        condition=workspace.translate(saved_filters.in_words(workspace, obj, rule.filters, rule.match))
        if obj
        else "",
        tools=list(rule.tools),
        approver_role=role_names.get(rule.approver_role_id),
        approvers=[_member_name(workspace, member_id) for member_id in rule.approver_ids],
        manager=rule.manager,
        count=rule.count,
    )


def _lock(workspace: Workspace) -> None:
    locks.take(workspace.tx, workspace.structure, [locks.on_rules(exclusive=True)])
    workspace.tx.flush()


def _saved_filters(workspace: Workspace, obj: Object, given: list[Filter]) -> tuple[SavedFilter, ...]:
    queries.run(workspace, obj, Query(filters=given, limit=1))  # what a query would refuse is not saved
    return tuple(saved_filters.save(workspace, obj, one_filter) for one_filter in given)


def _writing_tool(name: str, tools: Mapping[str, Tool]) -> str:
    try:
        writes = guard.needs_confirmation(pick(name, tools))
    except NotFound as unknown:
        raise Invalid(unknown.code, unknown.message).advising(unknown.advice or "") from None
    if not writes:
        raise Invalid("invalid_request", _("{tool} only reads, so no rule can hold it.", tool=name))
    return name


def _member_id(workspace: Workspace, given: str) -> UUID:
    """Find a member by user id, or else as any tool does."""
    by_user_id = (member for member in workspace.members.values() if member.external_id == given)
    return (next(by_user_id, None) or workspace.member(given)).id


def _member_name(workspace: Workspace, member_id: UUID) -> str:
    """A name that leads back to this member, and their user id where two share the name."""
    member, everyone = workspace.members[member_id], workspace.members.values()
    taken = any(other != member and other.external_id == member.name for other in everyone)
    return member.external_id if taken or len(names.matching(member.name, everyone)) > 1 else member.name


def _role_names(workspace: Workspace) -> dict[UUID | None, str]:
    return {row["id"]: row["name"] for row in workspace.tx.rows("SELECT id, name FROM identity.role")}


def _require_enough_approvers(workspace: Workspace, rule: Rule, obj: Object | None) -> None:
    if rule.manager and rule.count > 1:
        raise Invalid(
            "rule_unsatisfiable", _("A person has one manager, so such a rule can ask for one signature.")
        )
    rows = workspace.tx.rows(
        """SELECT person.* FROM workspace.rule, approvals.signers(rule, NULL) signer, identity.caller(signer.id) person
        WHERE rule.id = %(id)s""",
        id=rule.id,
    )
    people = [active_caller(row) for row in rows]
    able = [person.name for person in people if not obj or person.role.level("read", obj.id) != "none"]
    if len(able) >= rule.count:
        return
    if rule.manager and not people:
        message = _("Nobody could sign for this rule, because no member has an active manager.")
    elif not able:
        message = _(
            "Nobody could sign for this rule. An approver must be active, and able to read what it holds."
        )
    else:
        message = ngettext(
            "This rule needs {count} signature, but only these people could give one: {people}.",
            "This rule needs {count} signatures, but only these people could give one: {people}.",
            rule.count,
            people=listed(able),
        )
    raise Invalid("rule_unsatisfiable", message, count=rule.count, able=len(able))
