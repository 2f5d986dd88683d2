"""OpenAI's streamed chat completions on loopback. Alone: python -m tests.support.fake_openai [PORT]"""

import itertools
import json
import re
import sys
import threading

from tests.support.fake_provider import FakeProvider, pieces, require, signature, tool_calls

KEY = "sk-fake-key"
MODELS = {
    "plain": "fake",
    "gpt-4": "gpt-4o",
    "gpt-5": "gpt-5-mini",
    "gpt-5.6": "gpt-5.6-terra",
    "gemini": "gemini-3-flash-preview",
    "openrouter-gemini": "google/gemini-3-pro-preview",
    "openrouter-claude": "anthropic/claude-fable-5.1",
    "ollama": "gpt-oss:20b",
    "qwen": "Qwen/Qwen3-32B",
    "mistral": "mistral-large-latest",
}
SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}
UNCHECKED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
ENCRYPTED = {"type": "reasoning.encrypted", "data": "c2VhbGVk", "format": "google-gemini-v1", "index": 0}


def event(body):
    return f"data: {json.dumps(body, ensure_ascii=False)}\n\n".encode()


def chunk(delta=None, finish_reason=None, **fields):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    return event(
        {
            "id": "1",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": "fake",
            "choices": choices,
            **fields,
        }
    )


def prefix(body, length):
    return [body.get("tools"), body["messages"][:length]]


def calling_in_this_turn(body):
    latest = itertools.takewhile(lambda message: message["role"] != "user", reversed(body["messages"]))
    return [message for message in latest if message.get("tool_calls")]


class FakeOpenAI(FakeProvider):
    content_type = "text/event-stream"
    invalid, throttled, overloaded, cut_off = "invalid_value", "rate_limit_exceeded", "server_error", "length"
    id_header = "x-request-id"
    models = MODELS
    context = 4096  # Ollama's, in tokens. It cuts a longer prompt and says nothing.

    @property
    def environment(self):
        return {"MODEL": f"openai:{self.model}", "OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}

    def check(self, http, body):
        require(http.path == "/v1/chat/completions" and body.get("stream"), "not a streamed chat completion")
        require(http.headers["Authorization"] == f"Bearer {KEY}", "wrong key")
        require(body.get("tools") != [], "tools is empty")
        for tool in body.get("tools", []):
            require(re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"], re.ASCII), "bad tool name")
            require(tool["function"]["parameters"].get("type") == "object", "a schema is not an object")
        owed = []
        for message in body["messages"]:
            calls = message.get("tool_calls")
            require(calls != [], "tool_calls is empty")
            require(calls or (message["content"] or "").strip(), "a message is blank")
            if message["role"] == "tool":
                require(message["tool_call_id"] in owed, "a result answers no call")
                owed.remove(message["tool_call_id"])
                continue
            require(not owed, "a call has no result")
            owed = [call["id"] for call in calls or []]
            require(len(set(owed)) == len(owed) and all(0 < len(one) <= 40 for one in owed), "bad call id")
            require(all(isinstance(c["function"]["arguments"], str) for c in calls or []), "bad arguments")
        require(not owed, "a call has no result")

    def check_family(self, http, body):
        if self.family in ("gpt-5", "gpt-5.6"):
            require("max_tokens" not in body, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        match self.family:
            case "gpt-4":
                require("reasoning_effort" not in body, "Unrecognized request argument: reasoning_effort")
            case "gpt-5":
                require(body.get("reasoning_effort") != "none", "'reasoning_effort' does not support 'none'.")
            case "gpt-5.6":
                allowed = "tools" not in body or body.get("reasoning_effort") == "none"
                require(
                    allowed, "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
                )
            case "gemini":
                for message in calling_in_this_turn(body):
                    signed = message["tool_calls"][0].get("extra_content") in (SIGNED, UNCHECKED)
                    require(signed, "Function call is missing a thought_signature.")
            case "openrouter-gemini":
                for message in calling_in_this_turn(body):
                    require(
                        ENCRYPTED in message.get("reasoning_details", []), "Reasoning details are missing."
                    )
            case "openrouter-claude":
                for at, message in enumerate(body["messages"]):
                    for detail in message.get("reasoning_details", []):
                        intact = detail.get("signature") == signature(detail.get("text"), prefix(body, at))
                        require(
                            intact, "Invalid `signature`. The block is bound to a different conversation."
                        )
            case "mistral":
                roles = [message["role"] for message in body["messages"]]
                require(
                    ("tool", "user") not in itertools.pairwise(roles), "Unexpected role 'user' after 'tool'"
                )

    def play(self, http, line, body):
        if self.family == "ollama":
            usage = {"prompt_tokens": min(len(json.dumps(body)) // 4, self.context), "completion_tokens": 10}
            line = {**line, "usage": usage}
            if len(line.get("text", "")) > 4 * body.get("max_tokens", sys.maxsize):
                line |= {"text": line["text"][: 4 * body["max_tokens"]], "stop": self.cut_off}
        super().play(http, line, body)

    def refusal(self, code, message):
        return {"error": {"message": message, "type": "error", "param": None, "code": code}}, {}

    def stream_error(self, code, message):
        return event(self.refusal(code, message)[0])

    def opening(self):
        return chunk({"role": "assistant", "content": ""})

    def keep_alive(self):
        return b": keep-alive\n\n"

    def reasoning(self, thought, body):
        if not self.family.startswith("openrouter"):
            yield from ({"reasoning_content": piece} for piece in pieces(thought))
            return
        detail = {"type": "reasoning.text", "index": 0}
        for piece in pieces(thought):
            yield {"reasoning": piece, "reasoning_details": [{**detail, "text": piece, "signature": ""}]}
        signed = {**detail, "signature": signature(thought, prefix(body, len(body["messages"])))}
        yield {"reasoning_details": [signed if self.family == "openrouter-claude" else ENCRYPTED]}

    def content(self, line, body):
        if thought := line.get("reasoning"):
            yield from map(chunk, self.reasoning(thought, body))
        yield from (chunk({"content": piece}) for piece in pieces(line.get("text", "")))
        for position, (call_id, name, arguments) in enumerate(tool_calls(line)):
            if self.family == "gemini":  # whole calls, with no index and no id
                whole = {"id": "", "type": "function", "function": {"name": name, "arguments": arguments}}
                yield chunk({"tool_calls": [whole if position else {**whole, "extra_content": SIGNED}]})
                continue
            index = 0 if line.get("one_index") else position
            first = {
                "index": index,
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": ""},
            }
            yield chunk({"tool_calls": [first]})
            for piece in pieces(arguments):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})

    def ending(self, line, body):
        yield chunk({}, line.get("stop", "tool_calls" if line.get("calls") else "stop"))
        usage = {
            "prompt_tokens": 100,
            "completion_tokens": 10,
            "prompt_tokens_details": {"cached_tokens": 80},
        }
        if body.get("stream_options", {}).get("include_usage") and (usage := line.get("usage", usage)):
            yield chunk(usage=usage)
        yield b"data: [DONE]\n\n"


if __name__ == "__main__":
    with FakeOpenAI(*map(int, sys.argv[1:])) as fake:
        print(json.dumps({"url": fake.url, "environment": fake.environment}), flush=True)
        threading.Event().wait()
