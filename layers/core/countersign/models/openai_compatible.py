"""Any server that speaks OpenAI's streamed chat completions."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import httpx2
import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall

from countersign.errors import Malformed
from countersign.messages import _
from countersign.models import failures, families, history, options
from countersign.models.families import Family
from countersign.models.messages import Message, Reply, Request, ToolCall, ToolResult, Usage, UserMessage
from countersign.models.streaming import CONNECT_SECONDS, PartialCall, PartialReply, silence_allowed
from countersign.settings import settings
from countersign.text import load_json, storable

Json = dict[str, Any]
Emit = Callable[[ChatCompletionChunk | None], None]

_REASONING_FIELDS = ("reasoning_content", "reasoning")  # not OpenAI's own, but common among the others
# Google's stand-in for the signature of a call that Gemini did not make.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class OpenAICompatibleModel:
    def __init__(self, model: str) -> None:
        base_url, key = settings().openai_base_url, settings().openai_api_key
        if not base_url or not base_url.startswith(("http://", "https://")):
            raise failures.misconfigured(_("Set OPENAI_BASE_URL to the server's http(s) address."))
        self.name = f"openai:{model}"
        self._model = model
        # The SDK insists on a key, though a local server needs none.
        api_key = key.get_secret_value() if key else "none"
        self._client = openai.OpenAI(base_url=base_url, api_key=api_key, max_retries=0)
        self._learner = families.Learner(self.name)

    def reply(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        return self._learner.ask(lambda family: self._reply(request, on_text, family))

    def _reply(self, request: Request, on_text: Callable[[str], None], family: Family) -> Reply:
        body, prefix = self._body(request, family)
        partial = PartialReply(request, on_text)
        chunks = _Chunks(partial)
        stop_reason = partial.follow(
            lambda emit: self._read(body, silence_allowed(request), emit), chunks.take
        )
        match stop_reason:
            case "stop" | "tool_calls" | "eos" | "eos_token" | "length":
                return partial.finish(chunks.reasoning(), prefix, cut_off=stop_reason == "length")
            case "content_filter":
                raise failures.filtered()
            case _:
                raise partial.broken_off()

    def _read(self, body: Json, seconds: float, emit: Emit) -> None:
        timeout = openai.Timeout(seconds, connect=min(CONNECT_SECONDS, seconds))
        request_id = None
        try:
            with self._client.chat.completions.create(
                model=self._model, messages=[], stream=True, extra_body=body, timeout=timeout
            ) as stream:
                request_id = stream.response.headers.get("x-request-id")
                stream.response.stream = _Watched(stream.response.stream, lambda: emit(None))
                for chunk in stream:
                    emit(chunk)
        except openai.APITimeoutError as error:
            unreached = isinstance(error.__cause__, httpx2.ConnectTimeout)
            raise (failures.unavailable() if unreached else failures.timed_out()) from None
        except openai.APIConnectionError:
            raise failures.unavailable() from None
        except openai.APIStatusError as error:
            raise _refused(error, error.status_code, error.request_id) from None
        except openai.APIError as error:  # in mid-stream, where some servers give a status as the code
            status = int(str(error.code)) if str(error.code).isdecimal() else 500
            raise _refused(error, status if 400 <= status < 600 else 500, request_id) from None
        except ValueError:  # an event that is not JSON
            raise failures.broken_off() from None

    def _body(self, request: Request, family: Family) -> tuple[Json, str]:
        """The request in OpenAI's words, and the digest that the reply's reasoning may be bound to."""
        system = f"{request.instructions}\n\n{request.context}".strip()
        tools = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in request.tools
        ]
        prefix = history.Prefix(tools, system)
        messages: list[Json] = [{"role": "system", "content": system}]
        for message in history.alternating(request.messages):
            said = self._message(message, family, prefix.digest)
            prefix.add(said)
            if said["role"] == messages[-1]["role"] == "user":  # many chat templates need turns to alternate
                messages[-1]["content"] += "\n\n" + said["content"]
            else:
                messages.append(said)
        body = {
            "messages": messages,
            family.limit_field: families.max_tokens(self.name),
            "stream_options": {"include_usage": True},
            **({"tools": tools} if tools else {}),
            **({"reasoning_effort": "none"} if tools and not family.reasons_with_tools else {}),
        }
        if request.reply_schema:
            shape = {"name": "reply", "schema": request.reply_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return options.merged(body, options.configured()), prefix.digest

    def _message(self, message: Message, family: Family, prefix: str) -> Json:
        if isinstance(message, UserMessage):
            return {"role": "user", "content": message.text}
        if isinstance(message, ToolResult):
            return {"role": "tool", "tool_call_id": message.call_id, "content": _json(message.content)}
        own = message.model == self.name
        said: Json = {"role": "assistant", "content": message.text if message.text.strip() else None}
        if calls := [_call(call) | (call.extra if own else {}) for call in message.calls]:
            said["tool_calls"] = [_UNSIGNED | calls[0], *calls[1:]] if family.signs_calls else calls
        if own and (message.prefix == prefix or not family.binds_reasoning):
            for block in message.reasoning:
                said |= block
        return said


class _Watched(httpx2.SyncByteStream):
    """Reports bytes as they arrive, because the SDK hides keep-alive comments from its caller."""

    def __init__(self, body: Any, report: Callable[[], None]) -> None:
        self._body, self._report = body, report

    def __iter__(self) -> Iterator[bytes]:
        for data in self._body:
            yield data
            self._report()

    def close(self) -> None:
        self._body.close()


class _Chunks:
    """Reads one reply's chunks, in the dialects of the servers that differ from OpenAI's."""

    def __init__(self, partial: PartialReply) -> None:
        self._partial = partial
        self._calls: dict[int | None, PartialCall] = {}
        self._details: list[Json] = []

    def take(self, chunk: ChatCompletionChunk) -> None:
        if chunk.usage:
            self._partial.usage = _usage(chunk.usage)
        for choice in chunk.choices or []:
            self._partial.stop(choice.finish_reason)
            if not (delta := choice.delta):
                continue
            self._partial.say(delta.content or delta.refusal)
            for part in _REASONING_FIELDS:
                if isinstance(fragment := getattr(delta, part, None), str) and fragment:
                    self._partial.think(0, part, fragment)
            for detail in getattr(delta, "reasoning_details", None) or []:
                self._take_detail(detail)
            for piece in delta.tool_calls or []:
                self._take_call(piece)

    def reasoning(self) -> list[Json]:
        blocks: list[Json] = [
            {part: storable("".join(fragments)) for part, fragments in parts.items()}
            for parts in self._partial.thoughts.values()
        ]
        if details := _if_storable(self._details):
            blocks.append({"reasoning_details": details})
        return blocks

    def _take_detail(self, detail: Json) -> None:
        """OpenRouter streams a block's text in pieces and its signature last, and wants the block back whole."""
        field = "summary" if detail.get("type") == "reasoning.summary" else "text"
        text, last = detail.get(field) or "", self._details[-1] if self._details else {}
        if not self._partial.thoughts:  # otherwise this repeats what `reasoning` said
            self._partial.hear(text)
        if field in last and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            last |= {key: value for key, value in detail.items() if value} | {
                field: (last[field] or "") + text
            }
        else:
            self._details.append(dict(detail))

    def _take_call(self, piece: ChoiceDeltaToolCall) -> None:
        name, arguments = (piece.function.name, piece.function.arguments) if piece.function else (None, None)
        call = self._calls.get(piece.index)
        if call is None or _is_another(piece, call):
            call = self._calls[piece.index] = self._partial.begin_call(piece.id or "", name or "")
        call.name = name or call.name
        if extra := _if_storable(getattr(piece, "extra_content", None)):
            call.extra = {"extra_content": extra}
        if arguments is not None:
            self._partial.extend_call(call, arguments if isinstance(arguments, str) else _json(arguments))


def _is_another(piece: ChoiceDeltaToolCall, call: PartialCall) -> bool:
    """Some servers give every call the same index or none, some no id, and some repeat the name in each piece."""
    if not (piece.function and piece.function.name):
        return False
    if (piece.id and piece.id != call.id) or (call.name and piece.function.name != call.name):
        return True
    return call.is_whole and bool(piece.function.arguments or piece.index is None)


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": _json(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _if_storable(signed: Any) -> Any:
    """What is signed cannot be mended, so it is kept whole or not at all."""
    try:
        return load_json(json.dumps(signed))
    except Malformed:
        return None


def _usage(usage: CompletionUsage) -> Usage:
    prompt = usage.prompt_tokens or 0
    cached = (usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0
    return Usage(
        input_tokens=max(prompt - cached, 0),
        # Gemini's thinking shows only in the total.
        output_tokens=max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt),
        cache_read_tokens=cached,
    )


def _refused(error: openai.APIError, status: int, request_id: str | None) -> failures.Refused:
    code = error.code if error.code and not str(error.code).isdecimal() else error.type
    return failures.Refused(status, code, request_id, f"{error.message} {error.body}")
