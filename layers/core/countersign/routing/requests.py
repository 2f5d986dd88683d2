"""What every REST route shares: strict JSON, the bearer token, and the caller's transaction."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import unquote
from uuid import UUID

from fastapi import APIRouter, Depends, Query, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from countersign.db import Tx, transaction
from countersign.errors import ErrorBody, Invalid, Malformed, TooLarge, Unauthenticated, Unsupported
from countersign.identity import keys, tokens
from countersign.identity.callers import Caller, Session, open_session, require_operator
from countersign.identity.roles import Permission
from countersign.messages import _
from countersign.text import check_text, load_json
from countersign.workspace.names import quoted

T = TypeVar("T")

MAX_REPLY_BYTES = 6_200_000


class ErrorResponse(BaseModel):
    error: ErrorBody


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class _StrictRequest(Request):
    @cached_property
    def parsed(self) -> Any:
        return load_json(self._body)

    async def json(self) -> Any:
        return self.parsed


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = [
            field.alias
            for field in get_flat_params(self.dependant)
            if isinstance(field.field_info, params.Query)
        ]
        if "language" not in known:  # every route takes it, for its errors
            known.append("language")

        async def checked(request: Request) -> Response:
            strict = _StrictRequest(request.scope, request.receive)
            _check_address_and_headers(request)
            if request.method != "GET":
                _refuse_unknown_parameters(request, known)
            if self.body_field and await strict.body():
                require_json(request)
                await strict.json()  # here, because FastAPI would replace our error with its own
            return _within_reply_limit(await handle(strict))

        return checked


def _within_reply_limit(response: Response) -> Response:
    """Refuse an answer that Lambda would turn into a bare 500. Pages keep to smaller budgets of their own."""
    body = bytes(response.body) if response.media_type == "application/json" else b""
    escapes = body.count(b'"') + body.count(
        b"\\"
    )  # the function's reply is JSON too, and escapes these again
    if len(body) + escapes > MAX_REPLY_BYTES:
        raise TooLarge("reply_too_large", _("The answer would be over 6 MB. Ask for fewer items or fields."))
    return response


def _check_address_and_headers(request: Request) -> None:
    # From the event, because the decoded path and query have their bad bytes replaced.
    event = request.scope["aws.event"]
    try:
        check_text(unquote(f"{event['rawPath']}?{event.get('rawQueryString', '')}", errors="surrogatepass"))
    except UnicodeDecodeError:
        raise Malformed("invalid_text", _("The path or the query is not valid UTF-8.")) from None
    check_text("".join(request.headers.values()))


def _refuse_unknown_parameters(request: Request, known: list[str]) -> None:
    """Refuse an unknown or repeated parameter, so that a misspelt `dry_run` cannot turn a preview into a write."""
    given = [name for name, _value in request.query_params.multi_items()]
    for name in given:
        if name not in known:
            message = _("The query parameter {name} is not known.", name=quoted(name))
        elif given.count(name) > 1:
            message = _("The query parameter {name} is given twice.", name=quoted(name))
        else:
            continue
        raise Invalid("invalid_request", message, parameter=name[:80], choices=known).advising(
            f"This route takes: {', '.join(known)}."
        )


def require_json(request: Request) -> None:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Unsupported("unsupported_media_type", _("The request is not in JSON.")).advising(
            "Send the body with Content-Type: application/json."
        )


async def raw_body(request: Request) -> bytes:
    """A dependency, for a route that reads the body itself."""
    return await request.body()


def new_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=_StrictRoute,
        responses={status: {"model": ErrorResponse} for status in ("4XX", "5XX")},
    )


def _credentials(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> tokens.Claims | Session:
    """Return a token's claims, or a key's session. From here on, errors are in the member's language."""
    if bearer is None:
        raise Unauthenticated("missing_token", _("You are not signed in.")).advising(
            "Send a token as: Authorization: Bearer <JWT or API key>."
        )
    if keys.is_key(bearer.credentials):
        request.state.session = session = keys.open_session(bearer.credentials)
        return session
    claims = tokens.verify(bearer.credentials)
    if claims.workspace is not None:
        request.state.session = open_session(claims)
    return claims


_Credentials = Annotated[tokens.Claims | Session, Depends(_credentials)]


def _claims(given: _Credentials) -> tokens.Claims:
    if isinstance(given, Session):
        raise keys.needs_a_person()
    return given


Verified = Annotated[tokens.Claims, Depends(_claims)]


def _member(request: Request, given: _Credentials) -> Session:
    return (
        given
        if isinstance(given, Session)
        else getattr(request.state, "session", None) or open_session(given)
    )


# A person, or any key: the route itself calls `session.require` for more than reading.
PersonOrKey = Annotated[Session, Depends(_member)]


def _person(session: PersonOrKey) -> Session:
    if session.key:
        raise keys.needs_a_person()
    return session


def _signed_in(request: Request, session: PersonOrKey) -> Session:
    return session if request.method == "GET" else _person(session)


def _proposing(session: PersonOrKey) -> Session:
    session.require("propose")
    return session


def _operator(claims: Verified) -> UUID:
    return require_operator(claims)


SignedIn = Annotated[
    Session, Depends(_signed_in)
]  # a key may only GET, so a new route is closed to keys' writes
Person = Annotated[Session, Depends(_person)]
Proposing = Annotated[Session, Depends(_proposing)]
Operator = Annotated[UUID, Depends(_operator)]
Limit = Annotated[int, Query(ge=1, le=200)]


@contextmanager
def acting(session: Session, permission: Permission | None = None) -> Iterator[tuple[Tx, Caller]]:
    """Open the workspace's transaction and load the caller, who must have the permission if one is named."""
    with transaction(session.tenant_id) as tx:
        caller = session.caller(tx)
        if permission:
            caller.require(permission)
        yield tx, caller


@contextmanager
def managing(claims: tokens.Claims) -> Iterator[tuple[Tx, UUID]]:
    """Open a transaction for a workspace's manager of agents, or, if the token names no workspace, an operator."""
    if claims.workspace is None:
        operator = require_operator(claims)
        with transaction(None) as tx:
            yield tx, operator
    else:
        with acting(open_session(claims), "agent.manage") as (tx, caller):
            yield tx, caller.id
