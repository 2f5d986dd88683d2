from pydantic import BaseModel

from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.workspace import views
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments
from countersign.workspace.views import ViewChanges, ViewSpec, ViewSummary, layouts
from countersign.workspace.views.layouts import LayoutChanges


class ListViews(Arguments):
    object: str | None = None


class TableColumn(BaseModel):
    name: str
    width: int | None
    hidden: bool


class ViewList(BaseModel):
    views: list[ViewSummary]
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
    return ViewList(views=[views.summary(workspace, view) for view in saved], table=table or None)


@write_tool("create", needs="update", restructures=True, shows=("view",), personal=True)
def create_view(draft: Draft, args: ViewSpec) -> Changed:
    """Save a table (the default) or kanban view of an object, shared unless personal."""
    views.create(draft, args)
    return Changed(change=draft.change)


class UpdateView(ViewChanges):
    view: str


@write_tool("update", needs="update", restructures=True, shows=("view",), personal=True)
def update_view(draft: Draft, args: UpdateView) -> Changed:
    """Change a view. Give only what changes; a list replaces the old one whole."""
    views.update(draft, args.view, args)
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
