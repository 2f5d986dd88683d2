"""The console's files, and what any client needs to know before it signs in."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from fastapi import Response
from pydantic import BaseModel

from countersign.errors import NotFound, Unavailable
from countersign.identity import discovery
from countersign.identity.discovery import Endpoints
from countersign.routing.requests import new_router
from countersign.settings import DEV_ISSUER, settings
from countersign.text import digest
from countersign.workspace.transfer import bucket

router = new_router("console")

FOLDER = Path(__file__).parent.parent / "console"
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Oidc(Endpoints):
    client_id: str
    scope: str
    bearer: Literal["id_token", "access_token"]


class ClientConfig(BaseModel):
    ws_url: str | None
    offline: bool
    max_message_characters: int
    oidc: Oidc | None  # None on the dev stack, which has demo users


@router.get("/client-config")
def get_client_config() -> ClientConfig:
    config = settings()
    return ClientConfig(
        ws_url=config.websocket_url,
        offline=config.model == "offline",
        max_message_characters=config.max_message_characters,
        oidc=_oidc(),
    )


@router.get("/", include_in_schema=False)
def get_page() -> Response:
    headers = {
        "Content-Security-Policy": _policy(),
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
    page = _files()["index.html"].replace('"/console/', f'"/console/{_version()}/')
    return Response(page, media_type="text/html", headers=headers)


@router.get("/console/{version}/{name:path}", include_in_schema=False)
def get_file(version: str, name: str) -> Response:
    """Each request is an invocation, so a browser keeps a version's files for good.

    A page that was opened before a deployment asks for its old version, and gets the new files, uncached.
    """
    if name not in _files() or name == "index.html":  # the page is served only with its policy
        raise NotFound("unknown_route", "The console has no such file.")
    headers = {
        "Cache-Control": "max-age=31536000, immutable" if version == _version() else "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(_files()[name], media_type=MEDIA_TYPES[Path(name).suffix], headers=headers)


@cache
def _version() -> str:
    return digest(sorted(_files().items()))[:12]


@cache
def _files() -> dict[str, str]:
    served = (path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES)
    return {path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in served}


def _oidc() -> Oidc | None:
    config = settings()
    if config.oidc_issuer == DEV_ISSUER:
        return None
    client_id = config.oidc_client_id or config.oidc_audience
    return Oidc(
        **dict(discovery.endpoints(config.oidc_issuer)),
        client_id=client_id,
        scope=config.oidc_scope,
        bearer="id_token" if client_id == config.oidc_audience else "access_token",
    )


def _policy() -> str:
    """The page may call the API, the socket, the token endpoint and the bucket, and load nothing from elsewhere."""
    called = [settings().websocket_url, bucket.address()]
    with suppress(Unavailable):  # the page then loads, and says why nobody can sign in
        if oidc := _oidc():
            called.append(str(oidc.token_endpoint))
    origins = " ".join("{}://{}".format(*urlsplit(url)) for url in called if url)
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self' {origins}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
