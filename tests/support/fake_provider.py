"""What the loopback model services share: a script, and a server that plays it."""

import hashlib
import itertools
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REQUEST_ID = "req-7f3a"

_ids = itertools.count(1)


class Rejected(Exception):
    pass


def signature(*signed):
    return hashlib.sha256(json.dumps(signed).encode()).hexdigest()


def require(condition, fault):
    if not condition:
        raise Rejected(fault)


def pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def tool_calls(line):
    """(id, name, argument text) for each call of a script's line."""
    for name, arguments in line.get("calls", []):
        yield f"fake_{next(_ids)}", name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def tool_names(body):
    """Those offered by a request, in either service's dialect."""
    tools = body.get("toolConfig", body).get("tools", [])
    return [spec["name"] for tool in tools if (spec := tool.get("toolSpec") or tool.get("function"))]


class FakeProvider:
    """Each line of the script answers one valid request. When it runs out, the model says "Done."

    A line is text, or a dict (so that it can travel as JSON) with any of:
      text, reasoning   what the model says and thinks
      calls             [name, arguments] pairs; arguments given as a string are sent as they are
      stop              the stop reason, in the service's own words
      status, error     refuse with this HTTP status and error code; `message` is the wording
      then              after the content: "drop" the connection, "end" early, send "garbage" or an "error"
      stall             send no token until the client hangs up: "silently" or with "keep-alives"
      first             text to send before a stall
      endless           stream text until the client hangs up
      usage             what to report, in the service's own words; null reports none
      pause             seconds between events

    `family` says whose rules a request must keep, and `model` is the name that the client is given for it.

    Another process adds lines with POST /script (a JSON list) and reads GET /requests.
    """

    def __init__(self, port=0, family="plain", model=None):
        self.family, self.model = family, model or self.models[family]
        self.script, self.requests, self.refused = [], [], []
        self.hung_up, self._closing = threading.Event(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def will(self, *lines):
        self.script += lines

    def answer(self, http, body):
        try:
            self.check(http, body)
            self.check_family(http, body)
        except Rejected as fault:
            self.refused.append(str(fault))
            return http.send_json(400, *self.refusal(self.invalid, str(fault)))
        self.requests.append(body)
        line = self.script.pop(0) if self.script else "Done."
        line = {"text": line} if isinstance(line, str) else line
        if "status" in line:
            return http.send_json(
                line["status"], *self.refusal(line.get("error"), line.get("message", "No."))
            )
        return self.play(http, line, body)

    def play(self, http, line, body):
        try:
            http.begin({"Content-Type": self.content_type, "Transfer-Encoding": "chunked"})
            for data in self._frames(line, body):
                http.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
                self._closing.wait(line.get("pause", 0))
            if line.get("then") != "drop":
                http.wfile.write(b"0\r\n\r\n")
        except OSError:
            self.hung_up.set()

    def _frames(self, line, body):
        yield self.opening()
        yield from self.content({"text": line.get("first", "")}, body)
        while (line.get("stall") or line.get("endless")) and not self._closing.wait(0.01):
            if line.get("endless"):
                yield from self.content({"text": "more "}, body)
            elif line["stall"] == "keep-alives":
                yield self.keep_alive()
        yield from self.content(line, body)
        match line.get("then"):
            case None:
                yield from self.ending(line, body)
            case "error":
                yield self.stream_error(line.get("error", self.overloaded), line.get("message", "No."))
            case "garbage":
                yield b"data: {this is no event\n\n"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.send_json(200, {"requests": self.server.fake.requests, "refused": self.server.fake.refused}, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/script":
            self.server.fake.will(*body)
            self.send_json(200, {}, {})
        else:
            self.server.fake.answer(self, body)

    def begin(self, headers, status=200):
        self.send_response(status)
        for name, value in {**headers, self.server.fake.id_header: REQUEST_ID, "Connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_json(self, status, body, headers):
        data = json.dumps(body).encode()
        with suppress(OSError):
            self.begin({"Content-Type": "application/json", "Content-Length": len(data), **headers}, status)
            self.wfile.write(data)

    def log_message(self, *args):
        pass
