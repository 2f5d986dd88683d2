"""The options that say which server a command talks to, and as whom."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from countersign.cli.dev import DEFAULT_DATA_DIR


@dataclass(frozen=True)
class Server:
    http_url: str | None
    ws_url: str | None
    token: str = field(repr=False)

    @property
    def is_local(self) -> bool:
        return urlsplit(self.http_url or self.ws_url or "").hostname in ("127.0.0.1", "localhost")


def server_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which then receives a `Server` first."""

    @click.option("--url", envvar="COUNTERSIGN_URL", show_envvar=True, help="The http(s) or ws(s) address.")
    @click.option("--token", envvar="COUNTERSIGN_TOKEN", show_envvar=True, help="Your bearer token.")
    @click.option("--as", "user", metavar="USER", help="A demo user of the dev stack.  [default: admin]")
    @click.option(
        "--data-dir",
        default=DEFAULT_DATA_DIR,
        type=click.Path(file_okay=False, path_type=Path),
        show_default=True,
        help="The dev stack's folder.",
    )
    @functools.wraps(command)
    def with_server(
        url: str | None, token: str | None, user: str | None, data_dir: Path, **rest: Any
    ) -> None:
        command(locate(url, token, user, data_dir), **rest)

    return with_server


def locate(url: str | None, token: str | None, user: str | None, data_dir: Path) -> Server:
    if token and user:
        raise click.ClickException("Give --as or a token (--token, COUNTERSIGN_TOKEN), not both.")
    if token and not (token.isascii() and token.isprintable()):
        raise click.ClickException("The token has characters that no token has.")
    url = url and url.rstrip("/")
    dev, tokens = _dev_stack(data_dir / "dev.json")
    if dev and (not url or url in dev):
        if not (token := token or tokens.get(user or "admin")):
            raise click.ClickException(f"There is no demo user {user}. There are: {', '.join(tokens)}.")
        return Server(*dev, token)
    if not url:
        raise click.ClickException(
            f"No dev stack is running in {data_dir}. Start `countersign dev`, or give --url and --token."
        )
    if not token:
        raise click.ClickException(
            "This --url needs --token: a demo user's token goes only to its dev stack."
        )
    return Server(*_addresses(url), token)


def _dev_stack(file: Path) -> tuple[tuple[str, str] | None, dict[str, str]]:
    try:
        access = json.loads(file.read_bytes())
        return (access["http_url"], access["ws_url"]), access["tokens"]
    except FileNotFoundError:
        return None, {}
    except (OSError, ValueError, KeyError, TypeError):
        raise click.ClickException(f"Cannot read {file}. `countersign dev` writes it anew.") from None


def _addresses(url: str) -> tuple[str | None, str | None]:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https", "ws", "wss") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "?" in url:
        raise click.ClickException("--url must be an http(s):// or ws(s):// address, with no query.")
    if parts.scheme.startswith("http"):
        return url, None
    # A dev stack serves both on one port. On AWS they are two hosts, and neither tells of the other.
    return ("http" + url[2:].removesuffix("/ws") if parts.path == "/ws" else None), url
