from pydantic import BaseModel, Field

from countersign.agent.tooling import read_tool
from countersign.text import fold_name
from countersign.workspace.access import Workspace
from countersign.workspace.names import Arguments


class ListMembers(Arguments):
    search: str = ""
    """Part of a name or an email."""


class MemberSummary(BaseModel):
    name: str
    email: str | None
    role: str
    active: bool
    is_me: bool
    manager: str | None = Field(default=None, exclude_if=lambda name: name is None)


class Members(BaseModel):
    members: list[MemberSummary]


@read_tool(needs="member")
def list_members(workspace: Workspace, args: ListMembers) -> Members:
    """List the people in this workspace, who can own records."""
    named = {member.external_id: member.name for member in workspace.members.values()}
    return Members(
        members=[
            MemberSummary(
                name=member.name,
                email=member.email,
                role=member.role,
                active=member.status == "active",
                is_me=member.id == workspace.caller.id,
                manager=named.get(member.manager or ""),
            )
            for member in workspace.members.values()
            if fold_name(args.search) in fold_name(f"{member.name} {member.email or ''}")
        ]
    )
