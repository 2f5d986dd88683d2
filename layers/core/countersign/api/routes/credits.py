from datetime import date
from typing import Annotated

from pydantic import Field

from countersign.api.routes.operator import ExternalId
from countersign.conversations.chat import Command
from countersign.db import transaction
from countersign.governance import credits
from countersign.governance.credits import Account, DailyUsage
from countersign.identity import tenants
from countersign.identity.tenants import tenant_id
from countersign.routing.requests import Operator, Page, SignedIn, acting, new_router

router = new_router("credits")


class TopUp(Command):
    credits: Annotated[int, Field(strict=True, ge=1, le=10**9)]


@router.get("/credits")
def get_credits(session: SignedIn) -> Account:
    with acting(session) as (tx, _):
        return credits.account(tx)


@router.get("/credits/usage")
def get_credit_usage(
    session: SignedIn, since: date | None = None, until: date | None = None
) -> Page[DailyUsage]:
    """List credits used by day and agent, in the workspace's time zone.

    Both dates are included; the default is the last 30 days.
    """
    with acting(session, "agent.manage") as (tx, caller):
        return Page(items=credits.usage(tx, caller.tenant.time_zone, since, until))


@router.get("/operator/workspaces/{workspace}/credits")
def get_workspace_credits(_: Operator, workspace: ExternalId) -> Account:
    with transaction(tenant_id(workspace)) as tx:
        tenants.load(tx)
        return credits.account(tx)


@router.put("/operator/workspaces/{workspace}/credits/top-ups/{reference:path}")
def top_up_credits(operator: Operator, workspace: ExternalId, reference: ExternalId, body: TopUp) -> Account:
    """Add credits.

    `reference` is your own, such as an invoice number. However often it is sent, it is credited once.
    """
    with transaction(tenant_id(workspace)) as tx:
        tenants.load(tx)
        return credits.top_up(tx, reference, body.credits, operator)
