"""One request: who sent it, and what goes back beside its result."""

from dataclasses import dataclass, field
from typing import Any

from mcp_types import RequestId

from countersign.api.mcp.clients import Client
from countersign.identity.callers import Caller, Session


@dataclass(frozen=True)
class Exchange:
    session: Session
    caller: Caller
    client: Client
    request_id: RequestId
    headers: dict[str, str] = field(default_factory=dict)
    requests: list[dict[str, Any]] = field(default_factory=list)  # to the client, ahead of the result
