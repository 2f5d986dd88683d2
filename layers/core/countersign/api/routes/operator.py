"""What the platform's operator does. Workspaces and members go by external id, so each call can be repeated."""

from typing import Annotated

from fastapi import Path, Response

from countersign.conversations import countersigning
from countersign.db import transaction
from countersign.erasure import workspaces
from countersign.erasure.workspaces import WorkspaceDeletion
from countersign.governance import provisioning
from countersign.identity import audit, members, tenants
from countersign.identity.audit import Author
from countersign.identity.members import Member, MemberChanges
from countersign.identity.tenants import Status, Tenant, TenantChanges, tenant_id
from countersign.routing.requests import Operator, Page, new_router

router = new_router("operator", "/operator/workspaces")

ExternalId = Annotated[str, Path(min_length=1, max_length=255)]


class WorkspaceChanges(TenantChanges):
    status: Status | None = None


@router.put("/{workspace}")
def save_workspace(_: Operator, workspace: ExternalId, body: WorkspaceChanges) -> Tenant:
    with transaction(tenant_id(workspace)) as tx:
        workspaces.require_not_requested(tx)
        return provisioning.save_workspace(tx, workspace, body, body.status)


@router.get("/{workspace}")
def get_workspace(_: Operator, workspace: ExternalId) -> Tenant:
    with transaction(tenant_id(workspace)) as tx:
        return tenants.load(tx)


@router.delete("/{workspace}", status_code=202, responses={200: {"model": WorkspaceDeletion}})
def delete_workspace(
    operator: Operator,
    workspace: ExternalId,
    response: Response,
    confirm: str | None = None,
    dry_run: bool = False,
) -> WorkspaceDeletion:
    """Delete a workspace for good. `confirm` repeats its id. Once the scheduler has done it, `GET` answers 404."""
    with transaction(tenant_id(workspace)) as tx:
        if dry_run:
            response.status_code = 200
            return workspaces.preview(tx)
        return workspaces.request(tx, operator, confirm)


@router.put("/{workspace}/members/{user:path}")  # some issuers name a user by a URL
def save_member(operator: Operator, workspace: ExternalId, user: ExternalId, body: MemberChanges) -> Member:
    with transaction(tenant_id(workspace)) as tx:
        tenants.load(tx)
        tx.after_commit(lambda: countersigning.reconsider_all(tenant_id(workspace)))
        return audit.save_member(tx, Author.of_operator(tx, operator), user, body)


@router.get("/{workspace}/members")
def list_workspace_members(_: Operator, workspace: ExternalId) -> Page[Member]:
    with transaction(tenant_id(workspace)) as tx:
        tenants.load(tx)
        return Page(items=members.everyone(tx))
