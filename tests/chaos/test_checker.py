"""The checker can fail. These are tiny rounds on the tests' own stack, with real worker processes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from random import Random
from signal import SIGKILL

import psycopg
import pytest

from tests.chaos import letters
from tests.chaos.client import note
from tests.chaos.editor import Editor
from tests.chaos.faults import DIRECT_CALL, Blow, Calm
from tests.chaos.fleet import WarmParent
from tests.chaos.rounds import Round

NOTHING = {"lost": 0, "doubled": 0, "unapproved": 0, "stuck": 0, "deadlocks": 0, "unexplained": 0}


class DropsTheResume(Calm):
    def deliveries(self):
        self.count("invocations")
        return [] if self.struck["invocations"] == 2 else [0]


class LosesAnAnswer(Calm):
    def at_commit(self, task, tenant, site, side):
        first = (site, side) == (DIRECT_CALL, "after") and not self.struck
        return Blow(SIGKILL, "after a commit") if first else None


class LosesAReceiversAnswer(Calm):
    def loses_answer(self):
        self.count("answers")
        return self.struck["answers"] == 1


class Steady(Random):
    """An editor with these dice never clicks twice, and always takes the first choice."""

    def random(self):
        return 0.9

    def randint(self, least, most):
        return least


@pytest.fixture(scope="module")
def parent(stack, tmp_path_factory):
    with closing(WarmParent(tmp_path_factory.mktemp("chaos") / "functions.log", lease=60)) as warm:
        yield warm


@pytest.fixture(autouse=True)
def catalog(deployed):
    """The sandboxes have this tool, so the catalog must too."""
    deployed(letters.__name__)


@pytest.fixture
def play(stack, parent, team, tmp_path):
    """One turn, with a card of two writes. Returns the round."""

    def one_turn(choice, faults, *switched_off):
        def work(client, going):
            def choose():
                if "sweeper" in switched_off:
                    client.patience = 1  # nothing will come
                return choice

            client.turn([2], choose)

        chaos = Round(stack, parent, [team], tmp_path, switched_off=switched_off)
        with chaos.running(tick_seconds=0.3):
            chaos.play("test", faults, work)
        return chaos

    return one_turn


def test_without_the_guard_a_declined_write_is_found(play):
    verdict = play("approve some", Calm(), "guard").verdict()
    assert (verdict.counts, verdict.clean) == (NOTHING | {"unapproved": 1}, False)


def test_without_the_sweeper_a_dropped_invocation_is_found(play):
    verdict = play("approve", DropsTheResume(), "sweeper").verdict()
    assert (verdict.counts, verdict.clean) == (NOTHING | {"lost": 2, "stuck": 1}, False)


def test_with_both_the_round_is_clean_until_a_record_is_doubled_or_removed(play, team):
    chaos = play("approve some", DropsTheResume())
    assert (chaos.verdict().counts, chaos.verdict().clean) == (NOTHING, True)
    [values] = team.admin.values("Marks")
    team.admin.tool("create_record", object="Marks", values=values)
    assert chaos.verdict().counts == NOTHING | {"doubled": 1}
    team.tamper(
        """UPDATE workspace.record SET deleted = true
        WHERE tenant_id = %(tenant)s AND object_id IN (SELECT id FROM workspace.object WHERE name = 'Marks')"""
    )
    assert chaos.verdict().counts == NOTHING | {"lost": 1}


@pytest.mark.parametrize(
    ("switched_off", "found"),
    [
        ((), {}),
        (("guard",), {"unapproved": 1}),
        (("stable keys",), {"doubled": 1}),
        (("outbox",), {"lost": 1}),
    ],
)
def test_an_effect_that_is_unapproved_applied_twice_or_never_sent_is_found(
    stack, parent, team, tmp_path, switched_off, found
):
    def work(client, going):
        def choose():
            if "outbox" in switched_off:
                client.patience = 5  # nothing will be sent
            return "approve some"

        client.propose(0, 2, chaos.letterbox, choose)

    chaos = Round(stack, parent, [team], tmp_path, switched_off=switched_off)
    with chaos.running(tick_seconds=0.3):
        chaos.play("test", LosesAReceiversAnswer(), work)
    assert (chaos.verdict().counts, chaos.verdict().clean) == (NOTHING | found, not found)


@pytest.fixture
def act(stack, parent, team, tmp_path):
    """Plays `work(client, editor)`. Returns the round."""

    def one_round(work, faults, *switched_off):
        chaos = Round(stack, parent, [team], tmp_path, switched_off=switched_off)
        with chaos.running(tick_seconds=60):
            chaos.play("test", faults, lambda client, going: work(client, Editor(client, Steady(1))))
        return chaos

    return one_round


def edit_under_a_card(client, editor):
    client.turn(["#1"], lambda: editor.edit(1) or "approve")


def tamper_with_history(team, statement):
    with psycopg.connect(team.stack.postgres.url()) as admin:
        admin.execute("SET LOCAL session_replication_role = replica")  # the history is append-only
        admin.execute(statement, {"tenant": team.id})


def test_without_keys_a_direct_call_that_is_sent_again_is_found_doubled(act):
    verdict = act(lambda _, editor: editor.create(), LosesAnAnswer(), "keys").verdict()
    assert (verdict.counts, verdict.clean) == (NOTHING | {"doubled": 1}, False)


def test_without_staleness_a_card_that_replaces_an_edit_that_it_did_not_show_is_found(act):
    verdict = act(edit_under_a_card, Calm(), "staleness").verdict()
    assert (verdict.counts, verdict.clean) == (NOTHING | {"unapproved": 1}, False)


def test_an_edit_that_replaces_a_value_other_than_the_expected_one_is_found(act, tmp_path):
    chaos, log = act(lambda _, editor: editor.edit(1), Calm()), tmp_path / "test0.jsonl"
    log.write_text(log.read_text().replace('"values":', '"expected": {"Note": "first"}, "values":'))
    assert chaos.verdict().counts == NOTHING
    log.write_text(log.read_text().replace('"first"', '"another"'))
    assert chaos.verdict().counts == NOTHING | {"lost": 1}


def test_a_5xx_that_no_fault_explains_is_found_by_rest_and_on_a_socket(act):
    verdict = act(
        lambda client, editor: (editor.create(), client.turn([], None)), Calm(), "handlers"
    ).verdict()
    assert len(verdict.unexplained) >= 2
    assert (verdict.counts | {"unexplained": 0}, verdict.clean) == (NOTHING, False)


def test_a_deadlock_is_found(act, stack):
    chaos, each_holds_one = act(lambda *_: None, Calm()), threading.Barrier(2)

    def lock(first, second):
        with suppress(psycopg.errors.DeadlockDetected), psycopg.connect(stack.postgres.url()) as admin:
            admin.execute("SET deadlock_timeout = '50ms'")
            admin.execute("SELECT pg_advisory_xact_lock(%s)", [first])
            each_holds_one.wait()
            admin.execute("SELECT pg_advisory_xact_lock(%s)", [second])

    with ThreadPoolExecutor() as both:
        list(both.map(lock, (1, 2), (2, 1)))
    assert (chaos.verdict().counts, chaos.verdict().clean) == (NOTHING | {"deadlocks": 1}, False)


def test_direct_calls_are_clean_until_one_is_unasked_for_overwritten_partial_or_unanswered(
    act, team, tmp_path
):
    def work(client, editor):
        for step in (editor.create, editor.load, editor.restructure, editor.undo, editor.restructure):
            step()
        edit_under_a_card(client, editor)
        client.turn(["#2"], lambda: "edit")

    chaos = act(work, LosesAnAnswer())
    verdict = chaos.verdict()
    assert (verdict.counts, verdict.clean, len(verdict.refused), len(verdict.approved)) == (
        NOTHING,
        True,
        1,
        2,
    )

    team.admin.tool("create_record", object="Shared", values={"Name": "nobody asked"})
    assert chaos.verdict().counts == NOTHING | {"unapproved": 1}
    team.tamper("UPDATE workspace.record SET data = '{}' WHERE tenant_id = %(tenant)s AND number = 3")
    assert chaos.verdict().counts["lost"] == 1
    tamper_with_history(  # an edit that began from a value that was no longer there
        team,
        """UPDATE workspace.change_item SET before = after WHERE change_id IN (
            SELECT id FROM workspace.change
            WHERE tenant_id = %(tenant)s AND tool = 'update_record' AND source_type = 'user')""",
    )
    assert chaos.verdict().counts["lost"] == 2
    for tool in ("undo_change", "import_records"):
        tamper_with_history(
            team,
            f"""DELETE FROM workspace.change_item WHERE position = 1 AND change_id = (
                SELECT id FROM workspace.change WHERE tenant_id = %(tenant)s AND tool = '{tool}'
                ORDER BY position DESC LIMIT 1)""",
        )
    assert len([culprit for culprit in chaos.verdict().lost if culprit.startswith("test0-")]) == 2
    note(tmp_path / "test0.jsonl", "called", key="unanswered", tool="create_record", args={}, words=[])
    assert chaos.verdict().stuck == {"unanswered"}
