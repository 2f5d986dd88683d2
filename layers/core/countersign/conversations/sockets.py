"""Post frames to a client through API Gateway. A failed post never fails a run: stored frames are replayed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import uuid4

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.conversations.frames import Chunk, Frame
from countersign.logs import log_failure
from countersign.settings import settings

MAX_FRAME_BYTES = 32_000
CHUNK_CHARACTERS = 7_500  # at up to four bytes each

_kept: ContextVar[dict[str, list[Frame]] | None] = ContextVar("kept_frames", default=None)


@contextmanager
def keeping(connection_id: str) -> Iterator[list[Frame]]:
    """Collect a socket's frames in place of posting them."""
    frames: list[Frame] = []
    token = _kept.set({connection_id: frames})
    try:
        yield frames
    finally:
        _kept.reset(token)


def post(connection_id: str, frame: Frame) -> bool:
    """Send a frame. Returns False if the socket is gone."""
    if (kept := _kept.get()) and connection_id in kept:
        kept[connection_id].append(frame)
        return True
    if not settings().websocket_endpoint:
        return True
    gateway = aws.client("apigatewaymanagementapi", settings().websocket_endpoint)
    try:
        for data in _pieces(frame):
            gateway.post_to_connection(ConnectionId=connection_id, Data=data.encode())
    except gateway.exceptions.GoneException:
        return False
    except (BotoCoreError, ClientError) as error:
        log_failure("Could not post a frame", error, task_id=frame.task_id)
    return True


def _pieces(frame: Frame) -> list[str]:
    whole = frame.model_dump_json()
    if len(whole.encode()) <= MAX_FRAME_BYTES:
        return [whole]
    parts = [whole[start : start + CHUNK_CHARACTERS] for start in range(0, len(whole), CHUNK_CHARACTERS)]
    shared = {"conversation_id": frame.conversation_id, "task_id": frame.task_id, "id": uuid4().hex}
    chunks = (
        Chunk.model_validate({**shared, "index": at, "count": len(parts), "data": part})
        for at, part in enumerate(parts)
    )
    return [chunk.model_dump_json() for chunk in chunks]
