"""Any version's `countersign dev`, and a client that knows only the published protocol."""

import json
import subprocess
import time
from contextlib import contextmanager

import httpx2
from websockets.sync.client import connect

PATIENCE = 90  # seconds


@contextmanager
def running(version, folder, **settings):
    """Yield a client for each demo user, by name."""
    command = [version.programs / "countersign", "dev", "--port", "0", "--data-dir", folder]
    environment = version.environment(**{"SCHEDULER_INTERVAL_SECONDS": "1", **settings})
    access_file = folder / "dev.json"
    with subprocess.Popen(command, env=environment, cwd=folder.parent) as process:
        try:
            eventually(lambda: access_file.exists() or process.poll() is not None, "the dev stack to start")
            assert process.poll() is None, f"The dev stack of {version.source} did not start."
            access = eventually(lambda: access_file.read_text(), "dev.json to be written")
            addresses = json.loads(access)
            yield {
                user: Client(addresses["http_url"], addresses["ws_url"], token)
                for user, token in addresses["tokens"].items()
            }
        finally:
            process.terminate()


def eventually(look, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.2)
    return found


class Client:
    def __init__(self, http_url, ws_url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx2.Client(base_url=http_url, headers=headers, timeout=PATIENCE, trust_env=False)
        self._socket_url = f"{ws_url}?token={token}"

    def send(self, method, path, body=None, **options):
        response = self.http.request(method, path, json=body, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def get(self, path, **query):
        return self.send("GET", path, params=query)

    def tool(self, tool, /, **args):
        return self.send("POST", f"/tools/{tool}", args)

    def value(self, obj, record, field):
        rows = self.tool("query_data", object=obj, filters=[{"field": "Name", "op": "eq", "value": record}])
        [found] = rows["records"]
        return found["values"][field]

    def chat(self, message, **fields):
        return self.turn(self.send("POST", "/ai-v2/chat", {"message": message, **fields})["task_id"])

    def approve(self, turn):
        decision = {"confirmation_id": turn["confirmation"]["confirmation_id"], "approved": True}
        return self.turn(self.send("POST", "/ai-v2/chat/resume", decision)["task_id"])

    def turn(self, task_id):
        """The task's turn, once it has ended or paused."""

        def settled():
            turn = self.get(f"/tasks/{task_id}")["turn"]
            return turn["status"] != "running" and turn

        return eventually(settled, f"task {task_id}")

    def replay(self, conversation_id):
        last = self.get(f"/ai-v2/conversations/{conversation_id}")["last_seq"]
        frames = {}
        with connect(self._socket_url, proxy=None) as socket:
            socket.send(json.dumps({"action": "subscribe", "conversation_id": conversation_id, "after": 0}))
            while len(frames) < last:
                frame = json.loads(socket.recv(PATIENCE))
                frames[frame["seq"]] = frame
        return [frames[seq] for seq in range(1, last + 1)]
