import json
import socket

import pytest
from click.testing import CliRunner

from countersign.cli import chat, exports, imports
from countersign.cli.remote import channels, screen, transfers
from countersign.conversations import events
from countersign.models import waiting
from tests.support.model import call
from tests.support.tables import workbook

BUDGET = call("create_field", object="Deals", name="Budget", type="currency")
DELETE = call("delete_record", object="Deals", record="#3")


@pytest.fixture
def run(crm, tmp_path):
    tokens = {"admin": crm.admin.token, "viewer": crm.viewer.token}
    access = {"http_url": crm.admin.http_url, "ws_url": crm.admin.ws_url, "tokens": tokens}
    (tmp_path / "dev.json").write_text(json.dumps(access))

    def invoke(module, *args, typed=""):
        runner = CliRunner(env={"COUNTERSIGN_URL": None, "COUNTERSIGN_TOKEN": None}, catch_exceptions=False)
        return runner.invoke(module.command, ["--data-dir", str(tmp_path), *args], input=typed)

    return invoke


def test_the_end_of_input_leaves_the_card_for_a_later_session(crm, model, run):
    model.will(["Adding it.", BUDGET], "Added.")
    first = run(chat, typed="add it\n").output
    assert first.count("Adding it.") == 1
    assert "Budget: (empty) → currency (SAR)" in first
    assert "Budget" not in crm.admin.field_names("Deals")

    second = run(chat, "--conversation", first.split()[-1], typed="y\n").output
    assert "✓ Add the field Budget to Deals" in second
    assert "Budget" in crm.admin.field_names("Deals")


@pytest.mark.parametrize("polling", [False, True])
def test_one_call_is_edited_and_approved_and_the_other_declined(crm, model, run, polling):
    model.will([BUDGET, DELETE], "Fine.")
    elsewhere = ["--data-dir", "absent", "--url", crm.admin.http_url, "--token", crm.admin.token]
    output = run(chat, *elsewhere * polling, typed='do both\n7\ne 1\n{"name": "Cost"}\n1\n').output
    assert '2. DANGER Delete "Warehouse audit"' in output
    assert "The card has no call 7." in output
    assert (crm.admin.field_names("Deals")[-1], len(crm.admin.values("Deals"))) == ("Cost", 5)


def test_a_script_stops_at_an_edit_that_cannot_be_read(crm, model, run):
    model.will(BUDGET)
    assert run(chat, typed="add it\ne 1\n{name\ny\n").exit_code == 1
    assert "Budget" not in crm.admin.field_names("Deals")


def test_a_long_reply_arrives_whole_and_stays_text(model, run):
    model.will("\x1b]0;x\x07[red]a\n✓ Deleted " + "ع" * 40_000)
    output = run(chat, typed="hi\n").output
    assert "  \ufffd]0;x\ufffd[red]a\n  ✓ Deleted " in output
    assert output.count("ع") == 40_000


@pytest.mark.parametrize("delivered", [0, 1])
def test_a_dropped_socket_loses_and_repeats_nothing(crm, model, run, monkeypatch, delivered):
    whole_frames = channels.whole_frames

    def dropping(messages):
        monkeypatch.setattr(channels, "whole_frames", whole_frames)
        yield from [next(whole_frames(messages))][:delivered]

    monkeypatch.setattr(channels, "whole_frames", dropping)
    model.will(["Adding it.", BUDGET], "Added.")
    output = run(chat, typed="add it\ny\n").output
    assert [output.count(text) for text in ("Reconnecting", "Adding it.", "✓")] == [1, 1, 1]
    assert crm.count("agents.agent_task") == 1


def test_a_last_frame_that_was_stored_and_never_sent_is_fetched(model, run, monkeypatch):
    """As when a worker dies just after its last commit: the socket stays open, and no gap shows."""
    broadcast = events.broadcast

    def all_but_the_last(tenant_id, listeners, frame):
        return listeners if frame.type == "done" else broadcast(tenant_id, listeners, frame)

    monkeypatch.setattr(events, "broadcast", all_but_the_last)
    monkeypatch.setattr(channels, "SILENCE_SECONDS", 0.2)
    model.will(BUDGET, "Added.")
    assert run(chat, typed="add it\ny\n").output.count("✓ Add the field Budget") == 1


def test_ctrl_c_cancels_the_run(crm, run, invocations, monkeypatch):
    whole_frames = channels.whole_frames

    def interrupted(messages):
        monkeypatch.setattr(channels, "whole_frames", whole_frames)
        yield next(whole_frames(messages))
        raise KeyboardInterrupt

    monkeypatch.setattr(channels, "whole_frames", interrupted)
    assert "The turn is canceled." in run(chat, typed="hi\n").output
    assert crm.sql("SELECT status FROM agents.agent_task") == [{"status": "canceled"}]


def test_a_reset_starts_the_reply_again_and_the_final_turn_fills_a_gap(capsys):
    view = screen.ReplyView()
    view.token("Wrong", 0)
    view.reset()
    view.token("One ", 0)
    view.token("three", 8)
    view.finish("One two three")
    assert capsys.readouterr().out.endswith("starting again)\n  One two three\n")


def test_import_maps_columns_and_a_dry_run_changes_nothing(crm, run, tmp_path):
    (file := tmp_path / "deals.csv").write_text("Title,Close date,Junk\nDepot,04-03-2026,x\n")
    args = [str(file), "--object", "Deals", "--map", "Title=Name", "--map", "Junk=", "--date-order", "dmy"]
    assert "dry run" in run(imports, *args, "--dry-run").output
    assert run(imports, *args, "--as", "viewer").exit_code == 1
    assert len(crm.admin.values("Deals")) == 5
    assert "Imported 1 record into Deals" in run(imports, *args).output
    assert crm.admin.values("Deals")[-1]["Close date"] == "2026-03-04"


def test_a_suggested_import_asks_which_sheet_is_meant(crm, run, tmp_path):
    book = workbook(People=[["Name", "City"], ["Ann", "R"]], About=[["About"], ["Exported by Jane"]])
    (file := tmp_path / "two.xlsx").write_bytes(book)
    args = [str(file), "--object", "Two", "--suggested"]
    assert "Choose one of: People, About" in run(imports, *args).output
    assert "Imported 1 record" in run(imports, *args, "--sheet", "People").output


def test_an_imports_advice_names_options_and_owners_can_be_mapped(crm, run, tmp_path):
    (file := tmp_path / "people.csv").write_text("Name,Phone,Owner\nAnn,(512) 757-6000,Jane Gone\n")
    args = [str(file), "--object", "Contacts"]
    assert (
        "pass --phone-region, such as US. To import only the good rows, pass --rejects FILE."
        in run(imports, *args).output
    )
    args += ["--phone-region", "US"]
    assert "With --owners OWNER=MEMBER, say" in run(imports, *args).output
    run(imports, *args, "--owners", "Jane Gone=sales")
    assert crm.sales.values("Contacts")[-1]["Phone"] == "+15127576000"


def test_a_large_file_goes_in_and_out_through_the_bucket_and_jobs(crm, run, tmp_path, configure, monkeypatch):
    configure(MAX_REQUEST_RECORDS=1)
    monkeypatch.setattr(transfers, "MAX_DIRECT_BYTES", 1)
    monkeypatch.setattr("countersign.workspace.transfer.files.MAX_DIRECT_BYTES", 1)
    (file := tmp_path / "sites.csv").write_text(f"Name\n{'a' * 300}\n{'b' * 300}\n")
    args = [str(file), "--object", "Sites"]
    imported = run(imports, *args).output
    assert "Importing" in imported and "Imported 2 records into Sites" in imported
    assert "--force" in run(exports, *args).output
    assert "Exported 2 records" in run(exports, *args, "--force").output
    assert [line[:4] for line in file.read_text("utf-8-sig").splitlines()] == ["Name", "aaaa", "bbbb"]


def test_failures_are_one_line(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for args, cause in [
            (["--url", f"http://{address}"], "needs --token"),
            (["--url", f"http://{address}", "--token", "t"], "No answer from"),
            (["--url", f"ws://{address}", "--token", "t"], "No answer from"),
            (["--url", "nonsense", "--token", "t"], "--url must be"),
            (["--token", "forged"], "refused the token"),
            (["--as", "nobody"], "no demo user"),
            (["--object", "Nothing"], "--object must be one of"),
            (["--data-dir", "absent"], "No dev stack"),
        ]:
            result = run(chat, *args, typed="hi\n")
            [message] = result.stderr.splitlines()
            assert (result.exit_code, cause in message) == (1, True), message


def test_a_silent_model_is_shown_to_be_thinking_but_not_in_mid_sentence(model, run):
    def slow(request, on_text):
        waiting.report(5)
        on_text("It is ")
        waiting.report(5)
        return "21."

    model.will(slow)
    assert "Thinking…\n  It is 21.\n" in run(chat, typed="how many?\n").output
