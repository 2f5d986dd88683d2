from typing import Annotated, Any

from fastapi import Body, Header, Response
from pydantic import BaseModel

from countersign.agent import registry
from countersign.agent.tooling import Tier
from countersign.approvals.intents import Action
from countersign.errors import Forbidden
from countersign.messages import Language, _
from countersign.routing.reports import MAY_BE_A_JOB, result_or_task
from countersign.routing.requests import Page, PersonOrKey, SignedIn, acting, new_router
from countersign.worker import idempotency, jobs

router = new_router("tools")

IdempotencyKey = Annotated[str | None, Header(max_length=200, pattern="^[ -~]*$")]


class ToolDescription(BaseModel):
    name: str
    description: str
    tier: Tier
    action: Action | None
    needs: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]


@router.get("/tools")
def list_tools(session: SignedIn) -> Page[ToolDescription]:
    with acting(session):
        return Page(
            items=[
                ToolDescription(
                    name=name,
                    description=tool.spec.description,
                    tier=tool.tier,
                    action=tool.action,
                    needs=tool.needs,
                    input_schema=tool.schema,
                    output_schema=tool.version.output_schema,
                )
                for name, tool in registry.all_tools().items()
            ]
        )


@router.post("/tools/{name}", response_model=dict[str, Any], responses=MAY_BE_A_JOB)
def call_tool(
    session: PersonOrKey,
    name: str,
    args: Annotated[dict[str, Any] | None, Body()] = None,
    dry_run: bool = False,
    language: Language | None = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Act directly, with no card. `GET /tools` has each tool's schemas; `language` is that of the label."""
    with acting(session) as (tx, caller):
        tool, caller = registry.find(name), caller.speaking(language or caller.language)
        if tool.tier is not Tier.READ:
            session.require("propose" if dry_run else "write")
        if tool.sends and session.key and not dry_run:
            raise Forbidden(
                "key_not_allowed",
                _("A key cannot act outside the workspace by itself. Propose this call instead."),
            )
        call = jobs.ToolCall(
            tool=tool.name,
            args=args or {},
            dry_run=dry_run,
            key_name=session.key.name if session.key else None,
        )
        if idempotency_key and not dry_run and tool.tier is not Tier.READ:
            return result_or_task(tx, idempotency.once(tx, caller, call, idempotency_key))
        return result_or_task(tx, jobs.attempt(tx, caller, call))
