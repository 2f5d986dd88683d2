"""Who is emailed a chart, and when. `countersign.reports` sends it."""

from datetime import datetime
from typing import Annotated

from annotated_types import MaxLen
from pydantic import BaseModel

from countersign.errors import Invalid
from countersign.identity.tenants import TimeZone
from countersign.messages import _
from countersign.settings import settings
from countersign.workspace import views
from countersign.workspace.access import Workspace
from countersign.workspace.automations import cron
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_NAME, MAX_RECIPIENTS
from countersign.workspace.names import Arguments
from countersign.workspace.structure import Mailing, View
from countersign.workspace.views import charts


class MailingChanges(Arguments):
    schedule: Annotated[str, MaxLen(MAX_NAME)] | None = None
    """Five cron fields, such as "0 9 * * MON"."""
    time_zone: TimeZone | None = None
    """The user's own by default."""
    recipients: Annotated[list[str], MaxLen(MAX_RECIPIENTS)] | None = None
    """All the members who get it, or "me", the default. An empty list stops it."""


class MailingSummary(BaseModel):
    schedule: str
    time_zone: str
    in_words: str
    recipients: list[str]


def summary(workspace: Workspace, view: View) -> MailingSummary | None:
    if not (mailing := view.mailing):
        return None
    return MailingSummary(
        schedule=mailing.cron,
        time_zone=mailing.time_zone,
        in_words=in_words(workspace, mailing),
        recipients=views.recipients(workspace, view),
    )


def in_words(workspace: Workspace, mailing: Mailing) -> str:
    words = cron.in_words(mailing.cron, workspace.now, workspace.caller.language)
    return workspace.translate(_("{schedule} ({time_zone})", schedule=words, time_zone=mailing.time_zone))


def configure(draft: Draft, object_name: str, view_name: str, changes: MailingChanges) -> None:
    obj = Workspace.object(draft, object_name)
    old = views.to_change(draft, obj, view_name)
    new = draft.save(old.changed(mailing=_changed(draft, old, changes)))
    before, after = (view.mailing and in_words(draft, view.mailing) for view in (old, new))
    draft.show(_("Emailed"), before, after)
    views.show(draft, old, new)
    if new.mailing:
        draft.describe(obj, _("Email the chart {view} of {object}", view=old.name, object=obj.name))
    else:
        draft.describe(obj, _("Stop emailing the chart {view} of {object}", view=old.name, object=obj.name))


def _changed(draft: Draft, view: View, given: MailingChanges) -> Mailing | None:
    """Return the mailing that the view has after these changes. What is not given stays as it is."""
    if given.recipients == []:
        return None
    charts.require(view)
    old = view.mailing or Mailing(cron="", time_zone=draft.caller.time_zone, recipient_ids=(draft.caller.id,))
    named = tuple(dict.fromkeys(draft.member(name).id for name in given.recipients or []))
    mailing = Mailing(
        cron=" ".join((given.schedule or old.cron).split()),
        time_zone=given.time_zone or old.time_zone,
        recipient_ids=named or old.recipient_ids,
    )
    check_schedule(mailing, draft.now)
    if view.owner_id and mailing.recipient_ids != (view.owner_id,):
        raise Invalid("invalid_view", _("A personal chart can be emailed only to its owner."))
    if not settings().mail_sender:
        draft.warn(_("This deployment sends no email."))
    return mailing


def check_schedule(mailing: Mailing, now: datetime) -> None:
    cron.check(mailing.cron, mailing.time_zone, now)
    if not mailing.cron.split()[0].isdigit():
        raise Invalid("invalid_schedule", _("A report can be emailed once an hour at most.")).advising(
            "Give one minute as the first cron field."
        )
