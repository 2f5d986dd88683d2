from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

import click

from countersign.cli.remote.scripting import items, path, send, show
from countersign.cli.server import Server, server_options


@click.group("keys")
def command() -> None:
    """Make, list and revoke the API keys by which programs act for you."""


@command.command()
@click.argument("name")
@click.option(
    "--access", type=click.Choice(["read", "propose", "write"]), default="propose", show_default=True
)
@click.option("--days", type=click.IntRange(1, 36_500), help="Until it expires. Without it, it never does.")
@server_options
def create(server: Server, name: str, access: str, days: int | None) -> None:
    """Make a key, and print it. It is never shown again."""
    expires_at = (datetime.now(UTC) + timedelta(days=days)).isoformat() if days else None
    click.echo(send(server, "POST", "/api-keys", name=name, access=access, expires_at=expires_at)["key"])


@command.command("list")
@click.option("--everyone", is_flag=True, help="Every member's keys, if you manage members.")
@server_options
def list_keys(server: Server, everyone: bool) -> None:
    """List your keys."""
    show(_describe, items(server, "/api-keys", everyone=everyone))


@command.command()
@click.argument("key_id", type=UUID)
@server_options
def revoke(server: Server, key_id: UUID) -> None:
    """Revoke a key by its id, and withdraw its waiting proposals."""
    from countersign.cli.remote.client import Client

    show("Revoked {name}".format_map, [Client(server).request("DELETE", path("api-keys", key_id))])


def _describe(key: dict[str, Any]) -> str:
    used, expires = ((key[moment] or "never")[:10] for moment in ("last_used_at", "expires_at"))
    return (
        "{id}  {name}  …{ending}  {access}  for {member}".format_map(key)
        + f"  used {used}  expires {expires}"
    )
