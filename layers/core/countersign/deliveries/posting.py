"""Post to a webhook: to the very address that was checked, within one deadline, following no redirect."""

import asyncio
import socket
import ssl
from functools import cache

import httpx2

from countersign.deliveries import addresses
from countersign.errors import Unavailable
from countersign.messages import _

SECONDS = 15  # for the whole exchange, so that an answer that trickles cannot hold a sender
CONNECT_SECONDS = 5


def post(url: str, headers: dict[str, str], body: bytes, *, public_only: bool) -> None:
    """Raises a `Problem` if the receiver did not take it, and any other error if that is not known."""
    target = addresses.parse(url, public_only=public_only)
    status = asyncio.run(asyncio.wait_for(_post(target, headers, body, public_only), SECONDS))
    if not httpx2.codes.is_success(status):
        raise Unavailable(
            "receiver_refused", _("The receiver answered {status}.", status=status), status=status
        )


async def _post(url: httpx2.URL, headers: dict[str, str], body: bytes, public_only: bool) -> int:
    name = url.raw_host.decode()
    found = await _resolve(name)
    if public_only:
        addresses.require_public(found)
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    async with httpx2.AsyncClient(verify=_trust(), trust_env=False, timeout=timeout) as client:
        for address in found:
            try:
                async with client.stream(  # only the status is read
                    "POST",
                    url.copy_with(host=address),
                    headers={**headers, "host": url.netloc.decode(), "user-agent": "Countersign"},
                    content=body,
                    extensions={"sni_hostname": name},  # the certificate is still checked against the name
                ) as response:
                    return response.status_code
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
    raise Unavailable(
        "receiver_unreachable", _("The receiver could not be reached, or its certificate is not valid.")
    )


async def _resolve(name: str) -> list[str]:
    """IPv4 comes first, because the template's network has no other."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    return [str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0] != socket.AF_INET)]


@cache
def _trust() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
