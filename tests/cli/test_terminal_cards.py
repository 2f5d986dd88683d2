import json

import pytest
from click.testing import CliRunner

from countersign.api import websocket
from countersign.cli import chat
from countersign.cli.remote import channels
from countersign.cli.remote.client import Refused
from countersign.cli.remote.dialogue import Dialogue
from countersign.conversations import chat as accepting
from countersign.errors import Invalid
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


def test_advice_is_shown_to_someone_who_typed_arguments_and_not_in_plain_chat(model, run, monkeypatch):
    def refuse(*_):
        raise Invalid("invalid_request", "That will not do.").advising("Pass `other`.")

    model.will(set_amount(500))
    with monkeypatch.context() as patch:
        patch.setattr(Dialogue, "_save", refuse)
        editing = run('raise it\ne 1\n{"values": {}}\n').output
    monkeypatch.setattr(accepting, "check_message", refuse)
    chatting = run("hello\n").output

    assert "That will not do.\nPass `other`." in editing
    assert "That will not do." in chatting
    assert "Pass" not in chatting


def test_a_failed_command_prints_the_advice_and_no_isolates():
    refused = Refused(
        {"code": "invalid", "message": "حذف \u2068Deals\u2069\u202e", "advice": "Pass `other`."}
    )
    assert refused.format_message() == "حذف Deals\ufffd [invalid]\nPass `other`."
