"""Amazon SES's SendEmail, which here writes each mail to a file and sends nothing."""

import base64
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

SENDER = "notifications@countersign.example"
PATH = "/v2/email/outbound-emails"


class Mailbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def send_email(self, request: Request) -> Response:
        content = (await request.json())["Content"]["Raw"]["Data"]
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid4().hex[:8]}"
        self.folder.mkdir(exist_ok=True, mode=0o700)
        partial = self.folder / f".{name}"  # so that nobody who watches the folder reads half a mail
        partial.write_bytes(base64.b64decode(content))
        partial.rename(self.folder / f"{name}.eml")
        return JSONResponse({"MessageId": name})
