"""What a model sees of a conversation's earlier turns.

As the conversation grows, old turns lose their read results, then their calls, and at last go altogether.
The borders move several turns at a time, so that most requests begin as the last one did and stay cached.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, starmap
from typing import Any, Literal

from countersign.agent.transcript import TurnLog
from countersign.db import as_json
from countersign.models.messages import Message, Reply, ToolResult, UserMessage
from countersign.text import shorten

Form = Literal["whole", "without_reads", "summary"]
Plan = dict[int, Form]  # by turn; one that it leaves out is not shown

MAX_CHARACTERS = 24_000
MAX_TURN_CHARACTERS = 18_000  # room for one result of the largest size
STEP = 4  # turns
OLD_SHARE = 0.4

MAX_SUMMARY_WORDS = 1500  # characters
MAX_SUMMARY_ERRORS = 3

_FORMS: tuple[Form, ...] = ("whole", "without_reads", "summary")


def turns_to_load(turn: int, most_messages: int) -> int:
    """How many before this one. A turn is two messages at least, and the first one loaded moves in steps too."""
    most = most_messages // 2
    return min(turn - _border(turn - 1) + max(most - STEP, 0), most)


def plan(earlier: Mapping[int, TurnLog], most_messages: int) -> Plan:
    """The fullest that fits. Turns before the border get a fixed share of the room, whatever comes after them."""

    @cache
    def count(turn: int, form: Form) -> int:
        log = earlier[turn]
        return 1 + len(_last_words(log)) if form == "summary" else len(list(log.messages()))

    @cache
    def characters(turn: int, form: Form) -> int:
        return len(as_json(_in_form(earlier[turn], form)))

    def fits(turn: int, form: Form) -> bool:
        return count(turn, form) <= most_messages and characters(turn, form) <= MAX_TURN_CHARACTERS

    @cache
    def at_most(turn: int, wanted: Form) -> Form:
        """One long turn is cut down by itself, and does not push out the others."""
        if wanted == "summary" or fits(turn, "whole"):
            return wanted
        return "without_reads" if fits(turn, "without_reads") else "summary"

    def first_fitting(plans: Iterable[Plan], share: float = 1) -> Plan:
        for wanted in plans:
            forms = {turn: at_most(turn, form) for turn, form in wanted.items()}
            if (
                sum(starmap(count, forms.items())) <= most_messages * share
                and sum(starmap(characters, forms.items())) <= MAX_CHARACTERS * share
            ):
                return forms
        return {}

    whole: Plan = dict.fromkeys(earlier, "whole")
    border = _border(max(earlier, default=0))
    old = first_fitting(_ever_smaller([turn for turn in earlier if turn < border]), share=OLD_SHARE)
    recent = {turn: form for turn, form in whole.items() if turn >= border}
    return first_fitting(chain([whole, old | recent], _ever_smaller(list(earlier))))


def messages(earlier: Mapping[int, TurnLog], forms: Plan) -> list[Message]:
    return [message for turn in sorted(forms) for message in _in_form(earlier[turn], forms[turn])]


def _border(turn: int) -> int:
    """The first turn of the step that this one is in."""
    return turn - (turn - 1) % STEP


def _ever_smaller(turns: list[int]) -> Iterator[Plan]:
    """Oldest first, turns lose their reads, then their calls, then their place. The last stays whole."""
    forms: Plan = dict.fromkeys(turns, "whole")
    yield forms
    for form in _FORMS[1:]:
        for turn in turns[:-1]:
            yield (forms := {**forms, turn: form})
    for turn in turns[:-1]:
        yield (forms := {later: form for later, form in forms.items() if later > turn})


def _in_form(log: TurnLog, form: Form) -> list[Message]:
    if form == "summary":
        return _summary(log)
    return [message if form == "whole" else _thinned(message) for message in log.messages()]


def _thinned(message: Message) -> Message:
    if isinstance(message, Reply):
        return message.model_copy(update={"reasoning": []})
    if isinstance(message, UserMessage) or message.error_code:
        return message
    kept: dict[str, Any] = {
        key: message.content[key] for key in ("change", "label", "proposed") if key in message.content
    }
    return message.model_copy(
        update={"content": kept or {"omitted": "An old result. Call again if you need it."}}
    )


def _summary(log: TurnLog) -> list[Message]:
    """The note goes with the user's message, because a model copies what it finds in its own."""
    results = [message for message in log.messages() if isinstance(message, ToolResult)]
    changes = [
        {"change": result.content["change"], "label": result.content.get("label")}
        for result in results
        if result.content.get("change")
    ]
    errors = dict.fromkeys(
        f"{result.tool}: {shorten(result.content['error']['message'], 200)}"
        for result in results
        if result.error_code
    )
    outcome = {"changes": changes, "errors": list(errors)[-MAX_SUMMARY_ERRORS:]}
    note = f"\n[What came of this: {as_json(outcome)}]" if changes or errors else ""
    return [
        UserMessage(text=shorten(log.request.text, MAX_SUMMARY_WORDS) + note),
        *(Reply(text=shorten(text, MAX_SUMMARY_WORDS)) for text in _last_words(log)),
    ]


def _last_words(log: TurnLog) -> list[str]:
    return [step.reply.text for step in log.steps[-1:] if step.reply.text.strip()]
