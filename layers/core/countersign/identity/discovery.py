"""Where the issuer signs people in, from its OpenID configuration."""

from functools import cache

from pydantic import BaseModel, HttpUrl

from countersign.errors import Unavailable
from countersign.messages import _


class Endpoints(BaseModel):
    authorization_endpoint: HttpUrl
    token_endpoint: HttpUrl
    end_session_endpoint: HttpUrl | None = None


@cache
def endpoints(issuer: str) -> Endpoints:
    import httpx2  # here, so that only the requests that need it pay for the import

    url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    try:
        answer = httpx2.get(url, timeout=5, follow_redirects=True).raise_for_status()
        return Endpoints.model_validate_json(answer.content)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
        raise Unavailable(
            "sign_in_unavailable", _("The issuer's OpenID configuration could not be read.")
        ) from None
