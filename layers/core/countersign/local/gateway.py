"""One loopback server that stands in for API Gateway, and for the AWS endpoints that the handlers call."""

import secrets
import socket
from functools import partial

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute

from countersign.errors import Conflict
from countersign.local import demo_users, http_api, mailbox
from countersign.local.functions import HANDLERS, Functions
from countersign.local.issuer import Issuer
from countersign.local.mailbox import Mailbox
from countersign.local.object_store import ObjectStore
from countersign.local.server import Server
from countersign.local.websocket_api import WebSocketApi

METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


class Gateway(Server):
    def __init__(
        self, port: int, functions: Functions, issuer: Issuer, store: ObjectStore, mail: Mailbox
    ) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise Conflict("port_in_use", f"Cannot listen on port {port}: {error.strerror}.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._functions = functions
        address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        private = f"/aws-{secrets.token_hex(16)}"  # stands in for IAM: only the handlers are told of it
        self.http_url, self.ws_url = f"http://{address}", f"ws://{address}/ws"
        self.aws_url = self.http_url + private
        sockets = WebSocketApi(functions)
        self.app = Starlette(
            routes=[
                WebSocketRoute("/ws", sockets.serve),
                Route(
                    private + "/@connections/{connection_id}", sockets.post_to_connection, methods=["POST"]
                ),
                Route(private + "/2015-03-31/functions/{arn}/invocations", self._invoke, methods=["POST"]),
                Route(private + mailbox.PATH, mail.send_email, methods=["POST"]),
                *store.routes,
                *demo_users.routes(issuer),
                Route("/dev/jwks.json", lambda request: JSONResponse(issuer.jwks())),
                Route("/{path:path}", partial(http_api.forward, functions), methods=METHODS),
            ],
            # Or a web page could reach the stack by pointing its own name at loopback.
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
        )
        super().__init__(self.app, self._socket)

    async def _invoke(self, request: Request) -> Response:
        name = request.path_params["arn"].rpartition(":")[2]
        if name not in HANDLERS:
            return Response(status_code=404, headers={"x-amzn-ErrorType": "ResourceNotFoundException"})
        self._functions.notify(name, await request.json())
        return Response(status_code=202)
