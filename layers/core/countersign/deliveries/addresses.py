"""Where a webhook may point. A deployment calls only public https addresses, and nothing here opens a connection."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from httpx2 import URL, InvalidURL

from countersign.errors import Invalid
from countersign.messages import _

_GLOBAL_UNICAST = ip_network("2000::/3")  # outside it are the ranges that stand for IPv4 addresses


def parse(text: str, *, public_only: bool) -> URL:
    """Refuse what the URL alone shows to be wrong. A name is judged later, by the addresses that it then has."""
    try:
        url = URL(text)
        url.raw_host.decode().encode("idna")  # as the resolver will
        whole = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 2**16)
    except (InvalidURL, UnicodeError):
        whole = False
    if not whole or url.userinfo or url.fragment:
        raise Invalid("invalid_url", _("Give a whole http or https address, with no login and no fragment."))
    if public_only:
        if url.scheme != "https" or url.port:
            raise _not_public()
        with suppress(ValueError):
            require_public([str(ip_address(url.host))])
    return url


def require_public(addresses: Sequence[str]) -> None:
    """Refuse a name unless all its addresses are public."""
    if not all(is_public(ip_address(address)) for address in addresses):
        raise _not_public()


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_UNICAST or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


def _not_public() -> Invalid:
    return Invalid("address_not_public", _("A webhook needs a public https address, on port 443."))
