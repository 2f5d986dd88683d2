from pydantic import BaseModel

from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.workspace.access import Workspace
from countersign.workspace.automations import editing, summaries
from countersign.workspace.automations.editing import AutomationChanges, AutomationSpec
from countersign.workspace.automations.summaries import Summary
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments


class ListAutomations(Arguments):
    automation: str | None = None


class AutomationList(BaseModel):
    automations: list[Summary]


@read_tool(needs="automation.manage")
def list_automations(workspace: Workspace, args: ListAutomations) -> AutomationList:
    """List the schedules and triggers, or one of them, with recent and failed runs and why any is paused."""
    found = workspace.automations() if args.automation is None else [editing.find(workspace, args.automation)]
    return AutomationList(automations=[summaries.summary(workspace, automation) for automation in found])


@write_tool("create", needs="automation.manage", restructures=True, shows=("automation",))
def create_automation(draft: Draft, args: AutomationSpec) -> Changed:
    """Have fixed calls or a goal carried out in the background, on a schedule or when a record changes."""
    editing.create(draft, args)
    return Changed(change=draft.change)


class UpdateAutomation(AutomationChanges):
    automation: str


@write_tool("update", needs="automation.manage", restructures=True, shows=("automation",))
def update_automation(draft: Draft, args: UpdateAutomation) -> Changed:
    """Change an automation, or turn it on or off. Give only what changes."""
    editing.update(draft, args.automation, args)
    return Changed(change=draft.change)


class DeleteAutomation(Arguments):
    automation: str


@write_tool("delete", needs="automation.manage", tier=Tier.DANGER, restructures=True, shows=("automation",))
def delete_automation(draft: Draft, args: DeleteAutomation) -> Changed:
    """Delete an automation. Runs that have begun go on."""
    editing.delete(draft, args.automation)
    return Changed(change=draft.change)
