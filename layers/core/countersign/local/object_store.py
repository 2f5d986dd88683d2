"""S3, over a folder: put, get, head, delete, list, presigned URLs and presigned POST. Signatures are checked."""

import base64
import hashlib
import hmac
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.parser import HeaderParser
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4
from xml.sax.saxutils import escape

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from countersign import aws

PREFIX = "/dev/s3"
BUCKET = "countersign-files"
EVIDENCE_BUCKET = "countersign-evidence"
MAX_BODY_BYTES = 256 * 1024 * 1024


class _Refusal(Exception):
    def __init__(self, status: int = 403, code: str = "AccessDenied") -> None:
        self.response = Response(f"<Error><Code>{code}</Code></Error>", status, media_type="application/xml")


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = folder.with_name(f"{folder.name}-names")  # each object's bucket and key, for listing
        self.routes = [
            Route(PREFIX + "/{bucket}", self._serve, methods=["GET", "POST"]),
            Route(PREFIX + "/{bucket}/{key:path}", self._serve, methods=["GET", "HEAD", "PUT", "DELETE"]),
        ]

    async def _serve(self, request: Request) -> Response:
        try:
            if request.method == "POST":
                return await self._post(request)
            return await self._object(request) if "key" in request.path_params else self._list(request)
        except _Refusal as refusal:
            return refusal.response
        except (KeyError, ValueError):  # a part of the signature or of the form is missing or malformed
            return _Refusal().response

    async def _object(self, request: Request) -> Response:
        _check_request(request)
        path = self._path(**request.path_params)
        if request.method == "PUT":
            self._store(await _body(request), **request.path_params)
            return Response()
        if request.method == "DELETE":
            path.unlink(missing_ok=True)
            (self._names / path.name).unlink(missing_ok=True)
            return Response(status_code=204)
        if not path.exists():
            raise _Refusal(404, "NoSuchKey")
        overrides = {
            name.removeprefix("response-"): value
            for name, value in request.query_params.items()
            if name.startswith("response-")
        }
        return FileResponse(path, headers=overrides, media_type="application/octet-stream")

    def _list(self, request: Request) -> Response:
        """Answer ListObjectsV2, in one page."""
        _check_request(request)
        bucket, prefix = f"{request.path_params['bucket']}/", request.query_params.get("prefix", "")
        keys = sorted(
            name.removeprefix(bucket) for name in self._stored() if name.startswith(bucket + prefix)
        )
        contents = "".join(f"<Contents><Key>{escape(key)}</Key></Contents>" for key in keys)
        return Response(f"<ListBucketResult>{contents}</ListBucketResult>", media_type="application/xml")

    def _stored(self) -> Iterator[str]:
        for path in self._names.glob("?" * 64):  # a hash, and not a file that is still being written
            with suppress(FileNotFoundError):
                yield path.read_text("utf-8")

    def _store(self, content: bytes, bucket: str, key: str) -> None:
        path = self._path(bucket, key)
        _write(self._names / path.name, f"{bucket}/{key}".encode())
        _write(path, content)

    async def _post(self, request: Request) -> Response:
        fields, content = _form(request.headers["content-type"], await _body(request))
        fields["bucket"] = request.path_params["bucket"]
        _check_signature(fields["policy"], fields["x-amz-credential"], fields["x-amz-signature"])
        policy = json.loads(base64.b64decode(fields["policy"]))
        if datetime.fromisoformat(policy["expiration"]) < datetime.now(UTC):
            raise _Refusal
        for condition in policy["conditions"]:
            match condition:
                case ["content-length-range", least, most]:
                    if not least <= len(content) <= most:
                        raise _Refusal(400, "EntityTooLarge" if len(content) > most else "EntityTooSmall")
                case dict() if condition.items() <= fields.items():
                    pass
                case _:
                    raise _Refusal
        self._store(content, fields["bucket"], fields["key"])
        return Response(status_code=204)

    def _path(self, bucket: str, key: str) -> Path:
        """Give a key's file. Its name is a hash, so that no key can name a place outside the folder."""
        return self._folder / hashlib.sha256(f"{bucket}/{key}".encode()).hexdigest()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True, mode=0o700)
    partial = path.with_name(uuid4().hex)
    partial.write_bytes(content)
    partial.replace(path)


async def _body(request: Request) -> bytes:
    if int(request.headers["content-length"]) > MAX_BODY_BYTES:
        raise _Refusal(400, "EntityTooLarge")
    return await request.body()


def _form(content_type: str, body: bytes) -> tuple[dict[str, str], bytes]:
    """Read an upload's form. As on S3, whatever follows the file is ignored."""
    boundary = HeaderParser().parsestr(f"Content-Type: {content_type}").get_boundary()
    fields: dict[str, str] = {}
    for part in (b"\r\n" + body).split(f"\r\n--{boundary}".encode())[1:-1]:
        head, _, value = part.partition(b"\r\n\r\n")
        headers = HeaderParser().parsestr(head.decode().lstrip())
        name = str(headers.get_param("name", header="content-disposition")).lower()
        if name == "file":
            return fields, value
        fields[name] = value.decode()
    raise _Refusal(400, "InvalidArgument")


def _check_request(request: Request) -> None:
    """Check the request's Signature Version 4, which is in the query or in the headers."""
    query = dict(request.query_params)
    if signature := query.pop("X-Amz-Signature", None):
        credential, signed, time = (
            query[f"X-Amz-{name}"] for name in ("Credential", "SignedHeaders", "Date")
        )
        payload = "UNSIGNED-PAYLOAD"
        if datetime.fromisoformat(time) + timedelta(seconds=int(query["X-Amz-Expires"])) < datetime.now(UTC):
            raise _Refusal
    else:
        credential, signed, signature = (
            part.partition("=")[2] for part in request.headers["authorization"].split(",")
        )
        time, payload = request.headers["x-amz-date"], request.headers["x-amz-content-sha256"]
    canonical = [
        request.method,
        request.scope["raw_path"].decode(),
        "&".join(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in sorted(query.items())),
        "".join(f"{name}:{request.headers[name]}\n" for name in signed.split(";")),
        signed,
        payload,
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    scope = credential.partition("/")[2]
    _check_signature(f"AWS4-HMAC-SHA256\n{time}\n{scope}\n{digest}", credential, signature)


def _check_signature(text: str, credential: str, signature: str) -> None:
    key = f"AWS4{aws.session().get_credentials().secret_key}".encode()
    for part in [*credential.split("/")[1:], text]:
        key = hmac.digest(key, part.encode(), "sha256")
    if not hmac.compare_digest(key.hex().encode(), signature.encode()):
        raise _Refusal(403, "SignatureDoesNotMatch")
