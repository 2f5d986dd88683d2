from uuid import UUID

import click

from countersign.cli.remote.scripting import items, send
from countersign.cli.server import Server, server_options

comment_option = click.option("--comment", "reason", help="The requester is shown it.")


@click.group("approvals")
def command() -> None:
    """List the cards that wait for you, and approve, decline or withdraw one."""


@command.command("list")
@server_options
def list_cards(server: Server) -> None:
    """Show your own waiting cards, and those that need your signature."""
    from countersign.cli.remote import screen

    for card in items(server, "/approvals"):
        screen.show_card(card)
        asked = f"Asked by {card['requested_by']['name']}"
        screen.note(f"{asked}. Card {card['confirmation_id']}, revision {card['revision']}.")


@command.command()
@click.argument("card", type=UUID)
@click.option(
    "--revision",
    type=int,
    help="Of an edited card. Without it, an approver signs the one that they last listed.",
)
@comment_option
@server_options
def approve(server: Server, card: UUID, revision: int | None, reason: str | None) -> None:
    """Approve all of CARD."""
    _decide(server, card, approved=True, revision=revision, reason=reason)


@command.command()
@click.argument("card", type=UUID)
@comment_option
@server_options
def decline(server: Server, card: UUID, reason: str | None) -> None:
    """Decline CARD, or withdraw it if it is your own."""
    _decide(server, card, approved=False, reason=reason)


def _decide(server: Server, card: UUID, **decision: bool | int | str | None) -> None:
    from countersign.cli.remote import screen

    turn = send(server, "POST", "/ai-v2/chat/resume", confirmation_id=str(card), **decision)
    screen.show_receipt(turn["changes"])
    if (shown := turn["confirmation"]) and shown["status"] == "pending":
        screen.show_card(shown)
    elif shown or not turn["changes"]:
        screen.note(f"The card is {shown['status']}." if shown else f"The turn is {turn['status']}.")
