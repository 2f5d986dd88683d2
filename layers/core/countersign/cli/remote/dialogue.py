"""One conversation in the terminal: read a line, send it as a message or a decision, show the run."""

import json
import re
import sys
from contextlib import closing, suppress
from uuid import UUID, uuid4

import click

from countersign.cli.remote import channels, screen
from countersign.cli.remote.client import Client, Json, Refused
from countersign.cli.server import Server
from countersign.errors import Invalid, Problem
from countersign.text import check_text, fold, load_json

CHOICES = "y: approve all · n: decline · 1,3: only those · e 1: edit one · anything else: a new message"


class Dialogue:
    def __init__(self, server: Server, agent: str | None) -> None:
        self._server = server
        self._sent_along: Json = {"agent": agent} if agent else {}
        self._card: Json | None = None
        self._edits: dict[str, Json] = {}
        self._receipted: set[str] = set()
        self._interactive = sys.stdin.isatty()
        self.failed = False

    def focus(self, name: str) -> None:
        entries = Client(self._server).get("/objects")["items"]
        slugs = {entry["name"]: entry["slug"] for entry in entries}
        found = [one for one in slugs if one == name] or [one for one in slugs if fold(one) == fold(name)]
        if len(found) != 1:
            raise click.ClickException(screen.line(f"--object must be one of: {', '.join(slugs)}."))
        self._sent_along["object_slug"] = slugs[found[0]]

    def reopen(self, conversation_id: UUID) -> None:
        self._sent_along["conversation_id"] = str(conversation_id)
        if self._server.http_url:
            turn = Client(self._server).get(f"/ai-v2/conversations/{conversation_id}", limit=1)
            self._show(turn, screen.ReplyView())

    def run(self) -> None:
        if self._interactive:
            with suppress(ImportError):
                import readline  # noqa: F401  (importing it gives input() editing and history)
            screen.note("Ctrl-C cancels a run. Ctrl-D leaves.")
        try:
            while True:
                self._take_line()
        except (EOFError, KeyboardInterrupt):
            click.echo()
        finally:
            if self._card:
                screen.note("The card is still waiting. Nothing on it has run.")
            if conversation_id := self._sent_along.get("conversation_id"):
                screen.note(f"To continue: --conversation {conversation_id}")

    def _take_line(self) -> None:
        try:
            text = self._read("Approve? " if self._card else "> ")
            if text and not (self._card and self._decide(self._card, text)):
                self._act("chat", {**self._sent_along, "message": text, "request_id": str(uuid4())})
        except Refused as refused:
            self._complain(refused.message)
        except Problem as problem:
            self._complain(problem.message)
        except UnicodeDecodeError:
            raise click.ClickException("The input is not text in this terminal's encoding.") from None

    def _read(self, prompt: str) -> str:
        text = input(prompt).strip()
        if not self._interactive:
            click.echo(screen.line(text))
        check_text(text)
        return text

    def _decide(self, card: Json, answer: str) -> bool:
        """Returns whether the line was an answer to the card."""
        word = fold(answer)
        decision: Json = {"confirmation_id": card["confirmation_id"], "approved": True}
        if word in ("y", "yes", "نعم"):
            self._act("resume", {**decision, "edits": self._edits})
        elif word in ("n", "no", "لا"):
            self._act("resume", {**decision, "approved": False})
        elif re.fullmatch(r"[0-9]{1,9}([ ,،]+[0-9]{1,9})*", word):
            call_ids = [_call(card, number)["call_id"] for number in re.findall("[0-9]+", word)]
            edits = {call_id: args for call_id, args in self._edits.items() if call_id in call_ids}
            self._act("resume", {**decision, "call_ids": call_ids, "edits": edits})
        elif edit := re.fullmatch(r"e(?:dit)? ?([0-9]{1,9})?", word):
            self._edit(_call(card, edit[1] or "1"))
        else:
            return False
        return True

    def _edit(self, write: Json) -> None:
        args = write["args"]  # each edit starts afresh, so a refused one can be corrected
        screen.note(json.dumps(args, ensure_ascii=False))
        try:
            changes = load_json(self._read("Arguments to replace, as JSON: ") or "{}")
            if not isinstance(changes, dict):
                raise Invalid("invalid_arguments", 'An edit is a JSON object, such as {"name": "Budget"}.')
        except Problem as problem:
            if self._interactive:
                raise
            # A script's next line would approve the call as it was.
            raise click.ClickException(problem.message) from None
        if changes:
            self._edits[write["call_id"]] = edited = args | changes
            screen.note(f"If approved, it will run as {json.dumps(edited, ensure_ascii=False)}")

    def _act(self, action: str, body: Json) -> None:
        run: Json = {}
        view = screen.ReplyView()
        try:
            self._follow(action, body, run, view)
        except KeyboardInterrupt:
            screen.note(" Canceling…")
            if not run:  # sending it again is safe, and tells which run to cancel
                with closing(channels.exchange(self._server, action, body)) as frames:
                    run = _run_of(next(frame for frame in frames if "task_id" in frame))
            self._follow("cancel", run, {}, view)
            if not self._interactive:
                raise

    def _follow(self, action: str, body: Json, run: Json, view: screen.ReplyView) -> None:
        try:
            with closing(channels.exchange(self._server, action, body)) as frames:
                for frame in frames:
                    match frame["type"]:
                        case "accepted":
                            run |= _run_of(frame)
                            if self._card and action == "chat":
                                view.aside("This message supersedes the card.")
                            self._sent_along["conversation_id"], self._card = run["conversation_id"], None
                        case "token":
                            view.token(frame["text"], frame["offset"])
                        case "reset":
                            view.reset()
                        case "thinking":
                            view.thinking()
                        case "tool":
                            view.aside(": ".join(filter(None, [f"· {frame['tool']}", frame["error_code"]])))
                        case "reconnecting":
                            view.aside("The connection dropped. Reconnecting…")
                        case "done":
                            self._show(frame["turn"], view)
        finally:
            view.end_line()

    def _show(self, turn: Json, view: screen.ReplyView) -> None:
        self._sent_along["conversation_id"] = turn["conversation_id"]
        view.finish(turn["reply"])
        screen.show_receipt([one for one in turn["changes"] if one["change"] not in self._receipted])
        self._receipted |= {one["change"] for one in turn["changes"]}
        card, self._card, self._edits = turn["confirmation"], None, {}
        if card and card["status"] == "pending":
            self._card = card
            screen.show_card(card)
            screen.note(CHOICES)
        elif card:
            screen.note(f"The card is {card['status']}. Nothing on it ran.")
        if turn["error"]:
            self._complain(Refused(turn["error"]).message)
        elif turn["status"] in ("canceled", "running"):
            screen.note(f"The turn is {turn['status']}.")

    def _complain(self, message: str) -> None:
        self.failed = not self._interactive
        click.secho(f"Error: {message}", fg="red", err=True)


def _run_of(frame: Json) -> Json:
    return {key: frame[key] for key in ("conversation_id", "task_id")}


def _call(card: Json, number: str) -> Json:
    writes: list[Json] = card["writes"]
    if not 1 <= int(number) <= len(writes):
        raise Invalid("invalid_decision", f"The card has no call {number}.")
    return writes[int(number) - 1]
