import json

import pytest
from click.testing import CliRunner

from countersign.api import websocket
from countersign.cli import chat
from countersign.cli.remote import channels
from countersign.conversations import chat as accepting
from tests.support.cards import amounts, set_amount


@pytest.fixture
def run(crm, tmp_path):
    access = {
        "http_url": crm.admin.http_url,
        "ws_url": crm.admin.ws_url,
        "tokens": {"admin": crm.admin.token},
    }
    (tmp_path / "dev.json").write_text(json.dumps(access))
    runner = CliRunner(env={"COUNTERSIGN_URL": None, "COUNTERSIGN_TOKEN": None}, catch_exceptions=False)
    return lambda typed, *args: runner.invoke(chat.command, ["--data-dir", str(tmp_path), *args], input=typed)


def test_p13_an_edit_in_the_terminal_outlasts_the_session(crm, model, run):
    model.will(set_amount(500))
    first = run('raise it\ne 1\n{"values": {"Amount": 50}}\n').output

    run("y\n", "--conversation", first.split()[-1])

    assert amounts(crm)["Clinic renewal"] == 50


def test_l7_the_terminal_refuses_what_is_too_large_before_it_is_sent(crm, model, run, configure, monkeypatch):
    configure(MAX_MESSAGE_CHARACTERS=20_000)
    monkeypatch.setattr(channels, "MAX_BODY_BYTES", 2048, raising=False)
    arrived, check = [], accepting.check_message
    monkeypatch.setattr(accepting, "check_message", lambda message: (arrived.append(message), check(message)))
    model.will(set_amount(500))
    edit = json.dumps({"values": {"Name": "x" * 1990}})

    result = run(f"{'a' * 20_001}\n{'ع' * 18_000}\nraise it\ne 1\n{edit}\ny\n")

    assert arrived == ["raise it"]
    assert all(why in result.output for why in ("the limit is 20,000", "32 KB at most", "2 KB at most"))
    assert (result.exit_code, amounts(crm)["Clinic renewal"]) == (1, 45_000)


def test_l7_the_terminal_stops_sending_a_message_that_is_never_answered(run, monkeypatch):
    act, dropped = websocket._act, []

    def deaf_for_long(*frame):
        dropped.append(frame)
        if len(dropped) > 20:
            act(*frame)

    monkeypatch.setattr(websocket, "_act", deaf_for_long)
    monkeypatch.setattr(channels, "SILENCE_SECONDS", 0.05)

    assert "did not answer" in run("hi\n").output
