"""What a rule is, and the words that rules share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from countersign.models.offline import wording
from countersign.models.offline.phrases import Slots

Arguments = dict[str, Any]

SHOW = "(?:show|list|find|get)(?: me)?(?: all)?(?: the)?"
SHOW_AR = "(?:اعرض|أظهر|أرني|ما هي|ما)(?: لي)?(?: كل| جميع)?"
ADD = "(?:add|create)(?: an?| the)?(?: new)?"
ADD_AR = "(?:أضف|أنشئ)"
WHERE = "(?: (?:where|with|whose|حيث) {conditions})?"
OF_TYPE = "(?: (?:of type|as|من نوع|نوعه) {type})?"


@dataclass(frozen=True)
class Lookup:
    """A read that comes first, because the command's arguments depend on its result."""

    tool: str
    complete: Callable[[Arguments, wording.Content], Arguments | None]
    otherwise: str  # the reply when `complete` finds nothing
    takes: tuple[str, ...] = ("object",)  # of the command's arguments


@dataclass(frozen=True)
class Rule:
    tool: str
    phrases: list[str]
    arguments: Callable[[Slots], Arguments] = lambda slots: {}  # all but `object`
    word: Callable[[wording.Voice, dict[str, Any]], str] = wording.written
    examples: tuple[str, str] | None = None  # for the help, in English and Arabic
    lookup: Lookup | None = None
    asks: str | None = None  # the reply, in place of a call, to a command that leaves something out
