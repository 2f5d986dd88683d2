from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from countersign.identity.callers import UsedKey
from countersign.identity.roles import Levels, Permission
from countersign.identity.tenants import Tenant
from countersign.messages import Language
from countersign.routing.requests import SignedIn, acting, new_router

router = new_router("identity")


class Me(BaseModel):
    id: UUID
    name: str
    language: Language
    time_zone: str
    role: str
    permissions: tuple[Permission, ...]
    levels: Levels
    export: bool
    workspace: Tenant
    token_expires_at: datetime
    key: UsedKey | None = None


@router.get("/me")
def get_me(session: SignedIn) -> Me:
    """Describe the caller.

    `levels` are the role's defaults. `GET /objects` has those for each object that the caller may see.
    """
    with acting(session) as (_, caller):
        return Me(
            id=caller.id,
            name=caller.name,
            language=caller.language,
            time_zone=caller.time_zone,
            role=caller.role.name,
            permissions=caller.role.permissions,
            levels=caller.role.levels,
            export=caller.role.export,
            workspace=caller.tenant,
            token_expires_at=session.expires_at,
            key=session.key,
        )
