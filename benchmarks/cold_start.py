"""From a new Python process to the first request that reaches Bedrock, by way of accepting the message."""

import json
import os
import queue
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.figures import Figure, milliseconds, peak_megabytes
from benchmarks.instant import message_event, signed_in
from tests.support.workspaces import Team

PEER = "import langgraph.graph, langgraph.checkpoint.postgres, boto3"

# It is given the message's event, and then the event that it sent itself.
FUNCTION = """
import json, sys
from functions.chat.app import handler

class Context:
    invoked_function_arn = aws_request_id = "chat"
    get_remaining_time_in_millis = lambda self: 900_000

for event in sys.stdin:
    handler(json.loads(event), Context())
    print(sum(name.startswith("langgraph") for name in sys.modules), flush=True)
"""


class Aws(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "/@connections/" not in self.path:
            self.server.calls.put(body)
        if "/converse-stream" not in self.path:  # the model is left to think
            self.send_response(200)
            self.end_headers()

    def log_message(self, *args):
        pass


def measure(stack, scale):
    rounds = max(round(9 * scale), 1)
    team = Team(stack).with_demo_data()
    event = message_event(signed_in(team), "cold", action="chat", message="Hello")
    ours, theirs = [], []
    for _ in range(rounds + 1):  # the first round fills the bytecode and disk caches
        theirs.append(milliseconds(lambda: subprocess.run([sys.executable, "-c", PEER], check=True)))
        ours.append(_cold_start(event))
    elapsed, graph_modules, resident = (statistics.median(one) for one in zip(*ours[1:], strict=True))
    peer = "importing LangGraph, its saver and boto3"
    work = "Cold start to the first model request"
    yield Figure(work, elapsed, "ms", peer, statistics.median(theirs[1:]), at_most_times=1.4)
    yield Figure("Resident by then", resident, "MB", at_most=200)
    yield Figure("LangGraph modules loaded to accept a message", graph_modules, "", at_most=0)


def _cold_start(event):
    with ThreadingHTTPServer(("127.0.0.1", 0), Aws) as aws:
        aws.calls, url = queue.Queue(), f"http://127.0.0.1:{aws.server_port}"
        threading.Thread(target=aws.serve_forever, daemon=True).start()
        endpoints = ["WEBSOCKET_ENDPOINT", "AWS_ENDPOINT_URL_LAMBDA", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]
        environment = {**os.environ, **dict.fromkeys(endpoints, url), "MODEL": "bedrock:any"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # the layer has bytecode, and so has the peer
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, "-c", FUNCTION], env=environment, **pipes) as function:
            try:
                print(json.dumps(event), file=function.stdin, flush=True)
                print(aws.calls.get(timeout=60).decode(), file=function.stdin, flush=True)
                assert "toolConfig" in json.loads(aws.calls.get(timeout=60))
                elapsed = (time.perf_counter() - began) * 1000
                return elapsed, int(function.stdout.readline()), peak_megabytes(function.pid)
            finally:
                function.kill()
                aws.shutdown()
