"""Verify an OIDC token against the issuer's published keys."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from json import JSONDecodeError
from typing import Any

from countersign.errors import Unauthenticated, Unavailable
from countersign.messages import _
from countersign.settings import settings
from countersign.text import storable

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384", "EdDSA"]
LATEST_EXPIRY = 2**35  # in the year 3058: some issuers write "never" as a number that no date can hold


@dataclass(frozen=True)
class Claims:
    user: str
    workspace: str | None
    expires_at: datetime


def verify(token: str, *, at_mcp: bool = False) -> Claims:
    """A token for the MCP server is in an agent's hands, so it is good there alone, and can never decide a card."""
    import jwt  # slow to import, and a socket's message or a run verifies nothing

    config = settings()
    if not (config.oidc_issuer and config.oidc_audience and config.oidc_jwks_url):
        raise Unavailable("sign_in_unavailable", _("Sign-in has not been set up.")).advising(
            "OIDC_ISSUER, OIDC_AUDIENCE and OIDC_JWKS_URL must be set."
        )
    try:
        payload = jwt.decode(
            token,
            _keys(config.oidc_jwks_url).get_signing_key_from_jwt(token),
            algorithms=ALGORITHMS,
            issuer=config.oidc_issuer,
            audience=[config.oidc_audience, mcp_audience()],
            # An issuer's clock may run a little ahead of ours, so iat is not checked.
            options={"require": ["exp"], "verify_iat": False},
        )
    except jwt.ExpiredSignatureError:
        raise expired() from None
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, JSONDecodeError):
        raise Unavailable("sign_in_unavailable", _("The issuer's keys could not be fetched.")) from None
    except jwt.PyJWTError as error:
        raise Unauthenticated(
            "invalid_token", _("The token is not valid: {reason}.", reason=storable(str(error)))
        ) from None
    audiences = payload["aud"] if isinstance(payload["aud"], list) else [payload["aud"]]
    if mcp_audience() in audiences and not at_mcp:
        raise Unauthenticated("invalid_token", _("This token is for the MCP server only."))
    user = _text_claim(payload, config.user_claim)
    if user is None:
        raise Unauthenticated(
            "invalid_token", _("The token has no usable {claim} claim.", claim=config.user_claim)
        )
    expires_at = datetime.fromtimestamp(min(int(payload["exp"]), LATEST_EXPIRY), UTC)
    return Claims(user, _text_claim(payload, config.workspace_claim), expires_at)


def mcp_audience() -> str:
    return f"{settings().console_url.rstrip('/')}/mcp"


def expired() -> Unauthenticated:
    return Unauthenticated("token_expired", _("The token has expired. Sign in again."))


def _text_claim(payload: dict[str, Any], name: str) -> str | None:
    value = payload.get(name)
    text = str(value) if type(value) in (str, int) else ""
    # Repairing a claim could give two people one name.
    return text if text and text == storable(text) else None


@cache
def _keys(url: str) -> Any:
    import jwt

    return jwt.PyJWKClient(url, timeout=5)
