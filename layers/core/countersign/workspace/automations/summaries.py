"""An automation by names: for a list, and in words for a card."""

from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.automations import call_words, calls, conditions, cron, readiness, runs
from countersign.workspace.automations.call_arguments import FixedCall
from countersign.workspace.automations.conditions import Condition
from countersign.workspace.automations.runs import Run
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.structure import Automation, Event, Object
from countersign.workspace.views import saved_filters

SHOWN = 3

MODE_WORDS = {
    "draft_only": _("Only drafts its changes"),
    "needs_approval": _("Asks before each change"),
    "may_act_alone": _("Makes changes without asking, except dangerous ones"),
}


class Summary(BaseModel):
    name: str
    goal: str  # empty if it has calls
    calls: list[FixedCall] | None  # also none if they can no longer be used
    actions: list[str]  # the calls, in words
    when: str  # the schedule or trigger, in words
    action_target_object: str
    active: bool
    paused_reason: str | None
    owner: str
    approver: str
    autonomy_mode: str
    max_steps: int | None
    max_cost_cents: int | None
    schedule: str | None
    time_zone: str | None
    next_runs: list[datetime]
    object: str | None
    event: Event | None
    filters: list[Filter] | None  # also none if they can no longer be used
    match: Match | None
    recent_runs: list[Run]
    failed_runs: list[Run]


def summary(workspace: Workspace, automation: Automation) -> Summary:
    """Describe the automation for a list, with its latest runs."""
    reason = automation.paused_reason
    try:
        readiness.check(workspace.tx, workspace.structure, automation, workspace.now)
    except readiness.Unready as unready:
        reason = workspace.translate(unready.message)
    active = automation.active and not reason
    watched = workspace.structure.get(Object, automation.object_id) if automation.object_id else None
    condition = conditions.of(automation) if watched else None
    coming = _next_runs(workspace, automation)
    return Summary(
        **automation.model_dump(
            include={"name", "goal", "autonomy_mode", "max_steps", "max_cost_cents", "time_zone", "event"}
        ),
        action_target_object=workspace.structure.get(Object, automation.target_id).name,
        when=workspace.translate(_when(workspace, automation, readable=bool(coming))),
        calls=calls.restore(workspace, calls.read(automation.calls)),
        actions=list(map(workspace.translate, _actions(workspace, automation))),
        active=active,
        paused_reason=reason,
        owner=workspace.members[automation.owner_id].name,
        approver=workspace.members[automation.approver_id or automation.owner_id].name,
        schedule=automation.cron,
        next_runs=coming if active else [],
        object=watched.name if watched else None,
        filters=conditions.restore(workspace, watched, condition) if watched and condition else None,
        match=condition.match if condition else None,
        recent_runs=[Run(**dict(run)) for run in runs.latest(workspace, automation, SHOWN)],
        failed_runs=[Run(**dict(run)) for run in runs.latest(workspace, automation, SHOWN, failed=True)],
    )


def card(workspace: Workspace, automation: Automation) -> dict[str, Any]:
    """Return the automation's settings as rows for a card, by heading."""
    members = workspace.members
    coming = _next_runs(workspace, automation)
    return {
        _("Name"): automation.name,
        _("When"): _when(workspace, automation, readable=bool(coming)),
        _("Next runs"): (
            ", ".join(f"{moment:%Y-%m-%d %H:%M}" for moment in coming if automation.active) or None
        ),
        _("Goal"): automation.goal or None,
        **{
            _("Action {number}", number=number): words
            for number, words in enumerate(_actions(workspace, automation), 1)
        },
        _("Writes only to"): workspace.structure.get(Object, automation.target_id).name,
        _("Approver"): members[automation.approver_id or automation.owner_id].name,
        _("Owner"): members[automation.owner_id].name,
        _("Autonomy"): MODE_WORDS[automation.autonomy_mode],
        _("Most steps a run"): automation.max_steps,
        _("Most cents a run"): automation.max_cost_cents,
        _("Active"): automation.active,
    }


def _actions(workspace: Workspace, automation: Automation) -> list[str]:
    return [call_words.in_words(workspace, call) for call in calls.read(automation.calls) or ()]


def _next_runs(workspace: Workspace, automation: Automation) -> list[datetime]:
    if automation.cron and automation.time_zone:
        with suppress(Invalid):
            cron.check(automation.cron, automation.time_zone, workspace.now)
            coming = cron.times(automation.cron, automation.time_zone, workspace.now)
            return [moment.astimezone(ZoneInfo(automation.time_zone)) for moment in islice(coming, SHOWN)]
    return []


def _when(workspace: Workspace, automation: Automation, *, readable: bool) -> str:
    """Return a message that says when the automation runs. `readable` is whether its schedule is valid."""
    if not (automation.object_id and automation.event):
        given = automation.cron or ""
        words = (
            cron.in_words(given, workspace.now, workspace.caller.language)
            if readable
            else cron.as_written(given)
        )
        return _("{schedule} ({time_zone})", schedule=words, time_zone=automation.time_zone)
    obj = workspace.structure.get(Object, automation.object_id)
    condition = conditions.of(automation) or Condition()
    event = {
        "created": _("A record of {object} is created", object=obj.name),
        "updated": _("A record of {object} is updated", object=obj.name),
        "deleted": _("A record of {object} is deleted", object=obj.name),
        "matched": _("A record of {object} is created or updated", object=obj.name),
    }[automation.event]
    if not (filters := saved_filters.in_words(workspace, obj, condition.filters, condition.match)):
        return event
    if automation.event in ("created", "deleted"):
        return _("{event} with {filters}", event=event, filters=filters)
    return _("{event}, and comes to have {filters}", event=event, filters=filters)
