"""Streamable HTTP: one JSON-RPC message in each POST, answered whole, because Lambda cannot stream here."""

from typing import Any

import mcp_types as mcp
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from pydantic_core import to_json

from countersign.api.failures import as_problem, error_body
from countersign.api.mcp import clients, methods, sign_in
from countersign.api.mcp.exchange import Exchange
from countersign.errors import ErrorBody, Malformed, Problem
from countersign.identity.callers import Session
from countersign.messages import _
from countersign.routing.requests import acting, require_json
from countersign.text import load_json

RPC_CODES = {
    "malformed_json": mcp.PARSE_ERROR,
    "invalid_text": mcp.PARSE_ERROR,
    "invalid_meta": mcp.INVALID_PARAMS,
    "invalid_request": mcp.INVALID_PARAMS,
    "unknown_tool": mcp.INVALID_PARAMS,
    "unknown_method": mcp.METHOD_NOT_FOUND,
    "header_mismatch": mcp.HEADER_MISMATCH,
    "unsupported_version": mcp.UNSUPPORTED_PROTOCOL_VERSION,
}


def serve(request: Request, body: bytes) -> Response:
    session: Session | None = None
    message: mcp.JSONRPCRequest | None = None
    exchange: Exchange | None = None
    try:
        sign_in.console_url()  # no card is raised that could not be linked to
        sign_in.check_origin(request.headers.get("origin"))
        session = sign_in.authenticate(request.headers.get("authorization", ""))
        require_json(request)
        message = _request_in(body)
        with acting(session) as (_tx, caller):
            pass
        if message is None:
            return Response(status_code=202)
        exchange = Exchange(session, caller, clients.identify(message, request.headers), message.id)
        result = methods.answer(exchange, message)
        return _reply(exchange, {"jsonrpc": "2.0", "id": message.id, "result": result})
    except Exception as error:
        problem = as_problem(error)
        told = error_body(problem, session, accept_language=request.headers.get("accept-language", ""))
        return JSONResponse(
            {"jsonrpc": "2.0", **({"id": message.id} if message else {}), "error": _rpc_error(problem, told)},
            _status(problem, exchange),
            {"WWW-Authenticate": sign_in.challenge(problem)} if problem.status == 401 else None,
        )


def _request_in(body: bytes) -> mcp.JSONRPCRequest | None:
    """Return None for a notification or a response. Neither needs an answer, and neither changes anything."""
    given = load_json(body)
    try:
        if isinstance(given, dict) and {"id", "method"} <= given.keys():
            return mcp.JSONRPCRequest.model_validate(given)
        mcp.jsonrpc_message_adapter.validate_python(given)
    except ValidationError:
        raise Malformed("invalid_message", _("The body is not one JSON-RPC message.")).advising(
            "Send an object with jsonrpc, id, method and params. Batches are not taken."
        ) from None
    return None


def _reply(exchange: Exchange, response: dict[str, Any]) -> Response:
    if not exchange.requests:
        return JSONResponse(response, headers=exchange.headers)
    events = b"".join(b"data: %s\n\n" % to_json(message) for message in [*exchange.requests, response])
    return Response(events, media_type="text/event-stream", headers=exchange.headers)


def _rpc_error(problem: Problem, told: ErrorBody) -> dict[str, Any]:
    otherwise = mcp.INTERNAL_ERROR if problem.status >= 500 else mcp.INVALID_REQUEST
    advice = {"advice": told.advice} if told.advice else {}
    return {
        "code": RPC_CODES.get(told.code, otherwise),
        "message": told.message,
        "data": {**(told.details or {}), "code": told.code, **advice},
    }


def _status(problem: Problem, exchange: Exchange | None) -> int:
    """A method's own error travels with 200. A client that shakes hands takes a 404 for the end of its session."""
    if exchange is None or problem.status == 401 or problem.status >= 500:
        return problem.status
    return 404 if problem.code == "unknown_method" and not exchange.client.shakes_hands else 200
