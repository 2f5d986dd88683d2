"""Send a chat action and yield its run's frames up to `done`, by WebSocket or else by REST."""

import json
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from urllib.parse import urlencode

import click
from websockets.exceptions import ConnectionClosedError, ConnectionClosedOK, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, connect

from countersign.cli.remote.client import Client, Json, Refused
from countersign.cli.remote.screen import line
from countersign.cli.server import Server

RECONNECT_WAITS = (0.2, 1, 2, 4, 8, 15)
POLL_SECONDS = 0.5
SILENCE_SECONDS = 10
MAX_UNANSWERED_SENDS = 8
MAX_FRAME_BYTES = 32 * 1024
MAX_BODY_BYTES = 4 * 1024 * 1024  # well inside what one request may carry
ROUTES = {"chat": "/ai-v2/chat", "resume": "/ai-v2/chat/resume", "cancel": "/ai-v2/chat/cancel"}

Frames = Generator[Json, None, None]


def exchange(server: Server, action: str, body: Json) -> Frames:
    return _by_socket(server, action, body) if server.ws_url else _by_rest(Client(server), action, body)


def check_size(body: Json, *, by_socket: bool) -> None:
    """Refuse a body that is too large, which a gateway would answer with a closed socket or a bare error."""
    most = MAX_FRAME_BYTES if by_socket else MAX_BODY_BYTES
    if len(json.dumps(body, ensure_ascii=False).encode()) > most:
        raise _too_large(most)


def _too_large(most: int) -> Refused:
    return Refused({"code": "message_too_large", "message": f"A message may be {most // 1024:,} KB at most."})


def whole_frames(messages: Iterable[str | bytes]) -> Iterator[Json]:
    chunks: dict[str, dict[int, str]] = {}
    for message in messages:
        frame = json.loads(message)
        if frame.get("type") != "chunk":
            yield frame
            continue
        parts = chunks.setdefault(frame["id"], {})
        parts[frame["index"]] = frame["data"]
        if len(parts) == frame["count"]:
            yield json.loads("".join(data for _, data in sorted(chunks.pop(frame["id"]).items())))


def _by_rest(client: Client, action: str, body: Json) -> Frames:
    check_size(body, by_socket=False)
    turn = client.request("POST", ROUTES[action], json=body)
    yield {"type": "accepted", "conversation_id": turn["conversation_id"], "task_id": turn["task_id"]}
    while turn["status"] == "running":
        time.sleep(POLL_SECONDS)
        turn = client.get(f"/tasks/{turn['task_id']}")["turn"]
    yield {"type": "done", "turn": turn}


class _Progress:
    """What has arrived of one run, so that a new socket can go on from there."""

    def __init__(self, action: str, body: Json) -> None:
        self._request = {"action": action, **body}
        self._task_id = body.get("task_id")
        self._conversation_id: str | None = None
        self._seen: set[int] = set()
        self._unanswered = 0

    def next_frame(self) -> str:
        """Give the frame to send next: the request until it is answered (a repeat is harmless), then a subscribe."""
        if not self._seen:
            self._unanswered += 1
            if self._unanswered > MAX_UNANSWERED_SENDS:
                raise click.ClickException("The server did not answer the message, so it is not sent again.")
            return json.dumps(self._request, ensure_ascii=False)
        after = min(seq for seq in self._seen if seq + 1 not in self._seen)
        return json.dumps({"action": "subscribe", "conversation_id": self._conversation_id, "after": after})

    def is_new(self, frame: Json) -> bool:
        if "type" not in frame:  # API Gateway's own answer
            raise Refused({"code": "gateway_error", "message": frame.get("message")})
        self._unanswered = 0
        seq = frame.get("seq")
        if frame["type"] == "error" and seq is None:
            raise Refused(frame["error"])
        if seq in self._seen:
            return False
        if seq is not None:
            self._seen.add(seq)
            self._conversation_id = frame["conversation_id"]
        ours = seq is None or frame.get("request_id") == self._request.get("request_id")
        if self._task_id is None and frame["type"] in ("accepted", "done") and ours:
            self._task_id = frame["task_id"]
        return self._task_id is not None and frame["task_id"] == self._task_id


def _messages(socket: ClientConnection, progress: _Progress) -> Iterator[str | bytes]:
    """Yield the socket's messages, and ask again after a silence.

    A worker can die between storing its last frame and sending it, and no later frame shows the gap.
    """
    with suppress(ConnectionClosedOK):
        while True:
            try:
                yield socket.recv(SILENCE_SECONDS)
            except TimeoutError:
                socket.send(progress.next_frame())


def _by_socket(server: Server, action: str, body: Json) -> Frames:
    """Use a new socket for each exchange, so that none times out while a person reads a card."""
    url, progress = f"{server.ws_url}?{urlencode({'token': server.token})}", _Progress(action, body)
    check_size({"action": action, **body}, by_socket=True)
    waits: list[float] = []  # a server that never answered is not waited for
    connected = False
    while True:
        try:
            with connect(url, proxy=None if server.is_local else True, close_timeout=1) as socket:
                waits, connected = waits if connected else list(RECONNECT_WAITS), True
                socket.send(progress.next_frame())
                for frame in filter(progress.is_new, whole_frames(_messages(socket, progress))):
                    waits = list(RECONNECT_WAITS)
                    yield frame
                    if frame["type"] == "done":
                        return
            cause = "the connection was closed"
        except InvalidStatus as error:
            if (status := error.response.status_code) in (401, 403):
                raise click.ClickException(f"The server refused the token (HTTP {status}).") from None
            cause = f"HTTP {status}"
        except ConnectionClosedError as error:
            if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG:
                raise _too_large(MAX_FRAME_BYTES) from None
            cause = type(error).__name__
        except OSError as error:
            cause = str(error)
        except (WebSocketException, ValueError) as error:
            cause = type(error).__name__  # its text can hold the address, and so the token
        if not waits:
            raise click.ClickException(line(f"No answer from {server.ws_url}: {cause}."))
        yield {"type": "reconnecting"}
        time.sleep(waits.pop(0))
