"""Helpers for commands that make one request and print a line for each thing in the answer."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from countersign.cli.remote.screen import line
from countersign.cli.server import Server

if TYPE_CHECKING:
    from countersign.cli.remote.client import Json


def path(*segments: object) -> str:
    return "".join(f"/{quote(str(segment), safe='', errors='surrogatepass')}" for segment in segments)


def send(server: Server, method: str, address: str, **given: Any) -> "Json":
    """Make one request. The values that are not None are the query of a GET, or else the body."""
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    given = {name: value for name, value in given.items() if value is not None}
    check_text("".join(map(str, given.values())))
    return Client(server).request(method, address, **{"params" if method == "GET" else "json": given})


def items(server: Server, address: str, **query: Any) -> Iterator["Json"]:
    """Yield the items of every page of a list."""
    while True:
        page = send(server, "GET", address, **query)
        yield from page["items"]
        if not (cursor := page["next_cursor"]):
            return
        query["cursor"] = cursor


def show(describe: Callable[["Json"], str], things: Iterable["Json"]) -> None:
    for thing in things:
        click.echo(line(describe(thing)))
