"""The dev stack's sign-in: anyone on this machine may be any demo user."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from countersign.local import demo
from countersign.local.issuer import Issuer


def routes(issuer: Issuer) -> list[Route]:
    def users(request: Request) -> Response:
        items = [
            {"user": user, "name": name, "role": role, "token": issuer.token(user, workspace)}
            for user, (workspace, role, name) in demo.users().items()
        ]
        return JSONResponse({"items": items}, headers={"Cache-Control": "no-store"})

    return [Route("/dev/users", users)]
