from typing import Any
from urllib.parse import quote

import click

from countersign.cli.remote.scripting import send
from countersign.cli.server import Server, server_options

ACTIONS = ["list", "deploy", "on", "off", "pause", "resume", "terminate"]


@click.command("deployment")
@click.argument("action", type=click.Choice(ACTIONS), default="list")
@click.argument("agent", required=False)
@click.option(
    "--spend-cap", type=click.IntRange(min=0), metavar="CENTS", help="With deploy: the most for a month."
)
@click.option("--version", help="With on or off: the version of its skill to move to.")
@server_options
def command(
    server: Server, action: str, agent: str | None, spend_cap: int | None, version: str | None
) -> None:
    """Deploy a marketplace agent in your workspace, switch its skill on or off, pause it or end it."""
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    if (action == "list") == bool(agent):
        raise click.UsageError("Every action but list takes an AGENT.")
    if (spend_cap is not None and action != "deploy") or (version and action not in ("on", "off")):
        raise click.UsageError("--spend-cap goes with deploy, and --version with on or off.")
    check_text(f"{agent}{version}")
    client, name = Client(server), quote(agent or "", safe="")
    if action == "list":
        lines = [_describe(deployment) for deployment in client.every("/deployments")]
    elif action == "deploy":
        lines = [_describe(send(server, "POST", "/deployments", agent=agent, spend_cap_cents=spend_cap))]
    elif action in ("on", "off"):
        changes = {"is_enabled": action == "on", "version": version}
        assigned = client.request("PUT", f"/agents/{name}/skill", json=changes)
        lines = [f"{assigned['agent']}: {assigned['skill']}@{assigned['version']} is {action}"]
    else:
        lines = [_describe(client.request("POST", f"/deployments/{name}/{action}"))]
    click.echo("\n".join(lines) or "Nothing is deployed.")


def _describe(deployment: dict[str, Any]) -> str:
    cap = "" if deployment["spend_cap_cents"] is None else f" of {deployment['spend_cap_cents']:,}"
    spent = f"{deployment['spent_microcents'] / 1e6:,.2f}{cap} cents this month"
    missing = "".join(f", lacks {tool}" for tool in deployment["missing_tools"])
    state = deployment["status"]
    if state == "active" and not deployment["is_enabled"]:
        state = "active but off"
    facts = f"{deployment['agent']} {state}, version {deployment['version']}, {spent}{missing}"
    return ". ".join(filter(None, [facts, deployment["obstacle"]]))
