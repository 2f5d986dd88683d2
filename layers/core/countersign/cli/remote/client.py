"""The REST client that the commands share. Every failure becomes a short message, never a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import click
import httpx2

from countersign.cli.remote.screen import line, with_advice
from countersign.cli.server import Server

Json = dict[str, Any]


class Refused(click.ClickException):
    """The server answered with an error, and can be asked again."""

    def __init__(self, error: Json) -> None:
        super().__init__(line(f"{error['message']} [{error['code']}]"))
        self.code = error["code"]
        self.advice: str | None = error.get("advice")

    def format_message(self) -> str:
        return with_advice(self.message, self.advice)


class Client:
    def __init__(self, server: Server) -> None:
        self.server = server

    def get(self, path: str, **params: Any) -> Json:
        return self.request("GET", path, params=params)

    def every(self, path: str) -> Iterator[Json]:
        """Yield the items of every page of a list."""
        page = self.get(path)
        yield from page["items"]
        while cursor := page["next_cursor"]:
            page = self.get(path, cursor=cursor)
            yield from page["items"]

    def request(self, method: str, path: str, **options: Any) -> Json:
        return self.read(self.send(method, path, **options))

    def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        if not (base := self.server.http_url):
            raise click.ClickException("This needs the server's http(s) address as --url.")
        headers = {"Authorization": f"Bearer {self.server.token.strip()}"}
        return self.reach(method, base + path, headers=headers, **options)

    def reach(self, method: str, url: str, **options: Any) -> httpx2.Response:
        """Send a request without the token, as a presigned address requires."""
        with self._streaming(method, url, **options) as response:
            response.read()
        return response

    def download(self, path: str, output: IO[bytes]) -> None:
        """Write a stored file to `output`. One that is in the file store is never held in memory."""
        response = self.send("GET", path)
        if response.is_success:
            output.write(response.content)
            return
        if not response.has_redirect_location:
            self.read(response)  # raises the server's refusal
        with self._streaming("GET", response.headers["location"]) as stored:
            if not stored.is_success:
                raise click.ClickException(f"The download failed: HTTP {stored.status_code}.")
            output.writelines(stored.iter_bytes())

    @contextmanager
    def _streaming(self, method: str, url: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with httpx2.stream(
                method,
                url,
                timeout=httpx2.Timeout(60, connect=10),
                trust_env=not self.server.is_local,  # a proxy cannot reach this machine's loopback
                **options,
            ) as response:
                yield response
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise click.ClickException(line(f"No answer from {url.partition('?')[0]}: {error}")) from None

    def read(self, response: httpx2.Response) -> Json:
        try:
            body = response.json()
        except ValueError:
            body = None
        match body:
            case {"error": {"code": _, "message": _} as refusal} if response.is_error:
                raise Refused(refusal)
            case dict() if response.is_success:
                return body
        raise click.ClickException(
            f"Unexpected answer from {self.server.http_url}: HTTP {response.status_code}."
        )
