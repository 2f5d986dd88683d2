"""MCP's addresses. Each imports the server when it is called, so that no other route pays for the SDK's types."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response

from countersign.routing.requests import new_router, raw_body

router = new_router("mcp")


@router.post("/mcp", include_in_schema=False)
def serve_mcp(request: Request, body: Annotated[bytes, Depends(raw_body)]) -> Response:
    from countersign.api.mcp import transport

    return transport.serve(request, body)


@router.get("/.well-known/oauth-protected-resource", include_in_schema=False)
@router.get("/.well-known/oauth-protected-resource/mcp", include_in_schema=False)
def get_protected_resource() -> dict[str, Any]:
    from countersign.api.mcp import sign_in

    return sign_in.metadata()
