"""Clients that use the stack as a front end would: over real HTTP and WebSocket connections."""

import json
import time

import httpx2
from websockets.sync.client import connect

HTTP = httpx2.Client(timeout=60, trust_env=False)


class Refused(Exception):
    def __init__(self, response):
        super().__init__(f"{response.status_code} {response.text}")
        error = response.json().get("error", {})
        self.status = response.status_code
        self.code, self.message, self.details = error.get("code"), error.get("message"), error.get("details")
        self.advice = error.get("advice")

    @property
    def told(self):
        """All that a model is told in words."""
        return f"{self.message} {self.advice or ''}"


def refusal(action, /, *args, **kwargs):
    try:
        answer = action(*args, **kwargs)
    except Refused as refused:
        return refused
    raise AssertionError(f"not refused: {answer}")


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Person:
    def __init__(self, http_url, ws_url, token):
        self.http_url, self.ws_url, self.token = http_url, ws_url, token

    def request(self, method, path, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return HTTP.request(method, self.http_url + path, headers=headers, **options)

    def send(self, method, path, **options):
        response = self.request(method, path, **options)
        if response.is_error:
            raise Refused(response)
        return response.json()

    def get(self, path, /, **params):
        return self.send("GET", path, params=params or None)

    def post(self, path, /, **body):
        return self.send("POST", path, json=body)

    def put(self, path, /, **body):
        return self.send("PUT", path, json=body)

    def tool(self, tool, /, **args):
        return self.post(f"/tools/{tool}", **args)

    def preview(self, tool, /, **args):
        return self.post(f"/tools/{tool}?dry_run=true", **args)

    def upload(self, content, name="table.csv"):
        return self.send("POST", "/files", params={"name": name}, content=content)["file"]

    def chat(self, message, after=None, **fields):
        """`after` is an earlier turn of the conversation to continue."""
        conversation = {"conversation_id": after["conversation_id"]} if after else {}
        return self.post("/ai-v2/chat", **{"message": message, "agent": "units", **conversation, **fields})

    def approve(self, turn, approved=True, **fields):
        card = turn["confirmation"]["confirmation_id"]
        return self.post("/ai-v2/chat/resume", confirmation_id=card, approved=approved, **fields)

    def decline(self, turn, **fields):
        return self.approve(turn, approved=False, **fields)

    def values(self, object_name, **query):
        found = self.tool("query_data", object=object_name, **{"limit": 200, **query})
        return [record["values"] for record in found["records"]]

    def field_names(self, object_name):
        return [field["name"] for field in self.tool("get_object_fields", object=object_name)["fields"]]

    def socket(self):
        return Socket(f"{self.ws_url}?token={self.token}")


class Socket:
    def __init__(self, url):
        self._opening = connect(url, proxy=None)
        self.raw = self._opening.__enter__()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.raw.close()

    def send(self, action, **fields):
        self.raw.send(json.dumps({"action": action, **fields}))

    def receive(self):
        frame = json.loads(self.raw.recv(30))
        if frame["type"] != "chunk":
            return frame
        chunks = [frame, *(json.loads(self.raw.recv(30)) for _ in range(frame["count"] - 1))]
        return json.loads(
            "".join(chunk["data"] for chunk in sorted(chunks, key=lambda chunk: chunk["index"]))
        )

    def until(self, kind="done"):
        frames = [self.receive()]
        while frames[-1]["type"] != kind:
            frames.append(self.receive())
        return frames
