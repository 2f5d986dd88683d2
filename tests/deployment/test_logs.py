"""No token, password or record value reaches a log, also when things fail with them in hand."""

import logging
import runpy
import traceback
from urllib.parse import urlsplit

import psycopg
import pytest
from websockets.exceptions import InvalidStatus

from countersign import installation, logs, wiring
from countersign.db import Tx
from countersign.local import functions
from countersign.local.postgres import APPLICATION, OWNER
from countersign.worker import workers
from tests.support.clients import Person, refusal
from tests.support.model import call
from tests.support.template import ROOT

VALUE = "Zubaydah-7731"


@pytest.fixture
def log(stack, monkeypatch):
    """All that Lambda would keep: the deployed handlers' log lines, libraries' warnings and errors that escape."""
    lines = []
    collector = logging.Handler()
    collector.emit = lambda record: lines.append(logs.logger.registered_formatter.format(record))

    def as_on_lambda(handler):
        def invoke(event, context):
            try:
                return handler(event, context)
            except Exception as error:
                lines.extend(traceback.format_exception(error))
                raise

        return invoke

    for name in functions.HANDLERS:
        handler = runpy.run_path(ROOT / "functions" / name / "app.py")["handler"]
        monkeypatch.setitem(functions.HANDLERS, name, as_on_lambda(handler))
    for logger in (logging.getLogger(), logging.getLogger(logs.logger.name)):
        monkeypatch.setattr(logger, "handlers", [collector])
    return lines


def quoting(*args, **kwargs):
    raise psycopg.errors.InvalidTextRepresentation(f'invalid input syntax for type uuid: "{VALUE}"')


def test_nothing_private_is_logged(stack, crm, model, invocations, log, monkeypatch, capfd, recwarn):
    admin, forged = crm.admin, Person(crm.admin.http_url, crm.admin.ws_url, crm.admin.token[:-8] + "AAAAAAAA")

    model.will(
        call("update_record", object="Deals", record="#1", values={"Name": VALUE}), f"It is now {VALUE}."
    )
    started = admin.chat(f"Rename it {VALUE}")
    invocations.run()
    admin.approve(admin.get(f"/ai-v2/conversations/{started['conversation_id']}"))
    invocations.run()
    assert VALUE in [deal["Name"] for deal in admin.values("Deals")]

    model.will(*[RuntimeError(VALUE)] * 5)
    admin.chat(VALUE)
    invocations.run()
    refusal(admin.tool, "create_record", object="Deals", values={"Amount": VALUE})
    refusal(forged.get, "/objects", search=VALUE)
    with pytest.raises(InvalidStatus, match="401"):
        forged.socket()

    with admin.socket() as socket, monkeypatch.context() as patch:
        patch.setattr(Tx, "_send", quoting)
        assert refusal(admin.get, "/objects").status == 500
        socket.send("chat", message=VALUE)
        assert socket.receive()["error"]["code"] == "internal_error"
        with pytest.raises(InvalidStatus, match="500"):
            admin.socket()

    monkeypatch.setattr(wiring, "STAGES", [("broken", quoting)])
    invocations.tick()
    monkeypatch.setattr(workers, "drain", quoting)
    monkeypatch.setattr(installation, "install", lambda owner_url, _: int(owner_url))
    for name, event in [
        *((name, {"drain_queue": True}) for name in ("chat", "resume", "scheduler")),
        ("migrate", {}),
    ]:
        with pytest.raises(logs.InvocationFailed):
            stack.functions.call(name, event)

    written = "\n".join([*log, *capfd.readouterr(), *(str(warning.message) for warning in recwarn)])
    failures = [
        "An attempt at a task failed",
        "A request failed",
        "scheduler stage failed",
        "An invocation failed",
    ]
    assert [failure for failure in failures if failure not in written] == []
    passwords = [urlsplit(stack.postgres.url(role)).password for role in (OWNER, APPLICATION)]
    assert [
        private for private in (VALUE, *admin.token.split(".")[1:], *passwords) if private in written
    ] == []
