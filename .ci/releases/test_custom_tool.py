"""A release's example tool runs, unchanged, on the current code."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from .stack import running
from .versions import CURRENT

DISCOUNT = {"object": "Deals", "record": "Clinic renewal", "percent": 10}


class DiscountingModel(BaseHTTPRequestHandler):
    """An OpenAI-compatible model that asks for the discount, since the offline one knows no custom tool."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if any(message["role"] == "tool" for message in request["messages"]):
            choice = {"delta": {"content": "Done."}, "finish_reason": "stop"}
        else:
            function = {"name": "apply_discount", "arguments": json.dumps(DISCOUNT)}
            call = {"index": 0, "id": "call_1", "type": "function", "function": function}
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())


@pytest.fixture
def model_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), DiscountingModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_the_example_tool_previews_asks_applies_and_is_undone(release, model_url, tmp_path):
    version = replace(CURRENT, import_path=(*CURRENT.import_path, release.source / "examples"))
    settings = {"TOOL_MODULES": "discount_tools", "MODEL": "openai:scripted", "OPENAI_BASE_URL": model_url}
    with running(version, tmp_path / "data", **settings) as users:
        admin = users["admin"]

        def amount():
            return admin.value("Deals", "Clinic renewal", "Amount")

        preview = admin.send("POST", "/tools/apply_discount?dry_run=true", DISCOUNT)
        card = admin.chat("Take 10% off Clinic renewal", agent="units")
        [write] = card["confirmation"]["writes"]
        for shown in (preview, write["preview"]):
            assert [(one["before"], one["after"]) for one in shown["changes"]] == [("45000.00", "40500.00")]
        assert amount() == "45000.00"

        [receipt] = admin.approve(card)["changes"]
        assert amount() == "40500.00"

        admin.tool("undo_change", change=receipt["change"])
        assert amount() == "45000.00"
