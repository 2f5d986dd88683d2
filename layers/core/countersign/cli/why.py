import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import click

from countersign.cli.server import Server, server_options

Json = dict[str, Any]

HOW = {
    "direct": "directly",
    "chat": "in chat",
    "background": "as a background task",
    "automation": "through an automation",
    "proposal": "by a proposal",
}


@click.command("why")
@click.argument("change")
@click.option("--json", "as_json", is_flag=True, help="Print the server's whole answer.")
@server_options
def command(server: Server, change: str, as_json: bool) -> None:
    """Say who asked for a change, on what evidence, who allowed it and what it altered.

    CHANGE is the reference on a receipt or in the history.
    """
    from countersign.cli.remote import screen
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    check_text(change)
    if not change.replace("-", "").isalnum():  # it would name another path
        raise click.BadParameter("This is not a change's reference.", param_hint="CHANGE")
    why = Client(server).get(f"/changes/{quote(change)}/why")
    if as_json:
        click.echo(json.dumps(why, indent=2))
        return
    click.secho(screen.line(why["label"]), bold=True)
    for heading, text in _lines(why):
        click.echo(f"{heading:<10}{screen.line(text)}")
    click.echo("Changed")
    shown = {
        "changes": why["differences"],
        "effect": why.get("effect"),
        "affected_records": 0,
        "warnings": [],
    }
    screen.show_preview(shown, " " * 10)
    if why["more_differences"]:
        click.echo(" " * 10 + "and more")


def _lines(why: Json) -> Iterator[tuple[str, str]]:
    request = why["request"]
    source = request["automation"] or why.get("client")
    yield "Request", f"{_who_and_when(request)}, {HOW[request['kind']]}" + (f" ({source})" if source else "")
    if why["agent"]:
        yield "", "(Your role may not see their words.)" if request["text"] is None else request["text"]
        yield "Agent", why["agent"]
    if approval := why["approval"]:
        yield "Approved", _who_and_when(approval) + ", who edited it first" * approval["edited"]
    for rule in why.get("held_by", []):
        yield "Held by", rule
    for signature in why.get("signatures", []):
        signed = _who_and_when({"by": signature["by"]["name"], "at": signature["at"]})
        yield "Signed", f"{signed}: {signature['comment']}" if signature["comment"] else signed
    if grant := why["grant"]:
        yield "Allowed", f"to act alone by the grant {grant['duty']}: {grant['authority_level']}"
    if delivery := why.get("delivery"):
        yield (
            "Delivery",
            delivery["status"] + (f": {delivery['error']['message']}" if delivery["error"] else ""),
        )
    if evidence := why["evidence"]:
        yield "Evidence", f"{evidence['id']} ({evidence['status']})"
        yield "", f"model {evidence['model']}, skill {evidence['skill']} {evidence['skill_version']}"
        yield "", f"prompt {evidence['prompt_version']}, toolset {evidence['toolset_version']}"
    for fact in why["facts"]:
        yield "Cited", f"{fact['kind']} {fact['name']}" + (f": {fact['value']}" if "value" in fact else "")
    for heading, related in [("Undoes", why["undoes"]), ("Undone", why["undo"]), ("Redone", why["redo"])]:
        if related:
            yield heading, f"{_who_and_when(related)} (change {related['change'] or 'hidden'})"
    for incident in why["incidents"]:
        yield "Incident", f"{incident['severity']}, {incident['status']}: {incident['description']}"


def _who_and_when(event: Json) -> str:
    return f"{event['by']} on {event['at'][:10]} at {event['at'][11:19]}"
