"""How model families differ in what they accept. A name gives the first guess, and a refusal corrects it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from countersign.models.failures import Refused
from countersign.models.messages import Reply
from countersign.settings import settings

ROOM_TO_THINK = 16_000  # thinking counts as output


@dataclass(frozen=True)
class Family:
    max_tokens: int = 4096
    binds_reasoning: bool = False  # to all that came before it in the request
    # On Bedrock:
    caches: bool = True
    caches_results: bool = True
    streams_tools: bool = True
    # On chat completions:
    limit_field: str = "max_tokens"
    reasons_with_tools: bool = True
    signs_calls: bool = False


# Every row whose pattern is in the value of MODEL applies, in this order.
_NAMES: dict[str, dict[str, Any]] = {
    r"^bedrock:|claude": {"binds_reasoning": True},
    r"claude-(?!3|v2|instant)|gemini-(2\.5|[3-9])|[:/](gpt-[5-9]|o\d)": {"max_tokens": ROOM_TO_THINK},
    r"qwen-?3|qwq|deepseek|gpt-oss": {"max_tokens": 8192},
    r"claude-3-(haiku|sonnet|opus|5-sonnet)": {"caches": False},
    r"amazon\.nova": {"caches_results": False},
    r"meta\.llama|mistral\.": {"caches": False, "streams_tools": False},
    r"^openai:(gpt-\d|o\d)": {"limit_field": "max_completion_tokens"},
    r"^openai:gpt-5\.[4-9]": {"reasons_with_tools": False},
    r"gemini-[3-9]": {"signs_calls": True},
}

# An application inference profile or a deployment's name hides the family, and new models appear.
_REFUSALS: list[tuple[str, dict[str, Any]]] = [
    (r"bound to a different conversation", {"binds_reasoning": True}),
    (r"cachePoint", {"caches_results": False}),
    (r"cachePoint|prompt caching", {"caches": False}),
    (r"tool use in streaming mode", {"streams_tools": False}),
    (r"use .?max_completion_tokens", {"limit_field": "max_completion_tokens"}),
    (r"tools.*reasoning_effort", {"reasons_with_tools": False}),
    (r"missing a .?thought_signature", {"signs_calls": True}),
]


def of(model: str) -> Family:
    family = Family()
    for pattern, traits in _NAMES.items():
        if re.search(pattern, model, re.I):
            family = replace(family, **traits)
    return family


def max_tokens(model: str) -> int:
    return settings().model_max_tokens or of(model).max_tokens


class Learner:
    """Keeps what one model's refusals have shown, for as long as the process lives."""

    def __init__(self, model: str) -> None:
        self._family = of(model)

    def ask(self, send: Callable[[Family], Reply]) -> Reply:
        """Send again after each refusal that teaches something new. None is ever unlearned, so this ends."""
        while True:
            family = self._family
            try:
                return send(family)
            except Refused as refused:
                lessons = (replace(family, **traits) for said, traits in _REFUSALS if refused.says(said))
                corrected = next((lesson for lesson in lessons if lesson != family), None)
                if corrected is None or refused.billed:
                    raise
                self._family = corrected
