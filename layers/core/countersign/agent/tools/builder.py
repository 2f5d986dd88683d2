from countersign.agent.roster import WORKSPACE_BUILDER
from countersign.agent.tooling import Changed, write_tool
from countersign.workspace.drafts import Draft
from countersign.workspace.schema import blueprints
from countersign.workspace.schema.blueprints import Blueprint


@write_tool(
    "create",
    needs="object.create",
    restructures=True,
    agents=(WORKSPACE_BUILDER.code,),
    shows=("object", "field", "relation", "view"),
)
def build_workspace(draft: Draft, args: Blueprint) -> Changed:
    """Create objects, then relations, then views, as one change: all of it or nothing."""
    blueprints.build(draft, args)
    return Changed(change=draft.change)
