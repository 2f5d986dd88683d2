"""API Gateway's WebSocket API and its `@connections` endpoint, with the real limits and 410s."""

import asyncio
import base64
import json
import secrets
import time
from contextlib import suppress
from typing import Any
from uuid import uuid4

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from countersign.handlers import Event
from countersign.local.functions import Functions

MAX_FRAME_BYTES = 32 * 1024
IDLE_SECONDS = 10 * 60
LIFETIME_SECONDS = 2 * 3600
TIMEOUT_SECONDS = 29
ROUTES = dict.fromkeys(["chat", "cancel", "subscribe", "ping"], "chat") | {"resume": "resume"}


class WebSocketApi:
    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._connections: dict[str, WebSocket] = {}
        self._deliveries: set[asyncio.Task[None]] = set()

    async def serve(self, socket: WebSocket) -> None:
        connection_id = base64.urlsafe_b64encode(secrets.token_bytes(11)).decode()
        context = {"connectionId": connection_id, "connectedAt": int(time.time() * 1000), "stage": "local"}
        context |= {"apiId": "local", "domainName": socket.url.netloc, "identity": {"sourceIp": "127.0.0.1"}}
        if refusal := await self._connect(socket, context):
            await socket.send_denial_response(refusal)
            return
        await socket.accept()
        self._connections[connection_id] = socket
        try:
            with suppress(WebSocketDisconnect, RuntimeError):  # the client closed first
                await self._receive(socket, context)
        finally:
            del self._connections[connection_id]
            self._functions.notify("chat", _event(context, "DISCONNECT", "$disconnect"))

    async def post_to_connection(self, request: Request) -> Response:
        data = await request.body()
        if len(data) > MAX_FRAME_BYTES:
            return Response(status_code=413, headers={"x-amzn-ErrorType": "PayloadTooLargeException"})
        with suppress(KeyError, WebSocketDisconnect, RuntimeError):
            await self._connections[request.path_params["connection_id"]].send_text(data.decode())
            return Response()
        return Response(status_code=410, headers={"x-amzn-ErrorType": "GoneException"})

    async def _connect(self, socket: WebSocket, context: dict[str, Any]) -> Response | None:
        if not socket.query_params.get("token"):
            return JSONResponse({"message": "Unauthorized"}, 401)
        request = {"headers": dict(socket.headers), "queryStringParameters": dict(socket.query_params)}
        arn = "arn:aws:execute-api:us-east-1:000000000000:local/local/$connect"
        asking = {**_event(context, "CONNECT", "$connect"), **request, "type": "REQUEST", "methodArn": arn}
        try:
            answer = await self._invoke("chat", asking)
            if answer["policyDocument"]["Statement"][0]["Effect"] != "Allow":
                return JSONResponse({"message": "Forbidden"}, 403)
            granted = {key: str(value) for key, value in answer["context"].items()}
            context["authorizer"] = {**granted, "principalId": answer["principalId"]}
            await self._invoke("chat", {**_event(context, "CONNECT", "$connect"), **request})
        except Exception as error:
            unauthorized = str(error) == "Unauthorized"
            return JSONResponse(
                {"message": "Unauthorized" if unauthorized else None}, 401 if unauthorized else 500
            )
        return None

    async def _receive(self, socket: WebSocket, context: dict[str, Any]) -> None:
        closes_at = time.monotonic() + LIFETIME_SECONDS
        while True:
            try:
                message = await asyncio.wait_for(
                    socket.receive(), min(IDLE_SECONDS, closes_at - time.monotonic())
                )
            except TimeoutError:
                return await socket.close(1001, "Going away")
            if message["type"] == "websocket.disconnect":
                return None
            if message.get("text") is None:
                return await socket.close(1003, "Binary is not supported")
            if len(message["text"].encode()) > MAX_FRAME_BYTES:
                return await socket.close(1009, "Message too big")
            delivery = asyncio.create_task(
                self._deliver(socket, context, message["text"])
            )  # unordered, as on AWS
            self._deliveries.add(delivery)
            delivery.add_done_callback(self._deliveries.discard)

    async def _deliver(self, socket: WebSocket, context: dict[str, Any], text: str) -> None:
        route = "$default"
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            action = json.loads(text)["action"]
            route = action if action in ROUTES else route
        event = {**_event(context, "MESSAGE", route), "body": text}
        try:
            await self._invoke(ROUTES.get(route, "chat"), event)
        except Exception as error:
            message = (
                "Endpoint request timed out" if isinstance(error, TimeoutError) else "Internal server error"
            )
            ids = {key: event["requestContext"][key] for key in ("connectionId", "requestId")}
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.send_json({"message": message, **ids})

    async def _invoke(self, function: str, event: Event) -> Event:
        return await asyncio.wait_for(
            asyncio.wrap_future(self._functions.request(function, event)), TIMEOUT_SECONDS
        )


def _event(context: dict[str, Any], event_type: str, route: str) -> Event:
    request = {"eventType": event_type, "routeKey": route, "requestId": uuid4().hex, "messageDirection": "IN"}
    return {"requestContext": {**context, **request}, "isBase64Encoded": False}
