"""Several reads in one request, because each request is an invocation."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from countersign.agent import registry
from countersign.agent.tooling import Tier
from countersign.api.routes import activity, chat, me, objects
from countersign.approvals import calls, short_work
from countersign.errors import ErrorBody, Invalid, Problem
from countersign.identity.callers import Session
from countersign.messages import Language, _
from countersign.routing.requests import PersonOrKey, SignedIn, acting, new_router
from countersign.workspace.access import Workspace

router = new_router("workspace")

MAX_READS = 20
ROUTES: dict[str, Callable[[Session, Language], BaseModel]] = {
    "/me": lambda session, _language: me.get_me(session),
    "/objects": lambda session, _language: objects.list_objects(session),
    "/approvals": lambda session, language: chat.list_waiting_cards(session, language=language),
}


class RouteRead(BaseModel, extra="forbid"):
    path: Literal["/me", "/objects", "/approvals"]


class OfRecord(BaseModel, extra="forbid"):
    object: str
    record: str
    cursor: str | None = None


class ChangesRead(BaseModel, extra="forbid"):
    path: Literal["/changes"]
    query: OfRecord


class ToolRead(BaseModel, extra="forbid"):
    tool: str
    args: dict[str, Any] = {}


Read = RouteRead | ChangesRead | ToolRead


class Reads(BaseModel, extra="forbid"):
    reads: Annotated[list[Read], Field(max_length=MAX_READS)]


class Answer(BaseModel):
    """`status` is what the read would have got alone. With 202 it needs a job: ask for it alone."""

    read: Read
    status: int
    result: Any = None
    error: ErrorBody | None = None


class Answers(BaseModel):
    answers: list[Answer]


@router.post("/reads")
def read_many(session: PersonOrKey, body: Reads, language: Language | None = None) -> Answers:
    """Answer each read in order. One that is refused does not stop the others."""
    with acting(session) as (_tx, caller):
        language = language or caller.language
    return Answers(answers=[_answer(session, read, language) for read in body.reads])


@router.get("/first-screen")
def read_first_screen(
    session: SignedIn, object: str | None = None, language: Language | None = None
) -> Answers:
    """Answer the reads that a client starts with. `object` is a slug, and defaults to the first object."""
    with acting(session) as (tx, caller):
        slugs = [obj.slug for obj in Workspace(tx, caller, datetime.now(UTC)).objects()]
    reads: list[Read] = [RouteRead.model_validate({"path": path}) for path in ROUTES]
    reads.append(ToolRead(tool="list_members"))
    for slug in [object] if object in slugs else slugs[:1]:
        reads += [ToolRead(tool=tool, args={"object": slug}) for tool in ("get_object_fields", "list_views")]
    return Answers(answers=[_answer(session, read, language or caller.language) for read in reads])


def _answer(session: Session, read: Read, language: Language) -> Answer:
    try:
        result = _result(session, read, language)
    except short_work.TooLong:
        return Answer(read=read, status=202)
    except Problem as problem:
        return Answer(read=read, status=problem.status, error=problem.body_in(language))
    return Answer(read=read, status=200, result=result)


def _result(session: Session, read: Read, language: Language) -> BaseModel | dict[str, Any]:
    if isinstance(read, RouteRead):
        return ROUTES[read.path](session, language)
    if isinstance(read, ChangesRead):
        return activity.list_changes(session, **dict(read.query), language=language)
    tool = registry.find(read.tool)
    if tool.tier is not Tier.READ:
        raise Invalid("invalid_request", _("Only tools that read can be called together."))
    with acting(session) as (tx, caller), short_work.only():
        return calls.read(Workspace(tx, caller.speaking(language), datetime.now(UTC)), tool, read.args)
