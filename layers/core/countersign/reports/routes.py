"""A member's own choice of which reports they get."""

from datetime import UTC, datetime
from uuid import UUID

from pydantic import BaseModel, StrictBool

from countersign.errors import NotFound
from countersign.messages import _
from countersign.reports import subscriptions
from countersign.routing.requests import Page, SignedIn, acting, new_router
from countersign.workspace import mailings
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Object, View

router = new_router("identity", "/me/reports")


class ReportChoice(BaseModel, extra="forbid"):
    wanted: StrictBool


class Report(BaseModel):
    id: UUID
    object: str
    view: str
    schedule: str  # in words
    wanted: bool


@router.get("")
def list_reports(session: SignedIn) -> Page[Report]:
    """List the charts that are emailed to the caller, with those that they have turned off."""
    with acting(session) as (tx, caller):
        workspace = Workspace(tx, caller, datetime.now(UTC))
        off, views = subscriptions.turned_off(workspace), subscriptions.addressed_to(workspace).values()
        return Page(items=[_shown(workspace, view, wanted=view.id not in off) for view in views])


@router.put("/{report_id}")
def choose_report(session: SignedIn, report_id: UUID, choice: ReportChoice) -> Report:
    """Stop a report's emails to the caller, or start them again. Nobody else can start them again."""
    with acting(session) as (tx, caller):
        workspace = Workspace(tx, caller, datetime.now(UTC))
        if not (view := subscriptions.addressed_to(workspace).get(report_id)):
            raise NotFound("not_found", _("No such report is emailed to you."))
        subscriptions.choose(workspace, view, wanted=choice.wanted)
        return _shown(workspace, view, wanted=choice.wanted)


def _shown(workspace: Workspace, view: View, *, wanted: bool) -> Report:
    assert view.mailing
    return Report(
        id=view.id,
        object=workspace.structure.get(Object, view.object_id).name,
        view=view.name,
        schedule=mailings.in_words(workspace, view.mailing),
        wanted=wanted,
    )
