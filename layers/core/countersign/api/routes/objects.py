from datetime import UTC, datetime
from typing import get_args

from pydantic import BaseModel

from countersign.identity.roles import Levels, Verb
from countersign.routing.requests import Page, SignedIn, acting, new_router
from countersign.workspace.access import Workspace

router = new_router("workspace")


class ObjectEntry(BaseModel):
    name: str
    slug: str
    description: str | None
    active: bool
    levels: Levels


@router.get("/objects")
def list_objects(session: SignedIn, include_inactive: bool = False) -> Page[ObjectEntry]:
    with acting(session) as (tx, caller):
        workspace = Workspace(tx, caller, datetime.now(UTC))
        return Page(
            items=[
                ObjectEntry(
                    **dict(obj),
                    levels=Levels(**{verb: workspace.level(verb, obj) for verb in get_args(Verb)}),
                )
                for obj in workspace.objects(inactive=include_inactive)
            ]
        )
