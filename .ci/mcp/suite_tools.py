"""The tools that the conformance suite calls by name, as custom tools in TOOL_MODULES."""

from pydantic import BaseModel

from countersign.agent.tooling import read_tool
from countersign.errors import Conflict
from countersign.workspace.access import Workspace


class Nothing(BaseModel):
    pass


class Said(BaseModel):
    text: str


@read_tool(needs="member")
def test_simple_text(workspace: Workspace, args: Nothing) -> Said:
    """Say something."""
    return Said(text="Something.")


@read_tool(needs="member")
def test_error_handling(workspace: Workspace, args: Nothing) -> Said:
    """Refuse."""
    raise Conflict("refused", "This tool always refuses.")
