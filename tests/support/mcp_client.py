"""MCP as it travels. `.ci/mcp/` has the tests that use the official clients."""

import itertools
import json

from tests.support.clients import Person

VERSION = "2026-07-28"
META = "io.modelcontextprotocol/"
OPENS_LINKS = {"elicitation": {"url": {}}}
INFO = {"name": "desk-agent\N{RIGHT-TO-LEFT OVERRIDE}\n", "version": "1"}


def with_key(person, access="propose"):
    return Person(person.http_url, person.ws_url, person.post("/api-keys", name="Desk", access=access)["key"])


class Agent:
    """A client of the 2026-07-28 revision."""

    def __init__(self, person, capabilities=None):
        self.person, self.capabilities, self.ids = person, capabilities or {}, itertools.count(1)

    def post(self, message, headers=None):
        return self.person.request("POST", "/mcp", headers, json=message)

    def message(self, method, **params):
        meta = {"protocolVersion": VERSION, "clientCapabilities": self.capabilities, "clientInfo": INFO}
        params = {"_meta": {META + key: value for key, value in meta.items()}, **params}
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}

    def headers(self, message):
        name = {"Mcp-Name": message["params"]["name"]} if "name" in message["params"] else {}
        return {"MCP-Protocol-Version": VERSION, "Mcp-Method": message["method"], **name}

    def send(self, method, headers=None, **params):
        message = self.message(method, **params)
        return self.post(message, self.headers(message) | (headers or {}))

    def result(self, method, **params):
        answer = self.send(method, **params)
        assert answer.status_code == 200 and "result" in answer.json(), answer.text
        return answer.json()["result"]

    def tools(self):
        return {tool["name"]: tool for tool in self.result("tools/list")["tools"]}

    def call(self, tool, /, **args):
        result = self.result("tools/call", name=tool, arguments=args)
        assert not result["isError"], result
        return result["structuredContent"]

    def refusal(self, tool, /, **args):
        return error_in(self.result("tools/call", name=tool, arguments=args))


class EarlierAgent(Agent):
    """A client of one of 2025's revisions, which shakes hands first."""

    def __init__(self, person, capabilities=None, version="2025-11-25"):
        super().__init__(person, capabilities)
        self.session = {}
        answer = self.send(
            "initialize", protocolVersion=version, capabilities=self.capabilities, clientInfo=INFO
        )
        self.greeting = answer.json()["result"]
        self.session = {
            "Mcp-Session-Id": answer.headers["mcp-session-id"],
            "MCP-Protocol-Version": self.greeting["protocolVersion"],
        }

    def message(self, method, **params):
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}

    def headers(self, message):
        return self.session


def error_in(result):
    assert result["isError"] and "structuredContent" not in result, result
    return json.loads(result["content"][0]["text"])["error"]


def decide(person, report, approved=True, **fields):
    """As a person does at the end of the link."""
    card = report["url"].removeprefix(f"{person.http_url}/#/inbox/")
    return person.post("/ai-v2/chat/resume", confirmation_id=card, approved=approved, **fields)
