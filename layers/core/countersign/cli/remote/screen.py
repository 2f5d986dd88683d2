"""Print what the server sent. It is only ever text: no markup is read, and no control character gets through."""

import json
import re
from typing import Any

import click

# Controls, and the direction overrides that could make a card read as something else.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Replace each unsafe character. The isolates that the server puts around names are dropped without a mark."""
    return _UNSAFE.sub("\ufffd", text.replace("\u2068", "").replace("\u2069", ""))


def line(text: str) -> str:
    """Put text on one safe line, so that a value cannot pose as a row of a card."""
    return safe(text.replace("\n", "↵"))


def with_advice(message: str, advice: str | None) -> str:
    """Add an error's advice on a line of its own. It names arguments, so it is only for those who typed some."""
    return f"{message}\n{line(advice)}" if advice else message


def note(text: str) -> None:
    click.secho(line(text), dim=True)


def show_card(card: dict[str, Any]) -> None:
    heading = "Sent for approval" if card.get("submitted") else "Your sign-off is needed"
    click.secho(f"┌ {heading}", fg="yellow", bold=True)
    if proposer := card.get("proposer"):
        click.echo("│ " + line(": ".join(filter(None, [f"Proposed by {proposer['name']}", card["goal"]]))))
    for number, write in enumerate(card["writes"], 1):
        danger = click.style("DANGER ", fg="red", bold=True) if write["tier"] == "DANGER" else ""
        click.echo(f"│ {number}. {danger}{click.style(line(write['label']), bold=True)}")
        show_preview(write["preview"], margin="│    ")
    show_signatures(card, margin="│ ")
    for need in card.get("waiting_for", []):  # a server of release 1 has no rules
        click.echo(f"│ {line(need['message'])}")
    click.secho("└ None of this has run yet.", fg="yellow")


def show_signatures(card: dict[str, Any], margin: str = "") -> None:
    for signature in card.get("signatures", []):
        verdict = f"{'Signed' if signature['approved'] else 'Declined'} by {signature['by']['name']}"
        click.echo(margin + line(": ".join(filter(None, [verdict, signature["comment"]]))))


def show_preview(preview: dict[str, Any], margin: str) -> None:
    for change in preview["changes"]:
        before = click.style(_value(change["before"]), fg="red")
        after = click.style(_value(change["after"]), fg="green")
        click.echo(
            f"{margin}{line(change['field'])}: {before} → {after} {line(change.get('currency', ''))}".rstrip()
        )
    if effect := preview.get("effect"):
        click.echo(margin + click.style("Sends outside:", bold=True))
        for name, value in effect["content"].items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            click.echo(f"{margin}  {line(name)}: {line(text)}")
    if preview["affected_records"]:
        click.echo(f"{margin}Records affected: {preview['affected_records']:,}")
    for warning in preview["warnings"]:
        click.echo(margin + click.style(f"Warning: {line(warning)}", fg="yellow"))


def show_receipt(changes: list[dict[str, Any]]) -> None:
    for change in changes:
        click.secho(f"✓ {line(change['label'])}", fg="green", nl=False)
        delivery = f", delivery {change['delivery']['status']}" if change.get("delivery") else ""
        note(f"  (change {change['change']}{delivery})")


class ReplyView:
    """A reply as it streams. It is indented, so that a model's words cannot pose as a card or a receipt."""

    def __init__(self) -> None:
        self._shown = ""
        self._mid_line = False

    def token(self, text: str, offset: int) -> None:
        if offset <= len(self._shown):  # after a gap, `finish` supplies the rest
            self._write(text[len(self._shown) - offset :])

    def reset(self) -> None:
        if self._shown:
            self.aside("(that reply was dropped; starting again)")
        self._shown = ""

    def thinking(self) -> None:
        if (
            not self._mid_line
        ):  # a slow model pauses between words, and a note there would break up its sentence
            note("Thinking…")

    def aside(self, text: str) -> None:
        self.end_line()
        note(text)

    def finish(self, reply: str) -> None:
        if not reply.startswith(self._shown):
            self.end_line()
            self._shown = ""
        self.token(reply, 0)
        self.end_line()

    def end_line(self) -> None:
        if self._mid_line:
            click.echo()
        self._mid_line = False

    def _write(self, text: str) -> None:
        self._shown += text
        for piece in safe(text).splitlines(keepends=True):
            click.echo(piece if self._mid_line else f"  {piece}", nl=False)
            self._mid_line = not piece.endswith("\n")


def _value(value: object) -> str:
    if isinstance(value, dict) and "file" in value:
        return _value(value.get("name"))
    if isinstance(value, list):
        return ", ".join(map(_value, value))
    return "(empty)" if value is None else line(str(value))
