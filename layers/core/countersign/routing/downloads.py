"""Answer a request with a stored file."""

from typing import Any

from fastapi import Response
from fastapi.responses import RedirectResponse

from countersign.workspace.transfer import bucket
from countersign.workspace.transfer.files import File

MAY_REDIRECT: dict[int | str, dict[str, Any]] = {
    307: {"description": "A file in the bucket: fetch `Location` without the token"}
}


def response(file: File) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if file.inline is None:
        return RedirectResponse(bucket.download_url(file.key, file.disposition), headers=headers)
    return Response(file.inline, 200, {**headers, "Content-Disposition": file.disposition}, bucket.MEDIA_TYPE)
