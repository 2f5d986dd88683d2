from typing import Annotated

from annotated_types import MaxLen
from pydantic import BaseModel, Field

from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.workspace import mailings, views
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FILTERS
from countersign.workspace.mailings import MailingChanges, MailingSummary
from countersign.workspace.names import Arguments
from countersign.workspace.query.filters import Filter, Match
from countersign.workspace.structure import ChartType
from countersign.workspace.views import ViewChanges, ViewSpec, ViewSummary, layouts
from countersign.workspace.views.charts import ChartChanges
from countersign.workspace.views.layouts import LayoutChanges
from countersign.workspace.views.plots import Plot


class ListViews(Arguments):
    object: str | None = None


class TableColumn(BaseModel):
    name: str
    width: int | None
    hidden: bool


class ListedView(ViewSummary):
    mailing: MailingSummary | None = Field(default=None, exclude_if=lambda mailing: mailing is None)


class ViewList(BaseModel):
    views: list[ListedView]
    table: list[TableColumn] | None


@read_tool(needs="member")
def list_views(workspace: Workspace, args: ListViews) -> ViewList:
    """List the saved views. With an object, only its own, and its table layout too."""
    named = None if args.object is None else workspace.object(args.object)
    saved = (view for obj in ([named] if named else workspace.objects()) for view in workspace.views(obj))
    table = [
        TableColumn(name=column.name, width=entry.width, hidden=entry.hidden)
        for column, entry in (layouts.table(workspace, named) if named else [])
    ]
    listed = [
        ListedView(**dict(views.summary(workspace, view)), mailing=mailings.summary(workspace, view))
        for view in saved
    ]
    return ViewList(views=listed, table=table or None)


@write_tool("create", needs="update", restructures=True, shows=("view",), personal=True)
def create_view(draft: Draft, args: ViewSpec) -> Changed:
    """Save a table (the default), kanban or chart, shared unless personal."""
    views.create(draft, args)
    return Changed(change=draft.change)


class UpdateView(ViewChanges):
    view: str


@write_tool("update", needs="update", restructures=True, shows=("view",), personal=True)
def update_view(draft: Draft, args: UpdateView) -> Changed:
    """Change a view. Give only what changes; a list replaces the old one whole."""
    views.update(draft, args.view, args)
    return Changed(change=draft.change)


class DrawChart(ChartChanges):
    object: str
    view: str | None = None
    """A saved chart. Any other argument alters it for this drawing only."""
    type: ChartType | None = None
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] | None = None
    match: Match | None = None


@read_tool(needs="read")
def draw_chart(workspace: Workspace, args: DrawChart) -> Plot:
    """Show the user a chart, saved or not, and read its figures. It saves nothing."""
    obj = workspace.object(args.object)
    view = workspace.view(obj, args.view) if args.view else None
    return views.plot_unsaved(workspace, obj, view, ViewChanges(**args.model_dump(exclude={"view"})))


class EmailReport(MailingChanges):
    object: str
    view: str
    """A saved chart."""


@write_tool("update", needs="update", restructures=True, shows=("view",), personal=True)
def email_report(draft: Draft, args: EmailReport) -> Changed:
    """Email a saved chart's figures to members on a schedule. Each gets only what they may read."""
    mailings.configure(draft, args.object, args.view, args)
    return Changed(change=draft.change)


class DeleteView(Arguments):
    object: str
    view: str


@write_tool("delete", needs="update", tier=Tier.DANGER, restructures=True, shows=("view",), personal=True)
def delete_view(draft: Draft, args: DeleteView) -> Changed:
    """Delete a view. Its records stay."""
    views.delete(draft, args.object, args.view)
    return Changed(change=draft.change)


class UpdateTableConfig(LayoutChanges):
    object: str


@write_tool("update", needs="update", restructures=True, shows=("object",))
def update_table_config(draft: Draft, args: UpdateTableConfig) -> Changed:
    """Reorder, resize, hide or show columns of an object's table: fields, relations and system fields."""
    layouts.configure(draft, draft.object(args.object), args)
    return Changed(change=draft.change)
