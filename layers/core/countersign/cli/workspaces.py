import click

from countersign.cli.remote.screen import line
from countersign.cli.remote.scripting import path
from countersign.cli.server import Server, server_options


@click.group("workspaces")
def command() -> None:
    """What an operator does with a whole workspace."""


@command.command()
@click.argument("workspace")
@click.option("--confirm", metavar="WORKSPACE", help="Its id again, so that you are not asked for it.")
@server_options
def delete(server: Server, workspace: str, confirm: str | None) -> None:
    """Delete a WORKSPACE with all that it holds. It cannot be undone."""
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    check_text(f"{workspace} {confirm}")
    client, address = Client(server), path("operator", "workspaces", workspace)
    held = client.request("DELETE", address, params={"dry_run": True})
    counts = (
        f"{kind} {held[kind]:,}" for kind in ("members", "records", "conversations", "files", "evidence")
    )
    click.echo(line(f"{held['name']} holds: {', '.join(counts)}. Deleting it cannot be undone."))
    client.request("DELETE", address, params={"confirm": confirm or click.prompt("To confirm, type its id")})
    click.echo("Nobody can use it any more. The scheduler deletes it, starting at its next tick.")
