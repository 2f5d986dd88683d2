from typing import Any

from pydantic import BaseModel, TypeAdapter

from countersign.api.websocket import ClientFrame
from countersign.conversations.frames import ServerFrame
from countersign.routing.requests import new_router

router = new_router("protocol")


class FrameSchemas(BaseModel):
    client: dict[str, Any]
    server: dict[str, Any]


@router.get("/frames.json")
def frame_schemas() -> FrameSchemas:
    """Get the JSON Schema of each WebSocket frame."""
    return FrameSchemas(
        client=TypeAdapter(ClientFrame).json_schema(),
        server=TypeAdapter(ServerFrame).json_schema(mode="serialization"),
    )
