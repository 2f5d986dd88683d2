"""Whether an automation can run. It is asked when one is saved, listed or due, and a no pauses it."""

from datetime import datetime
from typing import NamedTuple, get_args
from uuid import UUID

from countersign.db import Tx
from countersign.errors import Conflict, Forbidden, Invalid
from countersign.identity.callers import load_caller
from countersign.identity.roles import Verb
from countersign.messages import _
from countersign.workspace.access import Workspace
from countersign.workspace.automations import calls, conditions, cron
from countersign.workspace.structure import Automation, Object, Structure


class Unready(Conflict):
    """An automation cannot run as it stands. The message says why."""

    def __init__(self, reason: str) -> None:
        super().__init__("automation_unready", reason)


class People(NamedTuple):
    owner: Workspace  # a trigger watches what they may read
    approver: Workspace  # its tasks run as them


def check(tx: Tx, structure: Structure, automation: Automation, now: datetime) -> People:
    """Return the workspace as the automation's owner and its approver see it, or raise `Unready`."""

    def seen_by(member: UUID, if_deactivated: str) -> Workspace:
        try:
            return Workspace(tx, load_caller(tx, member), now, structure)
        except Forbidden as refusal:
            if refusal.code == "workspace_suspended":
                raise
            raise Unready(if_deactivated) from None

    owner = seen_by(automation.owner_id, _("Its owner is deactivated."))
    approver = (
        seen_by(automation.approver_id, _("Its approver is deactivated."))
        if automation.approver_id
        else owner
    )
    _check_rights(automation, owner, approver)
    target = _usable(
        owner,
        automation.target_id,
        _("The object that it writes to was removed, turned off or hidden from its owner."),
    )
    if all(approver.level(verb, target) == "none" for verb in ("create", "update", "delete")):
        raise Unready(
            _(
                "Its approver, {approver}, may not write to {target}.",
                approver=approver.caller.name,
                target=target.name,
            )
        )
    if automation.object_id:
        watched = _usable(
            owner,
            automation.object_id,
            _("The object that it watches was removed, turned off or hidden from its owner."),
        )
        condition = conditions.of(automation)
        if condition is None or conditions.restore(owner, watched, condition) is None:
            raise Unready(_("Its filters use something that was removed, turned off or given another type."))
    else:
        try:
            cron.check(automation.cron or "", automation.time_zone or "", now)
        except Invalid as fault:
            raise Unready(fault.message) from None
    if automation.calls is not None:
        _check_calls(automation, owner, approver)
    return People(owner, approver)


def unusable_calls() -> Unready:
    return Unready(_("Its actions use something that was removed, turned off or given another type."))


def _check_calls(automation: Automation, owner: Workspace, approver: Workspace) -> None:
    saved = calls.read(automation.calls)
    if not (saved and calls.restore(owner, saved)):
        raise unusable_calls()
    if any(call.object_id != automation.target_id for call in saved):
        target = owner.structure.get(Object, automation.target_id)
        raise Unready(
            _("It may write only to {target}, and an action is on another object.", target=target.name)
        )
    watched = set() if automation.event == "deleted" else {automation.object_id}
    if not calls.trigger_objects(owner, saved) <= watched:
        raise Unready(
            _("An action needs the record that sets it off, which is deleted or of another object.")
        )
    if not (calls.restore(approver, saved) and all(calls.may_make(approver, call) for call in saved)):
        raise Unready(
            _("Its approver, {approver}, may not carry out its actions.", approver=approver.caller.name)
        )


def _usable(owner: Workspace, object_id: UUID, if_unusable: str) -> Object:
    for obj in owner.objects():
        if obj.id == object_id:
            return obj
    raise Unready(if_unusable)


def _check_rights(automation: Automation, owner: Workspace, approver: Workspace) -> None:
    """Require the approver's rights to be among the owner's, because a run has the approver's."""
    if "automation.manage" not in owner.caller.role.permissions:
        raise Unready(_("Its owner, {owner}, may no longer manage automations.", owner=owner.caller.name))
    if approver.caller.id == owner.caller.id:
        return
    if automation.autonomy_mode == "may_act_alone":
        raise Unready(_("One that acts alone does so in its owner's name, so it can have no other approver."))
    # Two people's own records are different records, so only "all" is sure to cover another's.
    exceeds = any(
        approver.level(verb, obj) != "none" and owner.level(verb, obj) != "all"
        for obj in owner.structure.live(Object)
        for verb in get_args(Verb)
    )
    mine, theirs = owner.caller.role, approver.caller.role
    exceeds |= any(theirs.field_level(key) not in (level, "none") for key, level in mine.field_levels.items())
    if exceeds or not set(theirs.permissions) <= set(mine.permissions):
        raise Unready(
            _("Its approver, {approver}, has rights that its owner lacks.", approver=approver.caller.name)
        )
