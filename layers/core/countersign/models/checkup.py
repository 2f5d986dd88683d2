"""Try a model with a two-step tool call, as a turn would, and explain the first thing that goes wrong."""

from collections.abc import Iterator

from countersign.models.failures import Refused
from countersign.models.messages import (
    Message,
    Model,
    ModelError,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from countersign.settings import settings

COUNT = 7319

_INSTRUCTIONS = "You work in a CRM. Use the tools, one call at a time, and never guess a number."
_QUESTION = "Count the Deals with count_records. Then pass the count to save_count."
_TOOLS = [
    ToolSpec(name, does, {"type": "object", "properties": {argument: {"type": kind}}, "required": [argument]})
    for name, does, argument, kind in [
        ("count_records", "Count an object's records.", "object", "string"),
        ("save_count", "Save a count.", "count", "integer"),
    ]
]
# About 5,000 tokens, as an ordinary request with a little history has. Each word is at least one.
_PADDING = "This line only makes the request as long as a real one.\n" * 380
_SMALLEST_CONTEXT = 2000  # a count below this is not the size of a context, but what a cache left to read

_MORE_CONTEXT = (
    "Give the model a context of 16,384 tokens or more: start Ollama with OLLAMA_CONTEXT_LENGTH=16384, "
    "or llama.cpp with -c 16384."
)


class Fault(Exception):
    """What is wrong, and what to set."""


def run(model: Model) -> Iterator[str]:
    """Yields each step as it passes. The first request is short, so that most faults show at once."""
    question = UserMessage(text=_QUESTION)
    first = _ask(model, "", [question])
    _require_call(
        first,
        "count_records",
        "Set MODEL to a model that can call tools. llama.cpp needs --jinja and a chat template with tools.",
    )
    yield "It calls a tool"

    for position, call in enumerate(first.calls):
        call.id = call.id or f"call_{position}"
    results = [ToolResult(call_id=call.id, tool=call.name, content={"count": COUNT}) for call in first.calls]
    second = _ask(model, _PADDING, [question, first, *results])
    read = second.usage.input_tokens + second.usage.cache_read_tokens + second.usage.cache_write_tokens
    if _SMALLEST_CONTEXT <= read < len(_PADDING.split()):
        raise Fault(f"The server read only {read:,} tokens of an ordinary request. {_MORE_CONTEXT}")
    advice = f"Check that its chat template shows earlier calls, or choose a stronger model. {_MORE_CONTEXT}"
    if str(COUNT) not in str(_require_call(second, "save_count", advice).arguments):
        raise Fault(f"The model did not use the first call's result. {advice}")
    yield "It uses the result in a second call, in a request of ordinary size"


def _ask(model: Model, context: str, messages: list[Message]) -> Reply:
    request = Request(_INSTRUCTIONS, context, messages, _TOOLS, settings().model_timeout_seconds)
    try:
        return model.reply(request, lambda text: None).model_copy(update={"model": model.name})
    except ModelError as error:
        lines = [f"{error.message} [{error.code}]", _advice(error.code, model.name)]
        if isinstance(error, Refused):
            lines.append(
                f"The provider answered with status {error.provider_status}, "
                f"code {error.provider_code or 'none'} and request id {error.request_id or 'none'}."
            )
        raise Fault("\n".join(filter(None, lines))) from None


def _require_call(reply: Reply, tool: str, advice: str) -> ToolCall:
    call = next((call for call in reply.calls if call.name == tool), None)
    if call is None:
        raise Fault(f"The model did not call {tool}, as it was asked to. {advice}")
    if call.fault:
        raise Fault(f"The model's call of {tool} could not be read. {call.fault} {advice}")
    return call


def _advice(code: str, model: str) -> str:
    match code:
        case "model_timeout":
            return f"Raise MODEL_TIMEOUT_SECONDS, which is {settings().model_timeout_seconds:g}."
        case "model_context_too_long":
            return _MORE_CONTEXT
        case "model_reply_truncated":
            return "Raise MODEL_MAX_TOKENS, or turn the model's thinking down in MODEL_OPTIONS."
        case "model_misconfigured" | "model_unavailable" if model.startswith("bedrock:"):
            return (
                "Check MODEL, AWS_DEFAULT_REGION, the AWS credentials and the account's access to the model."
            )
        case "model_misconfigured" | "model_unavailable":
            return "Check MODEL, OPENAI_API_KEY, and that a server runs at OPENAI_BASE_URL, which often ends in /v1."
    return ""
