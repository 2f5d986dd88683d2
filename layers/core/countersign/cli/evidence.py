from uuid import UUID

import click

from countersign.cli.remote.scripting import items, path, send
from countersign.cli.server import Server, server_options


@click.group("evidence")
def command() -> None:
    """Check and keep the archive of what agents saw."""


@command.command()
@click.argument("ids", nargs=-1, type=click.UUID)
@server_options
def verify(server: Server, ids: tuple[UUID, ...]) -> None:
    """Read envelopes back and check their hashes: those with these IDS, or all. Exits with 1 on a fault."""
    from countersign.cli.remote import screen

    snapshots = (
        (send(server, "GET", path("evidence", snapshot_id)) for snapshot_id in ids)
        if ids
        else items(server, "/evidence")
    )
    checked = faults = waiting = redacted = 0
    for snapshot in snapshots:
        status = snapshot["status"]
        if snapshot["archived_at"] and status != "deleted":
            status = send(server, "POST", path("evidence", snapshot["id"], "verify"))["status"]
        elif not ids:
            waiting += status == "pending"
            continue
        checked += 1
        redacted += status == "redacted"
        if status not in ("verified", "redacted"):
            faults += 1
            click.echo(screen.line(f"{snapshot['id']}  {status}"))
    click.echo(
        f"Verified {checked - faults:,} of {checked:,}."
        + f" Redacted by an erasure: {redacted:,}." * bool(redacted)
        + f" Not stored yet: {waiting:,}." * bool(waiting)
    )
    if faults:
        raise click.exceptions.Exit(1)


@command.command()
@click.option("--days", type=int, help="Keep envelopes for this long.")
@click.option("--shadow-days", type=int, help="Keep the drafts of shadow runs for this long.")
@click.option("--hold/--release", default=None, help="Place or lift a legal hold.")
@server_options
def retention(server: Server, days: int | None, shadow_days: int | None, hold: bool | None) -> None:
    """Show or change how long envelopes and shadow drafts are kept."""
    from countersign.cli.remote.client import Client

    given = {"min_retention_days": days, "shadow_retention_days": shadow_days, "legal_hold": hold}
    changes = {name: value for name, value in given.items() if value is not None}
    policy = Client(server).request("PUT" if changes else "GET", "/evidence/retention", json=changes or None)
    held = " They are on legal hold, so none is deleted." * policy["legal_hold"]
    kept = (
        "Envelopes are kept for {min_retention_days:,} days, and shadow drafts for {shadow_retention_days:,}."
    )
    click.echo(kept.format_map(policy) + held)
