from countersign.governance import grants
from countersign.governance.grants import Agent, DutyGrant, DutyTerms, ToolGrant, ToolTerms
from countersign.routing.requests import Page, SignedIn, acting, new_router

router = new_router("grants", prefix="/agents")


@router.get("")
def list_agents(session: SignedIn) -> Page[Agent]:
    with acting(session, "agent.manage") as (tx, _):
        return Page(items=grants.agents(tx))


@router.get("/{agent}/duties")
def list_duty_grants(session: SignedIn, agent: str) -> Page[DutyGrant]:
    with acting(session, "agent.manage") as (tx, _):
        return Page(items=grants.of_duties(tx, grants.find_agent(tx, agent)))


@router.put("/{agent}/duties/{duty}")
def change_duty_grant(session: SignedIn, agent: str, duty: str, body: DutyTerms) -> DutyGrant:
    """Change a duty's grant.

    It can lower the authority, but not raise it. Once it returns, no call commits under the earlier terms.
    """
    with acting(session, "agent.manage") as (tx, _):
        return grants.change_duty(tx, grants.find_agent(tx, agent), duty, body)


@router.get("/{agent}/tools")
def list_tool_grants(session: SignedIn, agent: str) -> Page[ToolGrant]:
    with acting(session, "agent.manage") as (tx, _):
        return Page(items=grants.of_tools(tx, grants.find_agent(tx, agent)))


@router.put("/{agent}/tools/{tool}")
def change_tool_grant(session: SignedIn, agent: str, tool: str, body: ToolTerms) -> ToolGrant:
    """Change a tool's grant.  Once it returns, no call commits under the earlier terms."""
    with acting(session, "agent.manage") as (tx, caller):
        return grants.change_tool(tx, grants.find_agent(tx, agent), tool, body, caller.id)
