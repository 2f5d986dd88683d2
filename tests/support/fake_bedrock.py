"""Bedrock's Converse and ConverseStream on loopback, the latter in AWS's binary event-stream framing."""

import base64
import json
import re
import struct
from zlib import crc32

from tests.support.fake_provider import FakeProvider, pieces, require, signature, tool_calls

REDACTED = base64.b64encode(b"\x00\xffsealed").decode()
MODELS = {
    "plain": "us.fake-v1:0",
    "claude": "global.anthropic.claude-fable-5-1",
    "claude-3": "anthropic.claude-3-haiku-20240307-v1:0",
    "nova": "us.amazon.nova-pro-v1:0",
    "llama": "us.meta.llama4-maverick-17b-instruct-v1:0",
    "mistral": "mistral.mistral-large-2407-v1:0",
}
USAGE = {"inputTokens": 20, "outputTokens": 10, "totalTokens": 110, "cacheReadInputTokens": 80}


def frame(headers, body):
    head = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in {":content-type": "application/json", **headers}.items()
    )
    payload = json.dumps(body).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = prelude + struct.pack(">I", crc32(prelude)) + head + payload
    return message + struct.pack(">I", crc32(message))


def event(kind, **body):
    return frame({":message-type": "event", ":event-type": kind}, body)


def prefix(body, length):
    """What a reasoning block is bound to. Cache points may move."""
    parts = [body["system"], *(message["content"] for message in body["messages"][:length])]
    return [body.get("toolConfig"), [[one for one in part if "cachePoint" not in one] for part in parts]]


def stop_reason(line):
    return line.get("stop", "tool_use" if line.get("calls") else "end_turn")


def having(kind, blocks):
    return [block[kind] for block in blocks if kind in block]


class FakeBedrock(FakeProvider):
    content_type = "application/vnd.amazon.eventstream"
    invalid, throttled = "ValidationException", "ThrottlingException"
    overloaded, cut_off = "modelStreamErrorException", "max_tokens"
    id_header = "x-amzn-RequestId"
    models = MODELS

    @property
    def environment(self):
        return {"MODEL": f"bedrock:{self.model}", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url}

    def check(self, http, body):
        require(re.fullmatch("/model/[^/]+/converse(-stream)?", http.path), "not Converse")
        require(http.headers["Authorization"], "not signed")
        messages, tools = body["messages"], body.get("toolConfig", {}).get("tools")
        roles = [message["role"] for message in messages]
        require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "roles must alternate")
        require(tools != [], "tools is empty")
        for tool in having("toolSpec", tools or []):
            require(re.fullmatch(r"[\w-]{1,64}", tool["name"], re.ASCII), "bad tool name")
            require(tool["inputSchema"]["json"].get("type") == "object", "a schema is not an object")
        blocks = [*body.get("system", []), *(block for message in messages for block in message["content"])]
        require(all(text.strip() for text in having("text", blocks)), "a text block is blank")
        require(len(having("cachePoint", blocks + (tools or []))) <= 4, "too many cache points")
        ids = [use["toolUseId"] for use in having("toolUse", blocks)]
        require(tools or not ids, "tool blocks need toolConfig")
        require(len(set(ids)) == len(ids), "a call id is repeated")
        require(all(re.fullmatch(r"[\w.:-]{1,64}", one, re.ASCII) for one in ids), "bad call id")
        for at, message in enumerate(messages):
            for thought in having("reasoningContent", message["content"]):
                if said := thought.get("reasoningText"):
                    intact = said["signature"] == signature(said["text"], prefix(body, at))
                    require(intact, "Invalid `signature`. The block is bound to a different conversation.")
                else:
                    require(thought["redactedContent"] == REDACTED, "reasoning was changed")
        owed = []
        for content in (message["content"] for message in messages):
            require(any("cachePoint" not in block for block in content), "a message is empty")
            results = having("toolResult", content)
            require(sorted(one["toolUseId"] for one in results) == sorted(owed), "results must match calls")
            require(results == having("toolResult", content[: len(owed)]), "results must come first")
            require(all(one["content"] for one in results), "a result is empty")
            require(all(isinstance(use["input"], dict) for use in having("toolUse", content)), "bad input")
            owed = [use["toolUseId"] for use in having("toolUse", content)]

    def check_family(self, http, body):
        contents = [message["content"] for message in body["messages"]]
        with_results = [content for content in contents if having("toolResult", content)]
        if self.family != "claude":
            require(
                body["inferenceConfig"]["maxTokens"] <= 4096, "The maximum tokens exceeds the model limit."
            )
        if body.get("additionalModelRequestFields", {}).get("thinking") and contents[-1] in with_results:
            require("reasoningContent" in contents[-2][0], "Expected `thinking`, but found `tool_use`.")
        if self.family == "nova":
            cached = any(having("cachePoint", content) for content in with_results)
            require(not cached, "Malformed input request: extraneous key [cachePoint] is not permitted.")
        if self.family in ("llama", "mistral"):
            streams_tools = "toolConfig" in body and http.path.endswith("-stream")
            require(not streams_tools, "This model doesn't support tool use in streaming mode.")
            mixed = any(having("text", content) for content in with_results)
            require(not mixed, "Conversation blocks and tool result blocks cannot be in the same turn.")
        if self.family in ("llama", "mistral", "claude-3"):
            require("cachePoint" not in json.dumps(body), "Your request did not allow prompt caching.")

    def play(self, http, line, body):
        if http.path.endswith("-stream"):
            return super().play(http, line, body)
        content = [{"text": line["text"]}] if line.get("text") else []
        for call_id, name, arguments in tool_calls(line):
            content.append({"toolUse": {"toolUseId": call_id, "name": name, "input": json.loads(arguments)}})
        output = {"message": {"role": "assistant", "content": content}}
        return http.send_json(200, {"output": output, "stopReason": stop_reason(line), "usage": USAGE}, {})

    def refusal(self, code, message):
        return {"message": message}, {"x-amzn-ErrorType": code or "InternalServerException"}

    def stream_error(self, code, message):
        return frame({":message-type": "exception", ":exception-type": code}, {"message": message})

    def opening(self):
        return event("messageStart", role="assistant")

    def keep_alive(self):
        return event("contentBlockDelta", contentBlockIndex=0, delta={"text": ""})

    def content(self, line, body):
        blocks = []
        if thought := line.get("reasoning"):
            signed = signature(thought, prefix(body, len(body["messages"])))
            parts = [*({"text": piece} for piece in pieces(thought)), {"signature": signed}]
            blocks.append((None, [{"reasoningContent": part} for part in parts]))
            blocks.append((None, [{"reasoningContent": {"redactedContent": REDACTED}}]))
        if text := line.get("text"):
            blocks.append((None, [{"text": piece} for piece in pieces(text)]))
        for call_id, name, arguments in tool_calls(line):
            deltas = [{"toolUse": {"input": piece}} for piece in pieces(arguments)]
            blocks.append(({"toolUse": {"toolUseId": call_id, "name": name}}, deltas))
        for index, (start, deltas) in enumerate(blocks):
            if start:
                yield event("contentBlockStart", contentBlockIndex=index, start=start)
            yield from (event("contentBlockDelta", contentBlockIndex=index, delta=delta) for delta in deltas)
            yield event("contentBlockStop", contentBlockIndex=index)

    def ending(self, line, body):
        yield event("messageStop", stopReason=stop_reason(line))
        if usage := line.get("usage", USAGE):
            yield event("metadata", usage=usage, metrics={"latencyMs": 1})
