"""One conversation in the terminal: read a line, send it as a message or a decision, show the run."""

import json
import re
import sys
from contextlib import closing, suppress
from functools import cached_property
from uuid import UUID, uuid4

import click

from countersign.cli.remote import channels, screen
from countersign.cli.remote.client import Client, Json, Refused
from countersign.cli.server import Server
from countersign.errors import Invalid, Problem, TooLarge
from countersign.text import check_text, fold, load_json

CHOICES = "y: approve all · n: decline · 1,3: only those · e 1: edit one · anything else: a new message"


class Dialogue:
    def __init__(self, server: Server, agent: str | None) -> None:
        self._server = server
        self._chat_options: Json = {"agent": agent} if agent else {}
        self._card: Json | None = None
        self._edits: dict[str, Json] = {}
        self._last_line = ""
        self._refused_line = ""  # it was too large, and the next prompt offers it again
        self._editing = (
            False  # whether the person is typing a call's arguments, which is what advice is about
        )
        self._shown_changes: set[str] = set()
        self._interactive = sys.stdin.isatty()
        self.failed = False

    def focus(self, name: str) -> None:
        entries = Client(self._server).get("/objects")["items"]
        slugs = {entry["name"]: entry["slug"] for entry in entries}
        found = [name] if name in slugs else [known for known in slugs if fold(known) == fold(name)]
        if len(found) != 1:
            raise click.ClickException(screen.line(f"--object must be one of: {', '.join(slugs)}."))
        self._chat_options["object_slug"] = slugs[found[0]]

    def reopen(self, conversation_id: UUID) -> None:
        self._chat_options["conversation_id"] = str(conversation_id)
        if self._server.http_url:
            turn = Client(self._server).get(f"/ai-v2/conversations/{conversation_id}", limit=1)
            self._show(turn, screen.ReplyView())

    def run(self) -> None:
        if self._interactive:
            with suppress(ImportError):
                import readline  # importing it gives input() editing and history

                readline.set_startup_hook(lambda: readline.insert_text(self._refused_line))
            screen.note("Ctrl-C cancels a run. Ctrl-D leaves.")
        try:
            while True:
                self._take_line()
        except (EOFError, KeyboardInterrupt):
            click.echo()
        finally:
            if self._card:
                screen.note("The card is still waiting. Nothing on it has run.")
            if conversation_id := self._chat_options.get("conversation_id"):
                screen.note(f"To continue: --conversation {conversation_id}")

    def _take_line(self) -> None:
        self._editing = False
        try:
            text = self._read("Approve? " if self._card else "> ")
            if text and not (self._card and self._decide(self._card, text)):
                self._check_length(text)
                self._act("chat", {**self._chat_options, "message": text, "request_id": str(uuid4())})
        except (Refused, Problem) as refused:
            self._show_error(screen.with_advice(refused.message, refused.advice if self._editing else None))
            if refused.code == "message_too_large":
                self._refused_line = self._last_line
            if refused.code == "card_edited":
                self._show_edited_card()
        except UnicodeDecodeError:
            raise click.ClickException("The input is not text in this terminal's encoding.") from None

    @cached_property
    def _max_characters(self) -> int | None:
        """Ask the server for its limit. There is none to learn by socket alone, or from a server of release 1."""
        config = Client(self._server).get("/client-config") if self._server.http_url else {}
        return config.get("max_message_characters")

    def _check_length(self, text: str) -> None:
        if (most := self._max_characters) and len(text) > most:
            raise TooLarge(
                "message_too_large",
                f"This has {len(text):,} characters, and the limit is {most:,}. Nothing was sent.",
            )

    def _read(self, prompt: str) -> str:
        self._last_line = text = input(prompt).strip()
        self._refused_line = ""
        if not self._interactive:
            click.echo(screen.line(text))
        check_text(text)
        return text

    def _decide(self, card: Json, answer: str) -> bool:
        """Act on an answer to the card, and return whether the line was one."""
        word = fold(answer)
        decision: Json = {"confirmation_id": card["confirmation_id"], "approved": True}
        if card.get("revision", 1) > 1:
            decision["revision"] = card["revision"]
        if word in ("y", "yes", "نعم"):
            self._act("resume", {**decision, "edits": self._edits})
        elif word in ("n", "no", "لا"):
            self._act("resume", {**decision, "approved": False})
        elif re.fullmatch(r"[0-9]{1,9}([ ,،]+[0-9]{1,9})*", word):
            call_ids = [_call(card, number)["call_id"] for number in re.findall("[0-9]+", word)]
            edits = {call_id: args for call_id, args in self._edits.items() if call_id in call_ids}
            self._act("resume", {**decision, "call_ids": call_ids, "edits": edits})
        elif edit := re.fullmatch(r"e(?:dit)? ?([0-9]{1,9})?", word):
            self._edit(card, _call(card, edit[1] or "1"))
        else:
            return False
        return True

    def _edit(self, card: Json, write: Json) -> None:
        self._editing = True
        if write.get("abridged") and self._server.http_url:
            [write] = Client(self._server).get(_path(card), call_id=write["call_id"])["writes"]
        screen.note(json.dumps(write["args"], ensure_ascii=False))
        while True:
            try:
                changes = load_json(self._read("Arguments to replace, as JSON: ") or "{}")
                if not isinstance(changes, dict):
                    raise Invalid(
                        "invalid_arguments", 'An edit is a JSON object, such as {"name": "Budget"}.'
                    )
                if changes:
                    self._save(card, {write["call_id"]: write["args"] | changes})
                return
            except (Problem, Refused) as refused:
                if not self._interactive:  # a script's next line would approve the call as it was
                    raise click.ClickException(screen.with_advice(refused.message, refused.advice)) from None
                if refused.code != "message_too_large":
                    raise
                self._show_error(refused.message)
                self._refused_line = self._last_line

    def _save(self, card: Json, edits: dict[str, Json]) -> None:
        """Save an edit to the card. With only a socket's address, keep it here to send with the approval."""
        if self._server.http_url:
            body = {"revision": card.get("revision", 1), "edits": edits}
            channels.check_size(body, by_socket=False)
            self._offer(Client(self._server).request("PATCH", _path(card), json=body))
            return
        call_ids = [write["call_id"] for write in card["writes"]]
        approval = {"action": "resume", "confirmation_id": card["confirmation_id"], "approved": True}
        channels.check_size({**approval, "call_ids": call_ids, "edits": self._edits | edits}, by_socket=True)
        self._edits |= edits
        screen.note(f"If approved, it will run as {json.dumps(*edits.values(), ensure_ascii=False)}")

    def _show_edited_card(self) -> None:
        if self._card and self._server.http_url:
            self._offer(Client(self._server).get(_path(self._card)))

    def _offer(self, card: Json | None) -> None:
        self._card, self._edits = None, {}
        if card and card["status"] == "pending" and card.get("submitted"):
            screen.show_card(card)
            screen.note(
                f"It runs once it is signed. To withdraw it: countersign approvals decline {card['confirmation_id']}"
            )
            self._chat_options.pop("conversation_id", None)  # a message there would supersede the card
        elif card and card["status"] == "pending":
            self._card = card
            screen.show_card(card)
            screen.note(CHOICES)
        elif card:
            ran = "" if card["status"] == "approved" else " Nothing on it ran."
            screen.note(f"The card is {card['status']}.{ran}")
            screen.show_signatures(card)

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
                                view.aside(
                                    "The card still waits, in your inbox."
                                    if self._card.get("background")
                                    else "This message supersedes the card."
                                )
                            self._chat_options["conversation_id"], self._card = run["conversation_id"], None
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
        self._chat_options["conversation_id"] = turn["conversation_id"]
        view.finish(turn["reply"])
        screen.show_receipt(
            [entry for entry in turn["changes"] if entry["change"] not in self._shown_changes]
        )
        self._shown_changes |= {entry["change"] for entry in turn["changes"]}
        self._offer(turn["confirmation"])
        if turn["error"]:
            self._show_error(Refused(turn["error"]).message)
        elif turn["status"] in ("canceled", "running"):
            screen.note(f"The turn is {turn['status']}.")

    def _show_error(self, message: str) -> None:
        self.failed = not self._interactive
        click.secho(f"Error: {message}", fg="red", err=True)


def _path(card: Json) -> str:
    return f"/approvals/{card['confirmation_id']}"


def _run_of(frame: Json) -> Json:
    return {key: frame[key] for key in ("conversation_id", "task_id")}


def _call(card: Json, number: str) -> Json:
    writes: list[Json] = card["writes"]
    if not 1 <= int(number) <= len(writes):
        raise Invalid("invalid_decision", f"The card has no call {number}.")
    return writes[int(number) - 1]
