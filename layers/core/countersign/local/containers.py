"""What `sam local invoke`'s container needs of the dev stack: the database and the issuer's public keys.

The gateway stays on loopback, because it signs anyone in as a demo user.
"""

import socket
from ipaddress import IPv4Address, IPv4Network

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from countersign.errors import Invalid
from countersign.local.issuer import AUDIENCE, Issuer
from countersign.local.postgres import APPLICATION, LOOPBACK, OWNER, Postgres
from countersign.local.server import Server
from countersign.settings import DEV_ISSUER

PRIVATE_NETWORKS = ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]


def check_address(address: IPv4Address) -> None:
    if not any(address in IPv4Network(network) for network in PRIVATE_NETWORKS):
        raise Invalid("invalid_request", f"{address} is not a private address. Give that of Docker's bridge.")


class ContainerAccess(Server):
    def __init__(self, address: IPv4Address, issuer: Issuer) -> None:
        check_address(address)
        try:
            listener = socket.create_server((str(address), 0))
        except OSError as error:
            raise Invalid("invalid_request", f"Cannot listen on {address}: {error.strerror}.") from None
        # A container's loopback is its own. Docker Desktop has a name for the host's.
        self._host = "host.docker.internal" if str(address) == LOOPBACK else str(address)
        self._keys_url = f"http://{self._host}:{listener.getsockname()[1]}/jwks.json"
        keys = Route("/jwks.json", lambda request: JSONResponse(issuer.jwks()))
        super().__init__(Starlette(routes=[keys]), listener)

    def settings(self, postgres: Postgres, console_url: str) -> dict[str, str]:
        return {
            "DATABASE_URL": postgres.url(APPLICATION, host=self._host),
            "OWNER_DATABASE_URL": postgres.url(OWNER, host=self._host),
            "OIDC_ISSUER": DEV_ISSUER,
            "OIDC_AUDIENCE": AUDIENCE,
            "OIDC_JWKS_URL": self._keys_url,
            "CONSOLE_URL": console_url,
        }
