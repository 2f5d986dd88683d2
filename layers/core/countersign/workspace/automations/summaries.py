"""An automation by names: for a list, and in words for a card."""

from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from countersign.errors import Invalid
from countersign.workspace.access import Workspace
from countersign.workspace.automations import conditions, cron, readiness, runs
from countersign.workspace.automations.conditions import Condition
from countersign.workspace.automations.runs import Run
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.structure import Automation, Event, Object
from countersign.workspace.views import saved_filters

SHOWN = 3

_EVENTS = {
    "created": ("A record of {} is created", "عند إنشاء سجل في {}"),
    "updated": ("A record of {} is updated", "عند تعديل سجل في {}"),
    "deleted": ("A record of {} is deleted", "عند حذف سجل من {}"),
    "matched": ("A record of {} is created or updated", "عند إنشاء سجل في {} أو تعديله"),
}
_MODES = {
    "draft_only": ("Only drafts its changes", "تكتفي بمسودة لتغييراتها"),
    "needs_approval": ("Asks before each change", "تطلب الموافقة قبل كل تغيير"),
    "may_act_alone": (
        "Makes changes without asking, except dangerous ones",
        "تغيّر دون موافقة، عدا التغييرات الخطرة",
    ),
}


class Summary(BaseModel):
    name: str
    goal: str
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
    reason = automation.paused_reason
    try:
        readiness.check(workspace.tx, workspace.structure, automation, workspace.now)
    except readiness.Unready as unready:
        reason = unready.message
    active = automation.active and not reason
    watched = workspace.structure.get(Object, automation.object_id) if automation.object_id else None
    condition = conditions.of(automation) if watched else None
    coming = _next_runs(workspace, automation)
    return Summary(
        **automation.model_dump(
            include={"name", "goal", "autonomy_mode", "max_steps", "max_cost_cents", "time_zone", "event"}
        ),
        action_target_object=workspace.structure.get(Object, automation.target_id).name,
        when=_when(workspace, automation, readable=bool(coming)),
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
    say, members = workspace.say, workspace.members
    coming = _next_runs(workspace, automation)
    return {
        say("Name", "الاسم"): automation.name,
        say("When", "متى"): _when(workspace, automation, readable=bool(coming)),
        say("Next runs", "المواعيد القادمة"): (
            ", ".join(f"{one:%Y-%m-%d %H:%M}" for one in coming if automation.active) or None
        ),
        say("Goal", "الهدف"): automation.goal,
        say("Writes only to", "تكتب فقط في"): workspace.structure.get(Object, automation.target_id).name,
        say("Approver", "المعتمِد"): members[automation.approver_id or automation.owner_id].name,
        say("Owner", "المالك"): members[automation.owner_id].name,
        say("Autonomy", "الاستقلالية"): say(*_MODES[automation.autonomy_mode]),
        say("Most steps a run", "أقصى خطوات للتشغيل"): automation.max_steps,
        say("Most cents a run", "أقصى تكلفة للتشغيل بالسنت"): automation.max_cost_cents,
        say("Active", "مفعّلة"): automation.active,
    }


def _next_runs(workspace: Workspace, automation: Automation) -> list[datetime]:
    if automation.cron and automation.time_zone:
        with suppress(Invalid):
            cron.check(automation.cron, automation.time_zone, workspace.now)
            coming = cron.times(automation.cron, automation.time_zone, workspace.now)
            return [one.astimezone(ZoneInfo(automation.time_zone)) for one in islice(coming, SHOWN)]
    return []


def _when(workspace: Workspace, automation: Automation, *, readable: bool) -> str:
    say = workspace.say
    if not (automation.object_id and automation.event):
        given = automation.cron or ""
        words = cron.in_words(given, workspace.now) if readable else given
        unreversed = f"\u2066{given}\u2069"  # or Arabic text would show its five fields right to left
        arabic = (cron.in_arabic(given) if readable else None) or f"حسب الجدول {unreversed}"
        return f"{say(words, arabic)} ({automation.time_zone})"
    obj = workspace.structure.get(Object, automation.object_id)
    condition = conditions.of(automation) or Condition()
    happening = say(*_EVENTS[automation.event]).format(obj.name)
    joint = say(" and ", " و ") if condition.match == "all" else say(" or ", " أو ")
    if not (tests := joint.join(saved_filters.in_words(workspace, obj, one) for one in condition.filters)):
        return happening
    if automation.event in ("created", "deleted"):
        return say(f"{happening} with {tests}", f"{happening} وفيه {tests}")
    return say(f"{happening}, and comes to have {tests}", f"{happening} ليصبح فيه {tests}")
