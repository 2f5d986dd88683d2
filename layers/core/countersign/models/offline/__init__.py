"""A small command grammar in the place of a model, so that the product can be tried with no account."""

import json
import re
from collections.abc import Callable
from typing import Any

from countersign.models.messages import Reply, Request, ToolCall, ToolResult, UserMessage
from countersign.models.offline import rules, wording
from countersign.models.offline.phrases import Scene

_PAGE = re.compile(r'\[The user is on the page of (".*")\. [^\n]*\]\n(?:\[They have the record [^\n]*\]\n)?')
_MENTIONS = re.compile(r"^\[Records that this may be about: [^\n]*\]\n")
_NOTE = re.compile(r"\n\n\[(?:An automation's run|The task cites these facts)\.")
_OBJECTS = re.compile(r"^Objects: (\[.*\])$", re.MULTILINE)


class OfflineModel:
    name = "offline"

    def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        reply = _answer(request)
        if reply.text:
            on_text(reply.text)
        return reply


def _answer(request: Request) -> Reply:
    """It keeps no state: the latest message is read again when its call's result comes back."""
    at, message = max(
        (at, item.text) for at, item in enumerate(request.messages) if isinstance(item, UserMessage)
    )
    page, roster = _PAGE.match(message), _OBJECTS.search(request.context)
    text = _NOTE.split(_MENTIONS.sub("", message[page.end() :] if page else message))[0]
    scene = Scene(json.loads(roster[1]) if roster else [], json.loads(page[1]) if page else None)
    command = rules.understand(text, scene)
    results = [item for item in request.messages[at:] if isinstance(item, ToolResult)]
    # It needs no tool shown to it, and a call of the builder's tool hands the message to the builder.
    # The tool is unknown only where the client has pinned an agent that lacks it.
    if command is None or (results and results[-1].error_code == "unknown_tool"):
        return Reply(text=wording.help_text(text, rules.examples()))
    return _step(command, scene, results)


def _step(command: rules.Command, scene: Scene, results: list[ToolResult]) -> Reply:
    say, rule, arguments = wording.Voice(command.language), command.rule, command.arguments
    if rule.asks:
        return Reply(text=say(rule.asks))
    if results and results[-1].error_code:
        return Reply(text=wording.failure(say, results[-1]))
    if len(results) > bool(rule.lookup):
        return Reply(text=rule.word(say, results[-1].content))
    if arguments.get("object") == "":
        return Reply(text=wording.which_object(say, scene.objects))
    if not rule.lookup:
        return _call(rule.tool, arguments | {"final": True})
    if not results:
        return _call(
            rule.lookup.tool, {key: value for key, value in arguments.items() if key in rule.lookup.takes}
        )
    completed = rule.lookup.complete(arguments, results[0].content)
    return (
        _call(rule.tool, completed | {"final": True}) if completed else Reply(text=say(rule.lookup.otherwise))
    )


def _call(tool: str, arguments: dict[str, Any]) -> Reply:
    # The runner gives a call with no id one that is unique in the conversation.
    return Reply(calls=[ToolCall(id="", name=tool, arguments=arguments)])
