from typing import Any
from uuid import UUID

import click

from countersign.cli.remote.scripting import items, path, send, show
from countersign.cli.server import Server, server_options


@click.group("incidents")
def command() -> None:
    """Report harm that an agent's change did, roll it back and resolve it."""


@command.command("open")
@click.argument("change")
@click.argument("description")
@click.option("--severity", type=click.Choice(["low", "medium", "high", "critical"]), required=True)
@click.option("--financial-impact-cents", type=int)
@server_options
def open_incident(server: Server, **body: str | int | None) -> None:
    """Open an incident about CHANGE, the id in a receipt or in the history."""
    show(_describe, [send(server, "POST", "/incidents", **body)])


@command.command("list")
@click.option("--agent")
@click.option("--status", type=click.Choice(["open", "investigating", "resolved", "closed"]))
@server_options
def list_incidents(server: Server, **query: str | None) -> None:
    """List incidents, newest first."""
    show(_describe, items(server, "/incidents", **query))


@command.command()
@click.argument("incident", type=UUID)
@server_options
def rollback(server: Server, incident: UUID) -> None:
    """Undo the incident's change."""
    answer = send(server, "POST", path("incidents", incident, "rollback"))
    show(
        "The undo goes on as the task {id}, which is {status}.".format_map if "kind" in answer else _describe,
        [answer],
    )


@command.command()
@click.argument("incident", type=UUID)
@click.option("--no-fault", is_flag=True, help="Close it, so that it does not count against the agent.")
@server_options
def resolve(server: Server, incident: UUID, no_fault: bool) -> None:
    """Mark an incident as dealt with."""
    status = "closed" if no_fault else "resolved"
    show(_describe, [send(server, "PUT", path("incidents", incident), status=status)])


def _describe(incident: dict[str, Any]) -> str:
    state = "undone" if incident["undone_by"] else "not undone"
    return "{id}  {status}  {severity}  {agent}  {tool} ({state})  {description}".format(
        **incident, state=state
    )
