"""The first operator, workspace and admin. There is no token yet, so IAM decides who may ask for this."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from countersign import installation
from countersign.api.failures import as_problem
from countersign.db import transaction
from countersign.db.connections import owner_url
from countersign.errors import invalid_input
from countersign.governance import provisioning
from countersign.identity import audit, logins
from countersign.identity.audit import Author
from countersign.identity.members import MemberChanges
from countersign.identity.tenants import TenantChanges, tenant_id
from countersign.settings import settings

ExternalId = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^[^\x00]*$")]


class Bootstrap(BaseModel, extra="forbid"):
    operator: ExternalId
    admin: ExternalId
    workspace: ExternalId
    changes: TenantChanges = TenantChanges()


def serve(body: Any) -> dict[str, Any]:
    try:
        request = _parse(body)
        _apply(request)
    except Exception as error:
        return {"error": as_problem(error).body.model_dump(mode="json", exclude_none=True)}
    return {"logins": bool(settings().user_pool_id)}


def _parse(body: Any) -> Bootstrap:
    try:
        return Bootstrap.model_validate(body)
    except ValidationError as error:
        raise invalid_input("invalid_request", error) from None


def _apply(request: Bootstrap) -> None:
    """Create the workspace, its admin and the operator. It is safe to repeat."""
    operator_needs_login = settings().user_pool_id and request.operator != request.admin
    if operator_needs_login:
        logins.check_address(request.operator)
    with transaction(tenant_id(request.workspace)) as tx:
        provisioning.save_workspace(tx, request.workspace, request.changes)
        author = Author(id=None, name=request.operator, operator=True)
        audit.save_member(tx, author, request.admin, MemberChanges(role="admin", status="active"))
    if operator_needs_login:
        logins.provide(request.operator, workspace=None)
    installation.add_operator(owner_url(), request.operator)
