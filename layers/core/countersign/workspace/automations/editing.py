"""Create, change and delete automations."""

from typing import Annotated, Any, Literal

from annotated_types import Interval, Len, MaxLen
from pydantic import StringConstraints

from countersign.errors import Invalid
from countersign.identity.tenants import TimeZone
from countersign.messages import _
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.automations import calls, conditions, cron, readiness, summaries
from countersign.workspace.automations.call_arguments import MAX_CALLS, FixedCall
from countersign.workspace.automations.conditions import Condition
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FILTERS, MAX_TEXT, check_limit
from countersign.workspace.names import Arguments, Name
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.structure import Automation, Event, Object

MAX_AUTOMATIONS = 100

Goal = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT)]


class Settings(Arguments):
    calls: Annotated[list[FixedCall], Len(1, MAX_CALLS)] | None = None
    """In place of goal, whenever the writes are known in advance: they need no model. "today" is the run's day."""
    schedule: Annotated[str, MaxLen(200)] | None = None
    """Five cron fields: "0 9 * * MON". For a trigger give object instead."""
    time_zone: TimeZone | None = None
    """The user's by default."""
    object: str | None = None
    """Whose records set a trigger off."""
    event: Event | None = None
    """matched (the default) is created or updated. An update fires only when the record comes to match."""
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] | None = None
    """As in query_data."""
    match: Match | None = None
    approver: str | None = None
    """The member who gets its cards, and with whose rights it runs. The user by default."""
    autonomy_mode: Literal["draft_only", "needs_approval", "may_act_alone"] | None = None
    """needs_approval unless the user asks for another."""
    max_steps: Annotated[int, Interval(ge=1, le=100)] | None = None
    max_cost_cents: Annotated[int, Interval(ge=1, le=100_000)] | None = None


class AutomationSpec(Settings):
    name: Name
    goal: Goal | None = None
    """What each run must do, as a request that stands alone. A trigger's run is told its record."""
    action_target_object: str | None = None
    """The one object that it may write to. A goal needs it."""


class AutomationChanges(Settings):
    name: Name | None = None
    goal: Goal | None = None
    action_target_object: str | None = None
    active: bool | None = None


def find(workspace: Workspace, name: str) -> Automation:
    return names.find("automation", name, workspace.automations())


def create(draft: Draft, spec: AutomationSpec) -> None:
    if (spec.schedule is None) == (spec.object is None):
        raise Invalid(
            "invalid_arguments", _("An automation needs either a schedule or an object to watch.")
        ).advising("Give either schedule, or the object of a trigger.")
    target = spec.action_target_object or (spec.calls and spec.calls[0].parsed().object)
    if not (target and (spec.goal or spec.calls)):
        raise _goal_or_calls()
    check_limit(len(draft.structure.automations()) + 1, MAX_AUTOMATIONS, _("automations in a workspace"))
    blank = Automation(
        id=draft.new_id("automation"),
        name=spec.name,
        goal="",
        target_id=draft.object(target).id,
        owner_id=draft.caller.id,
    )
    if spec.object is None:
        blank = blank.changed(time_zone=draft.caller.time_zone)
    else:
        blank = blank.changed(object_id=draft.object(spec.object).id, event="matched")
    new = _with_changes(draft, blank, AutomationChanges(**dict(spec)))
    readiness.check(draft.tx, draft.structure, new, draft.now)
    _save(draft, None, new, _("Create the automation {name}", name=new.name))


def update(draft: Draft, name: str, given: AutomationChanges) -> None:
    old = find(draft, name)
    new = _with_changes(draft, old, given)
    # Whoever changes what it does, or turns it on, answers for it: nobody borrows another's rights.
    if given.active or new.changed(name=old.name, active=old.active) != old:
        new = new.changed(owner_id=draft.caller.id, paused_reason=None)
        if new.active:
            readiness.check(draft.tx, draft.structure, new, draft.now)
    _save(draft, old, new, _("Change the automation {name}", name=old.name))


def delete(draft: Draft, name: str) -> None:
    old = find(draft, name)
    _save(draft, old, old.changed(deleted=True), _("Delete the automation {name}", name=old.name))


def _with_changes(draft: Draft, old: Automation, given: AutomationChanges) -> Automation:
    plain = {"name", "active", "autonomy_mode", "max_steps", "max_cost_cents"}
    changes: dict[str, Any] = given.model_dump(include=plain, exclude_none=True)
    if given.name:
        others = [other for other in draft.structure.automations() if other.id != old.id]
        names.check_free("automation", given.name, others)
    if given.action_target_object is not None:
        changes["target_id"] = draft.object(given.action_target_object).id
    if given.approver is not None:
        approver = draft.member(given.approver).id
        changes["approver_id"] = None if approver == draft.caller.id == old.owner_id else approver
    kind, foreign = (
        ("trigger", {"schedule", "time_zone"})
        if old.object_id
        else ("schedule", {"object", "event", "filters", "match"})
    )
    if misplaced := given.model_dump(include=foreign, exclude_none=True):
        message = _("An automation has the settings of a schedule or those of a trigger, but not both.")
        raise Invalid("invalid_arguments", message, arguments=list(misplaced)).advising(
            f"A {kind} does not take: {', '.join(misplaced)}."
        )
    new = old.changed(**changes, **(_trigger if old.object_id else _schedule)(draft, old, given))
    return new.changed(**_work(draft, new, given))


def _work(draft: Draft, automation: Automation, given: AutomationChanges) -> dict[str, Any]:
    """A goal replaces calls, and calls a goal."""
    if given.calls is None:
        return {"goal": given.goal, "calls": None} if given.goal else {}
    if given.goal:
        raise _goal_or_calls()
    saved = [calls.save(draft, call, automation.object_id) for call in given.calls]
    target = {} if given.action_target_object else {"target_id": saved[0].object_id}
    return {"goal": "", "calls": [call.model_dump(mode="json") for call in saved], **target}


def _goal_or_calls() -> Invalid:
    return Invalid(
        "invalid_arguments",
        _("An automation needs either fixed actions, or a goal and an object to write to."),
    ).advising("Give either calls, or goal and action_target_object.")


def _schedule(draft: Draft, old: Automation, given: Settings) -> dict[str, Any]:
    if given.schedule is None and given.time_zone is None:
        return {}
    expression = " ".join(((old.cron or "") if given.schedule is None else given.schedule).split())
    zone = given.time_zone or old.time_zone or ""
    cron.check(expression, zone, draft.now)
    return {"cron": expression, "time_zone": zone}


def _trigger(draft: Draft, old: Automation, given: Settings) -> dict[str, Any]:
    assert old.object_id
    obj = draft.structure.get(Object, old.object_id) if given.object is None else draft.object(given.object)
    changes: dict[str, Any] = {"object_id": obj.id, "event": given.event or old.event}
    condition = conditions.of(old) or Condition()
    if given.filters is not None:
        condition = conditions.save(draft, obj, given.filters, given.match or condition.match)
    elif obj.id != old.object_id and condition.filters:
        raise Invalid("invalid_arguments", _("The filters were written for another object.")).advising(
            "Another object needs new filters, or an empty list of them."
        )
    elif given.match and condition.filters:
        condition = condition.model_copy(update={"match": given.match})
    else:
        return changes
    return {**changes, "condition": condition.model_dump(mode="json")}


def _save(draft: Draft, old: Automation | None, new: Automation, label: str) -> None:
    draft.save(new)
    before = summaries.card(draft, old) if old else {}
    after = {} if new.deleted else summaries.card(draft, new)
    for heading in before | after:
        draft.show(heading, before.get(heading), after.get(heading))
    if new.autonomy_mode == "may_act_alone" and new.active and not new.deleted:
        draft.warn(_("Its runs can change records with no card."))
    draft.describe(draft.structure.get(Object, new.target_id), label)
