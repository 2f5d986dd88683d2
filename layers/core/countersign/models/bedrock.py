"""Amazon Bedrock, through ConverseStream, or Converse for a model that cannot stream with tools."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any

import boto3
import urllib3.exceptions
from botocore import exceptions
from botocore.config import Config
from botocore.eventstream import ParserError

from countersign.messages import _
from countersign.models import failures, families, history, options
from countersign.models.families import Family
from countersign.models.messages import Message, Reply, Request, ToolResult, Usage, UserMessage
from countersign.models.streaming import CONNECT_SECONDS, PartialCall, PartialReply, silence_allowed
from countersign.settings import settings
from countersign.text import storable

Json = dict[str, Any]

_CACHE_POINT = {"cachePoint": {"type": "default"}}
_MODELS_OWN = "additionalModelRequestFields"
# An error in mid-stream has only a code, as the response's status was 200.
_STREAM_STATUSES = {"throttlingException": 429, "validationException": 400}


class BedrockModel:
    def __init__(self, model_id: str) -> None:
        self.name = f"bedrock:{model_id}"
        self._model_id = model_id
        self._client = lru_cache(maxsize=8)(_new_client)
        self._learner = families.Learner(self.name)

    def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        return self._learner.ask(lambda family: self._reply(request, on_text, family))

    def _reply(self, request: Request, on_text: Callable[[str], None], family: Family) -> Reply:
        with _as_model_errors():
            client = self._client(silence_allowed(request))
        body, prefix = self._body(request, family)
        body = _with_options(body, client)

        def read(emit: Callable[[Json], None]) -> None:
            with _as_model_errors():
                if request.tools and not family.streams_tools:
                    for event in _as_events(client.converse(**body)):
                        emit(event)
                else:
                    _read_stream(client.converse_stream(**body), emit)

        partial = PartialReply(request, on_text)
        calls: dict[int, PartialCall] = {}
        match stop_reason := partial.follow(read, lambda event: _take(event, partial, calls)):
            case "end_turn" | "stop_sequence" | "tool_use" | "max_tokens":
                return partial.finish(_reasoning(partial), prefix, cut_off=stop_reason == "max_tokens")
            case "guardrail_intervened" | "content_filtered":
                raise failures.filtered()
            case "model_context_window_exceeded":
                raise failures.context_too_long()
            case _:  # none came, or malformed_model_output or malformed_tool_use
                raise partial.broken_off()

    def _body(self, request: Request, family: Family) -> tuple[Json, str]:
        """The request in Bedrock's words, and the digest that the reply's reasoning will be bound to."""
        tools = [
            {"toolSpec": {"name": t.name, "description": t.description, "inputSchema": {"json": t.schema}}}
            for t in request.tools
        ]
        prefix = history.Prefix(tools, request.instructions, request.context)
        messages: list[Json] = []
        for message in history.alternating(request.messages):
            role = "assistant" if isinstance(message, Reply) else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            blocks = self._blocks(message, prefix.digest)
            messages[-1]["content"] += blocks
            prefix.add([role, blocks])
        cache_point = [_CACHE_POINT] if settings().bedrock_prompt_caching and family.caches else []
        if family.caches_results or not isinstance(request.messages[-1], ToolResult):
            messages[-1]["content"] += cache_point  # the turn's next step starts with all of this
        body = {
            "modelId": self._model_id,
            # Tools come before the system prompt in the cached prefix, so this point covers them too.
            "system": [*_text(request.instructions), *cache_point, *_text(request.context)],
            "messages": messages,
            "inferenceConfig": {"maxTokens": families.max_tokens(self.name)},
            **({"toolConfig": {"tools": tools}} if tools else {}),
        }
        return body, prefix.digest

    def _blocks(self, message: Message, prefix: str) -> list[Json]:
        if isinstance(message, UserMessage):
            return _text(message.text)
        if isinstance(message, ToolResult):
            # Not every model takes a json block or a status. An error says so in its content.
            content = _text(json.dumps(message.content, ensure_ascii=False))
            return [{"toolResult": {"toolUseId": message.call_id, "content": content}}]
        reasoning = message.reasoning if (message.model, message.prefix) == (self.name, prefix) else []
        return [
            *map(_replayed, reasoning),
            *_text(message.text),
            *({"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in message.calls),
        ]


def _new_client(read_seconds: float) -> Any:
    config = Config(
        connect_timeout=min(CONNECT_SECONDS, read_seconds),
        read_timeout=read_seconds,
        retries={"mode": "standard", "total_max_attempts": 1},
    )
    return boto3.Session().client("bedrock-runtime", config=config)


def _with_options(body: Json, client: Any) -> Json:
    """An option that Converse has no field for is the model's own."""
    known = client.meta.service_model.operation_model("Converse").input_shape.members
    for key, value in options.configured().items():
        body = options.merged(body, {key: value} if key in known else {_MODELS_OWN: {key: value}})
    match body:
        # With a thinking budget, Claude refuses results for calls that come without their reasoning.
        case {
            "additionalModelRequestFields": {"thinking": {"type": "enabled"}},
            "messages": [*_, {"content": [first, *_]}, {"content": [{"toolResult": _}, *_]}],
        } if "reasoningContent" not in first:
            return options.merged(body, {_MODELS_OWN: {"thinking": None}})
    return body


def _text(text: str) -> list[Json]:
    return [{"text": text}] if text.strip() else []


def _read_stream(response: Json, emit: Callable[[Json], None]) -> None:
    try:
        with closing(response["stream"]) as stream:
            for event in stream:
                emit(event)
    except exceptions.EventStreamError as error:
        status = _STREAM_STATUSES.get(error.response["Error"]["Code"], 500)
        raise _refused(error, status, response) from None


def _as_events(response: Json) -> Iterator[Json]:
    """A whole reply, as its stream would have been."""
    for index, block in enumerate(response["output"]["message"]["content"]):
        at, delta = {"contentBlockIndex": index}, block
        match block:
            case {"toolUse": use}:
                yield {"contentBlockStart": {**at, "start": block}}
                delta = {"toolUse": {"input": json.dumps(use["input"])}}
            case {"reasoningContent": {"reasoningText": parts}}:
                delta = {"reasoningContent": parts}
        yield {"contentBlockDelta": {**at, "delta": delta}}
    yield {"messageStop": response}
    yield {"metadata": response}


def _take(event: Json, partial: PartialReply, calls: dict[int, PartialCall]) -> None:
    match event:
        case {"contentBlockStart": {"contentBlockIndex": block, "start": {"toolUse": use}}}:
            calls[block] = partial.begin_call(use["toolUseId"], use["name"])
        case {"contentBlockDelta": {"contentBlockIndex": block, "delta": {"toolUse": use}}}:
            if block not in calls:
                raise failures.broken_off()
            partial.extend_call(calls[block], use["input"])
        case {"contentBlockDelta": {"contentBlockIndex": block, "delta": {"reasoningContent": parts}}}:
            for part, fragment in parts.items():
                partial.think(block, part, fragment)
        case {"contentBlockDelta": {"delta": {"text": text}}}:
            partial.say(text)
        case {"messageStop": {"stopReason": reason}}:
            partial.stop(reason)
        case {"metadata": {"usage": usage}}:
            partial.usage = Usage(
                input_tokens=usage["inputTokens"],
                output_tokens=usage["outputTokens"],
                cache_read_tokens=usage.get("cacheReadInputTokens", 0),
                cache_write_tokens=usage.get("cacheWriteInputTokens", 0),
            )


def _reasoning(partial: PartialReply) -> list[Json]:
    """The blocks as JSON. One that cannot be stored is left out, since a changed one is refused."""
    blocks: list[Json] = []
    for parts in partial.thoughts.values():
        if "redactedContent" in parts:
            blocks.append({"redactedContent": base64.b64encode(b"".join(parts["redactedContent"])).decode()})
            continue
        whole = {"text": "", **{part: "".join(fragments) for part, fragments in parts.items()}}
        if storable(whole["text"]) == whole["text"]:
            blocks.append({"reasoningText": whole})
    return blocks


def _replayed(block: Json) -> Json:
    if "redactedContent" in block:
        block = {"redactedContent": base64.b64decode(block["redactedContent"])}
    return {"reasoningContent": block}


@contextmanager
def _as_model_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        raise _refused(error, error.response["ResponseMetadata"]["HTTPStatusCode"], error.response) from None
    except (exceptions.ReadTimeoutError, urllib3.exceptions.ReadTimeoutError):
        raise failures.timed_out() from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError):
        raise failures.unavailable() from None
    except (urllib3.exceptions.HTTPError, ParserError):
        raise failures.broken_off() from None
    except exceptions.ParamValidationError:
        raise failures.misconfigured(_("The request does not fit Converse. Check MODEL_OPTIONS.")) from None
    except exceptions.BotoCoreError as error:
        raise failures.misconfigured(
            _("Bedrock cannot be called: {cause}.", cause=type(error).__name__)
        ) from None


def _refused(error: exceptions.ClientError, status: int, response: Any) -> failures.Refused:
    detail, request_id = error.response.get("Error", {}), response["ResponseMetadata"].get("RequestId")
    return failures.Refused(status, detail.get("Code"), request_id, detail.get("Message") or "")
