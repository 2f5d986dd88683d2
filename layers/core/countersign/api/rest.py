"""The REST application. Every error leaves it in the one documented shape, and in its reader's language."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from countersign.administration import routes as administration_routes
from countersign.api import routes
from countersign.api.failures import as_problem, error_body
from countersign.api.openapi import Described
from countersign.archives import routes as archive_routes
from countersign.automations import routes as automation_routes
from countersign.autonomy import routes as autonomy_routes
from countersign.deliveries import routes as delivery_routes
from countersign.erasure import routes as erasure_routes
from countersign.errors import NotFound, WrongMethod, invalid_input
from countersign.evaluations import routes as evaluation_routes
from countersign.evidence import routes as evidence_routes
from countersign.marketplace import routes as marketplace_routes
from countersign.messages import _
from countersign.notifications import routes as notification_routes
from countersign.reports import routes as report_routes
from countersign.settings import settings

MCP_HEADERS = ("MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Session-Id")


@cache
def app() -> FastAPI:
    # FastAPI's documentation pages load scripts from other sites, so they are off.
    api = Described(title="Countersign", version="1", docs_url=None, redoc_url=None, redirect_slashes=False)
    for feature in (
        administration_routes,
        archive_routes,
        automation_routes,
        erasure_routes,
        notification_routes,
        report_routes,
    ):
        api.include_router(feature.router)
    for package in (
        routes,
        autonomy_routes,
        delivery_routes,
        evaluation_routes,
        evidence_routes,
        marketplace_routes,
    ):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            api.include_router(importlib.import_module(module.name).router)

    @api.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        return _answer(request, invalid_input("invalid_request", list(error.errors())))

    @api.exception_handler(HTTPException)
    def unrouted(request: Request, error: HTTPException) -> Response:
        problem = (
            WrongMethod("method_not_allowed", _("This address does not take this method."))
            if error.status_code == 405
            else NotFound("unknown_route", _("There is nothing at this address."))
        )
        response = _answer(request, problem.advising("The routes are listed at /openapi.json."))
        response.headers.update(error.headers or {})
        return response

    @api.middleware("http")
    async def failed(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            return await proceed(request)
        except Exception as error:
            return _answer(request, error)

    # Added last, so that it wraps the rest and a page can read errors too. Tokens are not cookies: no credentials.
    api.add_middleware(
        CORSMiddleware,
        allow_origins=settings().other_origins,
        allow_methods=["*"],
        allow_headers=["Authorization", "Content-Type", "Idempotency-Key", *MCP_HEADERS],
        expose_headers=[
            "Content-Disposition",
            "Location",
            "Mcp-Session-Id",
            "WWW-Authenticate",
            "X-Request-Id",
        ],
    )
    return api


def _answer(request: Request, error: Exception) -> Response:
    problem = as_problem(error)
    body = error_body(
        problem,
        getattr(request.state, "session", None),
        request.query_params.get("language"),
        request.headers.get("accept-language", ""),
    )
    headers = {"WWW-Authenticate": "Bearer"} if problem.status == 401 else None
    return JSONResponse({"error": body.model_dump(mode="json", exclude_none=True)}, problem.status, headers)
