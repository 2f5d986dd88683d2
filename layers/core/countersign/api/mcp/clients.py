"""Which revision a request is in, and what its client has said of itself.

Since 2026-07-28, every request says so. An earlier client says it once, in `initialize`, and gets it back as its
session id, so the server keeps nothing. That id grants nothing: the bearer token is checked on each request.
"""

import re
from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Self
from uuid import UUID, uuid4

from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    DEFAULT_NEGOTIATED_VERSION,
    PROTOCOL_VERSION_META_KEY,
    ClientCapabilities,
    Implementation,
    InitializeRequestParams,
    JSONRPCRequest,
)
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from countersign.errors import Malformed, NotFound, explain
from countersign.messages import _
from countersign.text import load_json

VERSION = "2026-07-28"
HANDSHAKE_VERSIONS = ("2025-03-26", "2025-06-18", "2025-11-25")
MAX_NAME_CHARACTERS = 60


def _plain(name: str) -> str:
    """A card may show the name, so it loses line breaks and the marks that would turn the text around it."""
    return "".join(filter(str.isprintable, name[:MAX_NAME_CHARACTERS])).strip()


class Client(BaseModel, frozen=True):
    version: str
    name: Annotated[str, AfterValidator(_plain)] = ""
    opens_links: bool = False  # it has URL elicitation
    session: UUID | None = None

    @property
    def shakes_hands(self) -> bool:
        return self.version in HANDSHAKE_VERSIONS

    @property
    def session_id(self) -> str:
        return urlsafe_b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def declaring(
        cls, version: str, info: Implementation | None, can: ClientCapabilities, session: UUID | None = None
    ) -> Self:
        name = (info.title or info.name) if info else ""
        opens_links = bool(can.elicitation and can.elicitation.url is not None)
        return cls(version=version, name=name, opens_links=opens_links, session=session)


class _Envelope(BaseModel):
    version: str = Field(alias=PROTOCOL_VERSION_META_KEY)
    can: ClientCapabilities = Field(alias=CLIENT_CAPABILITIES_META_KEY)
    info: Implementation | None = Field(default=None, alias=CLIENT_INFO_META_KEY)


def identify(request: JSONRPCRequest, headers: Mapping[str, str]) -> Client:
    version = headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)
    meta = (request.params or {}).get("_meta")
    if isinstance(meta, dict) and PROTOCOL_VERSION_META_KEY in meta:
        return _of_envelope(request, meta, headers)
    if version == VERSION:
        return _of_envelope(request, meta or {}, headers)
    if request.method == "initialize":  # which agrees on the version
        return Client(version=HANDSHAKE_VERSIONS[-1])
    if version not in HANDSHAKE_VERSIONS:
        raise _unsupported(version)
    return _of_session(headers.get("mcp-session-id"), version)


def greet(params: InitializeRequestParams) -> Client:
    asked = params.protocol_version
    version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
    return Client.declaring(version, params.client_info, params.capabilities, uuid4())


def _of_session(session_id: str | None, version: str) -> Client:
    if session_id is None:
        return Client(version=version)
    with suppress(ValueError, Malformed):
        client = Client.model_validate(load_json(urlsafe_b64decode(session_id)))
        if client.shakes_hands:
            return client
    raise NotFound("unknown_session", _("This server gave out no such session id.")).advising(
        "Send initialize again."
    )


def _of_envelope(request: JSONRPCRequest, meta: Any, headers: Mapping[str, str]) -> Client:
    try:
        envelope = _Envelope.model_validate(meta)
    except ValidationError as error:
        raise Malformed("invalid_meta", _("{faults}.", faults=explain(error))).advising(
            "These belong in params._meta."
        ) from None
    mirrored = {"MCP-Protocol-Version": envelope.version, "Mcp-Method": request.method}
    if request.method == "tools/call" and isinstance(name := (request.params or {}).get("name"), str):
        mirrored["Mcp-Name"] = name
    for header, value in mirrored.items():
        if _decoded(headers.get(header, "")) != value.encode():
            raise Malformed(
                "header_mismatch", _("The {header} header does not match the body.", header=header)
            )
    if envelope.version != VERSION:
        raise _unsupported(envelope.version)
    return Client.declaring(VERSION, envelope.info, envelope.can)


def _decoded(header: str) -> bytes:
    if encoded := re.fullmatch(r"=\?base64\?(.*)\?=", header):
        with suppress(ValueError):
            return b64decode(encoded[1], validate=True)
    return header.strip().encode()


def _unsupported(version: str) -> Malformed:
    return Malformed(
        "unsupported_version",
        _("This revision of MCP is not supported."),
        supported=[VERSION],
        requested=version[:40],
    ).advising(f"Send initialize first for one of these: {', '.join(HANDSHAKE_VERSIONS)}.")
