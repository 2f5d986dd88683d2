"""The OIDC code flow with PKCE. The browser brings the code back to a port on loopback."""

import base64
import hashlib
import secrets
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import click
import httpx2

from countersign.cli.remote import screen


def token(url: str, port: int) -> str:
    oidc = _fetch("GET", f"{url}/client-config").get("oidc")
    if not oidc:
        raise click.ClickException("This server has no sign-in. On the dev stack, give a command --as USER.")
    verifier = secrets.token_urlsafe(48)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
    with _Callback(port) as callback:
        client = {"client_id": oidc["client_id"], "redirect_uri": f"http://localhost:{callback.server_port}/"}
        query = {"response_type": "code", "scope": oidc["scope"], "state": callback.state, **client}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        page = str(httpx2.URL(oidc["authorization_endpoint"]).copy_merge_params(query))
        click.echo(f"Sign in at {page}", err=True)
        threading.Thread(target=_browse, args=[page], daemon=True).start()
        code = callback.wait_for_code()
    grant = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier, **client}
    return str(_fetch("POST", oidc["token_endpoint"], data=grant)[oidc["bearer"]])


def _browse(page: str) -> None:
    """Open the page in a detached browser, which cannot print into `$(countersign login)` or hold it open."""
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-I", "-m", "webbrowser", page]
    subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True, check=False)


def _fetch(method: str, url: str, **options: Any) -> dict[str, Any]:
    try:
        return dict(httpx2.request(method, url, timeout=30, **options).raise_for_status().json())
    except httpx2.HTTPStatusError as error:
        raise click.ClickException(f"{url} answered {error.response.status_code}.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, TypeError) as error:
        raise click.ClickException(f"No usable answer from {url}: {error}") from None


class _Callback(HTTPServer):
    def __init__(self, port: int) -> None:
        self.state = secrets.token_urlsafe(32)
        self.answer: dict[str, str] = {}
        try:
            super().__init__(("127.0.0.1", port), _Visit)
        except OSError as error:
            raise click.ClickException(f"Cannot listen on port {port}: {error.strerror}.") from None

    def wait_for_code(self) -> str:
        while not self.answer:
            self.handle_request()
        if "code" not in self.answer:
            reason = self.answer.get("error_description") or self.answer.get("error", "no code")
            raise click.ClickException(f"The issuer refused: {screen.line(reason)}")
        return self.answer["code"]


class _Visit(BaseHTTPRequestHandler):
    server: _Callback
    timeout = 2  # browsers open spare connections and leave them silent

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        if query.get("state") != self.server.state:
            self.send_error(400, "This sign-in was not started here")
            return
        self.server.answer = query
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this tab and go back to the terminal.")

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because the request line holds the code."""
