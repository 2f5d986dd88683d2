from countersign.identity import tenants
from countersign.identity.tenants import Tenant, TenantChanges
from countersign.routing.requests import SignedIn, acting, new_router

router = new_router("identity")


@router.get("/workspace")
def get_workspace(session: SignedIn) -> Tenant:
    with acting(session, "workspace.manage") as (_, caller):
        return caller.tenant


@router.patch("/workspace")
def change_workspace(session: SignedIn, changes: TenantChanges) -> Tenant:
    with acting(session, "workspace.manage") as (tx, _):
        return tenants.update(tx, changes)
