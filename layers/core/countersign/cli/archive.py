from pathlib import Path
from typing import Any

import click

from countersign.cli.server import Server, server_options


@click.group("archive")
def command() -> None:
    """Move a whole workspace: export it to one file, and restore that into an empty workspace."""


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@server_options
def export(server: Server, file: Path, force: bool) -> None:
    """Write the workspace's structure, records, files, people and history to FILE."""
    from countersign.cli.remote import screen, transfers
    from countersign.cli.remote.client import Client

    if file.exists() and not force:
        raise click.ClickException(f"{file} exists. Pass --force to replace it.")
    client = Client(server)
    with transfers.replacing(file) as output:
        result = transfers.perform(client, "Exporting", "/archives")
        client.download(f"/archives/{result['file']}", output)
    click.echo(screen.line(f"Exported {_in_words(result['contents'])} to {file}"))


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the archive and show what it would do. Nothing is kept.")
@server_options
def restore(server: Server, file: Path, dry_run: bool) -> None:
    """Restore FILE into an empty workspace: all of it, or nothing."""
    from countersign.cli.remote import screen, transfers
    from countersign.cli.remote.client import Client

    client = Client(server)
    path = f"/archives/{transfers.upload_archive(client, file)}/restore"
    result = transfers.perform(
        client, "Checking" if dry_run else "Restoring", path, params={"dry_run": dry_run}
    )
    verb = "Would restore" if dry_run else "Restored"
    click.echo(screen.line(f"{verb} {_in_words(result['contents'])} from {result['workspace']}"))
    for warning in result["warnings"]:
        click.secho(f"! {screen.line(warning)}", fg="yellow")


def _in_words(contents: dict[str, Any]) -> str:
    counted = [(count, things) for things, count in contents.items() if count]
    return ", ".join(
        f"{count:,} {things.removesuffix('s') if count == 1 else things}" for count, things in counted
    )
