import psycopg
import pytest
from langchain_core.runnables.config import var_child_runnable_config

from countersign.agent import executor
from countersign.conversations import endings
from countersign.db import Tx
from countersign.models.messages import ModelError
from tests.support.crashes import Death, die_and_be_swept, fail_once, kill_connections, settled
from tests.support.model import call


def add(name):
    return call("create_field", object="Deals", name=name, type="text")


def added(crm):
    return [name for name in crm.admin.field_names("Deals") if name.startswith("New")]


@pytest.fixture
def paused(crm, model, invocations):
    model.will(add("New 1"))
    return settled(crm, invocations, crm.admin.chat("add fields"))


@pytest.mark.parametrize("deliveries", [1, 2])
def test_a2_death_after_each_write_repeats_nothing(crm, model, invocations, paused, monkeypatch, deliveries):
    model.will(add("New 2"), add("New 3"))
    for written in (["New 1"], ["New 1", "New 2"]):
        decided = paused
        crm.admin.approve(decided)
        fail_once(monkeypatch, executor, "execute", after=True)
        die_and_be_swept(crm, invocations)
        assert added(crm) == written
        invocations.held *= deliveries
        invocations.run()
        crm.admin.approve(decided)  # a client's retry must not answer the next card
        paused = settled(crm, invocations, paused)
        assert paused["status"] == "awaiting_confirmation"
        assert added(crm) == written
        assert len(paused["changes"]) == crm.count("agents.agent_action") == len(written)
    assert len(model.requests) == 3


def test_a2_a_stored_reply_stands_though_the_model_would_now_differ(crm, model, invocations, monkeypatch):
    model.will(add("New 1"), add("New other"))
    turn = crm.admin.chat("add a field")
    fail_once(monkeypatch, endings, "pause")
    die_and_be_swept(crm, invocations)
    [write] = settled(crm, invocations, turn)["confirmation"]["writes"]
    assert (write["label"], len(model.requests)) == ("Add the field New 1 to Deals", 1)


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM langgraph.checkpoints",
        "DELETE FROM langgraph.checkpoint_writes",
        "UPDATE langgraph.checkpoint_writes SET blob = '\\xc1'",
        "UPDATE langgraph.checkpoints SET checkpoint = '{}'",
        """UPDATE langgraph.checkpoints SET checkpoint = checkpoint || '{"versions_seen": 7}'""",
        """UPDATE langgraph.checkpoints SET checkpoint = checkpoint || '{"channel_versions": 7}'""",
        "UPDATE langgraph.checkpoints SET metadata = '{}'",
    ],
)
def test_a_damaged_checkpoint_is_rebuilt_from_the_transcript(crm, model, invocations, paused, damage):
    assert crm.sql(f"{damage} RETURNING 1")
    done = settled(crm, invocations, crm.admin.approve(paused))
    assert (done["status"], added(crm), len(model.requests)) == ("completed", ["New 1"], 2)


def test_checkpoints_are_private_and_end_with_their_task(crm, new_team, invocations, paused):
    def rows(team):
        return [team.count(f"langgraph.checkpoint{table}") for table in ("s", "_blobs", "_writes")]

    assert any(rows(crm)) and not any(rows(new_team()))
    settled(crm, invocations, crm.admin.decline(paused))
    assert not any(rows(crm))


@pytest.mark.parametrize(("error", "code"), [(RuntimeError, "internal_error"), (Death, "worker_lost")])
def test_a4_a_run_that_always_crashes_fails_and_frees_its_conversation(team, model, invocations, error, code):
    model.will(error(), error(), error(), "Hello.")
    first = team.admin.chat("one")
    second = team.admin.chat("two", after=first)
    for _ in range(3 if error is Death else 0):
        die_and_be_swept(team, invocations)
    failed = settled(team, invocations, first)
    assert (failed["status"], failed["error"]["code"]) == ("failed", code)
    frames = [row["content"]["type"] for row in team.sql("SELECT content FROM ai.frame ORDER BY seq")]
    assert frames == ["accepted", "accepted", "error", "done", "done"]
    assert settled(team, invocations, second)["reply"] == "Hello."


def test_a4_a_write_between_deaths_is_progress(crm, invocations, paused, monkeypatch):
    crm.admin.approve(paused)
    for written in (False, False, True):
        fail_once(monkeypatch, executor, "execute", after=written)
        die_and_be_swept(crm, invocations)
    assert (settled(crm, invocations, paused)["status"], added(crm)) == ("completed", ["New 1"])


def test_a8_connections_die_between_invocations_and_during_a_model_call(crm, model, invocations, paused):
    model.will(lambda *_: kill_connections(crm) or "Added.")
    crm.admin.approve(paused)
    kill_connections(crm)
    done = settled(crm, invocations, paused)
    assert (done["reply"], added(crm), len(model.requests)) == ("Added.", ["New 1"], 2)


@pytest.mark.parametrize("committed", [False, True])
def test_a8_a_connection_lost_around_the_commit_writes_once(crm, invocations, paused, monkeypatch, committed):
    real = executor.execute

    def execute(*args):
        monkeypatch.setattr(executor, "execute", real)
        fail_once(monkeypatch, Tx, "_commit", psycopg.OperationalError, after=committed)
        real(*args)

    monkeypatch.setattr(executor, "execute", execute)
    done = settled(crm, invocations, crm.admin.approve(paused))
    assert (done["status"], len(done["changes"]), added(crm)) == ("completed", 1, ["New 1"])


def test_a_model_outage_is_named_and_the_conversation_goes_on(team, model, invocations):
    model.will(ModelError("model_unavailable", "It is down.", retryable=False), "Back.")
    failed = settled(team, invocations, team.admin.chat("one"))
    assert (failed["status"], failed["error"]["code"]) == ("failed", "model_unavailable")
    assert settled(team, invocations, team.admin.chat("two", after=failed))["reply"] == "Back."


def test_a_run_is_not_traced_by_default(team, model, invocations):
    model.will(lambda *_: f"{len(var_child_runnable_config.get()['callbacks'].handlers)} tracers")
    assert settled(team, invocations, team.admin.chat("hi"))["reply"] == "0 tracers"


def test_an_error_message_with_nul_still_ends_the_run(team, model, invocations):
    model.will(ModelError("model_unavailable", "It said \0.", retryable=False))
    assert settled(team, invocations, team.admin.chat("one"))["error"]["code"] == "model_unavailable"


def test_a_run_whose_person_was_suspended_ends_and_frees_the_conversation(team, model, invocations):
    turn = team.admin.chat("one")
    team.member("admin", status="suspended")
    invocations.run()
    team.member("admin", status="active")
    assert (settled(team, invocations, turn)["status"], model.requests) == ("failed", [])
    assert settled(team, invocations, team.admin.chat("two", after=turn))["reply"] == "Done."
