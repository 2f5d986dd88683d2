from typing import TYPE_CHECKING

import click

from countersign.cli.remote.screen import line
from countersign.cli.remote.scripting import items, show
from countersign.cli.server import Server, server_options

if TYPE_CHECKING:
    from countersign.cli.remote.client import Json

_COUNTS = ("evidence", "files", "canceled_tasks", "paused_automations", "stopped_deliveries")


@click.group("erasures")
def command() -> None:
    """Erase a person for good, and list the receipts."""


@command.command()
@click.argument("record")
@click.option("--object", "name", required=True, metavar="NAME")
@click.option("--also", multiple=True, metavar="SPELLING", help="A further spelling, such as a nickname.")
@click.option("--dry-run", is_flag=True, help="Only show what would be cleared.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@server_options
def erase(server: Server, record: str, name: str, also: tuple[str, ...], dry_run: bool, yes: bool) -> None:
    """Erase the person of a RECORD, given as "#42" or by its whole title. It cannot be undone."""
    from countersign.cli.remote import transfers
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    check_text("".join([record, name, *also]))
    client, request = Client(server), {"object": name, "record": record, "also": also}
    preview = transfers.perform(client, "Searching", "/erasures", json=request, params={"dry_run": True})
    for text in _preview_lines(preview):
        click.echo(line(text))
    if dry_run:
        return
    if not yes and click.prompt(f"To confirm, type {preview['record']}").strip() != preview["record"]:
        raise click.ClickException("That is not its number. Nothing was erased.")
    receipt = transfers.perform(client, "Erasing", "/erasures", json=request | {"record": preview["record"]})
    click.echo(line(f"Erased. Receipt {_describe(receipt)}"))


@command.command("list")
@server_options
def list_receipts(server: Server) -> None:
    """List the receipts, newest first."""
    show(_describe, items(server, "/erasures"))


def _preview_lines(preview: "Json") -> list[str]:
    counts = preview["cleared"] | {name.replace("_", " "): preview[name] for name in _COUNTS}
    unlisted = preview["mention_count"] - len(preview["mentions"])
    return [
        f"{preview['label']} ({preview['record']})",
        *(f"Removed everywhere: {value}" for value in preview["identifiers"]),
        "Reaches: " + ", ".join(f"{name} {count:,}" for name, count in counts.items() if count),
        *(f"Merged into it, and erased too: {record}" for record in preview["merged_records"]),
        *(f"File deleted: {file['name']} ({file['owner']})" for file in preview["file_names"]),
        *("Mentioned in: {object} {record} {title}".format_map(mention) for mention in preview["mentions"]),
        *[f"Mentioned in {unlisted:,} more."] * bool(unlisted),
        *(f"Warning: {warning}" for warning in preview["warnings"]),
    ]


def _describe(receipt: "Json") -> str:
    left = f"  {receipt['objects_left']:,} stored objects still to clear" * bool(receipt["objects_left"])
    return "{id}  {created_at:.10}  {object} {record}  by {erased_by}".format_map(receipt) + left
