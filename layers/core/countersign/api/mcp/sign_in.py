"""Who may reach /mcp, and how a client without a token finds the issuer (RFC 9728)."""

from typing import Any

from countersign.errors import Forbidden, NotFound, Problem, Unauthenticated, Unavailable
from countersign.identity import keys, tokens
from countersign.identity.callers import Session, open_session
from countersign.messages import _
from countersign.settings import DEV_ISSUER, settings

METADATA_PATH = "/.well-known/oauth-protected-resource/mcp"


def check_origin(origin: str | None) -> None:
    """Refuse a page of another site. CORS alone would admit one that has pointed its own name at this server."""
    if origin is not None and origin not in (console_url(), *settings().other_origins):
        raise Forbidden("origin_not_allowed", _("Pages of this site may not call this address.")).advising(
            "Add the site to ALLOWED_ORIGINS."
        )


def authenticate(authorization: str) -> Session:
    scheme, _space, token = authorization.partition(" ")
    if scheme.lower() != "bearer" or not (token := token.strip()):
        raise Unauthenticated("missing_token", _("You are not signed in.")).advising(
            "Send an API key or a token as: Authorization: Bearer <key>."
        )
    return keys.open_session(token) if keys.is_key(token) else open_session(tokens.verify(token, at_mcp=True))


def challenge(problem: Problem) -> str:
    """Return the WWW-Authenticate header of a 401."""
    parts = {} if problem.code == "missing_token" else {"error": "invalid_token"}
    if _offers_oauth():
        parts |= {"resource_metadata": console_url() + METADATA_PATH, "scope": settings().oidc_scope}
    listed = ", ".join(f'{name}="{value}"' for name, value in parts.items())
    return f"Bearer {listed}".strip()


def metadata() -> dict[str, Any]:
    if not _offers_oauth():
        raise NotFound("oauth_unavailable", _("MCP clients sign in here with an API key."))
    return {
        "resource": tokens.mcp_audience(),
        "resource_name": "Countersign",
        "authorization_servers": [settings().oidc_issuer],
        "scopes_supported": settings().oidc_scope.split(),
        "bearer_methods_supported": ["header"],
    }


def console_url() -> str:
    if not settings().console_url:
        raise Unavailable("mcp_unavailable", _("MCP has not been set up.")).advising(
            "CONSOLE_URL must be set."
        )
    return settings().console_url.rstrip("/")


def _offers_oauth() -> bool:
    """The dev issuer has no sign-in pages, and the access tokens of the template's pool name no workspace."""
    config = settings()
    return bool(config.console_url) and config.oidc_issuer not in ("", DEV_ISSUER) and not config.user_pool_id
