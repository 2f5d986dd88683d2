"""The console's files and messages, and what any client needs to know before it signs in."""

import base64
import gettext
import gzip
import hashlib
import html
import json
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

from babel import Locale
from babel.core import get_global
from babel.dates import get_timezone_location
from fastapi import Request, Response
from pydantic import BaseModel

from countersign.api import bundle
from countersign.errors import NotFound, Unavailable
from countersign.identity import discovery
from countersign.identity.discovery import Endpoints
from countersign.messages import LANGUAGES, _, catalog, is_right_to_left
from countersign.routing.requests import new_router
from countersign.settings import DEV_ISSUER, settings
from countersign.workspace.transfer import bucket

router = new_router("console")

FOLDER = Path(__file__).parent.parent / "console"
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
STYLESHEET = re.compile(r' *<link rel="stylesheet" href="/console/(.+?)">\n')
SCRIPT = '<script type="module" src="/console/main.js"></script>'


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
def get_page(request: Request) -> Response:
    """Serve the page with its icon, styles, script, messages and settings, because each request is an invocation."""
    headers = {
        "Content-Security-Policy": _policy(),
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
        "Vary": "Accept-Encoding",
    }
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return Response(_page(), media_type="text/html", headers=headers)
    return Response(
        _compressed(_page()), media_type="text/html", headers=headers | {"Content-Encoding": "gzip"}
    )


@router.get("/console/{version}/{name:path}", include_in_schema=False)
def get_file(version: str, name: str) -> Response:
    """Serve one file by itself, for a page that was opened under release 1. Any version gets today's file."""
    if name not in _files() or name == "index.html":  # the page is served only with its policy
        raise NotFound("unknown_route", _("The console has no such file."))
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(_files()[name], media_type=MEDIA_TYPES[Path(name).suffix], headers=headers)


def _page() -> str:
    data = {f"messages-{code}": _messages(code) for code in LANGUAGES if code != "en"}
    with suppress(Unavailable):  # the page then asks for it, and says why nobody can sign in
        data["config"] = get_client_config().model_dump_json()
    carried = [
        f"<style>{_styles()}</style>",
        *(_data_block(name, content) for name, content in data.items()),
        f'<script type="module">{_script()}</script>',
    ]
    before, after = STYLESHEET.sub("", _files()["index.html"]).split(SCRIPT)
    before = before.replace("/console/icon.svg", f"data:image/svg+xml,{quote(_files()['icon.svg'])}")
    before = before.replace('"languages" content=""', f'"languages" content="{html.escape(_languages())}"')
    return before + "\n".join(carried) + after


def _data_block(name: str, content: str) -> str:
    escaped = content.replace("<", r"\u003c")
    return f'<script type="application/json" id="data-{name}">{escaped}</script>'


@lru_cache(maxsize=1)
def _compressed(page: str) -> bytes:
    return gzip.compress(page.encode(), compresslevel=6)


@cache
def _styles() -> str:
    return "".join(_files()[name] for name in STYLESHEET.findall(_files()["index.html"]))


@cache
def _script() -> str:
    return bundle.join(_files(), "main.js")


@cache
def _hash_source(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def _languages() -> str:
    """List the languages as JSON, each under its own name for itself."""
    offered = [
        {
            "code": code,
            "name": Locale.parse(code).display_name,
            "direction": "rtl" if is_right_to_left(code) else "ltr",
        }
        for code in LANGUAGES
    ]
    return json.dumps(offered, ensure_ascii=False)


@cache
def _messages(language: str) -> str:
    """Give the console's translated messages as JSON, by their English.

    The page may not evaluate a formula, so `plural_forms` lists the form that each count up to 199 takes. A larger
    count takes the form of 100 plus its last two digits.
    """
    translated = {}
    for message in catalog(language):
        context, _colon, subject = (message.context or "").partition(": ")
        english = message.id if isinstance(message.id, str) else message.id[0]
        forms = [message.string] if isinstance(message.string, str) else message.string
        if context == "console" and forms and all(forms) and not message.fuzzy:
            translated[f"{subject}\x04{english}" if subject else english] = message.string
    form_of = gettext.c2py(catalog(language).plural_expr)
    plural_forms = [form_of(count) for count in range(200)]
    carried = {"messages": translated, "plural_forms": plural_forms, "time_zones": _time_zones(language)}
    return json.dumps(carried, ensure_ascii=False)


def _time_zones(language: str) -> dict[str, str]:
    """Name each zone by its place, because browsers know most cities in English only."""
    placed = (zone for zone, land in get_global("zone_territories").items() if land not in {"001", "ZZ"})
    return {zone: get_timezone_location(zone, locale=language) for zone in placed}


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
    """The page may call the API, the socket, the token endpoint and the bucket, and run only what it came with."""
    called = [settings().websocket_url, bucket.address()]
    with suppress(Unavailable):  # the page then loads, and says why nobody can sign in
        if oidc := _oidc():
            called.append(str(oidc.token_endpoint))
    origins = " ".join("{}://{}".format(*urlsplit(url)) for url in called if url)
    return (
        f"default-src 'none'; script-src {_hash_source(_script())}; style-src {_hash_source(_styles())}; "
        f"img-src data:; connect-src 'self' {origins}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
