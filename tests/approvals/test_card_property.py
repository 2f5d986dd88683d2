"""Over every write tool: a card shows all that it does, and runs only while it would do just what it showed."""

from collections import Counter

import pytest

from countersign import tasks
from countersign.agent import registry
from countersign.approvals import batches
from countersign.approvals.baseline import Baseline
from countersign.approvals.batches import Batch, Outcome, Proposal
from countersign.db import as_json, transaction
from countersign.workspace import storage
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Relation
from tests.support import background
from tests.support.player import start_games, write_tools
from tests.support.snapshots import content

SEEDS = range(3)


@pytest.fixture
def task(team):
    task_id = background.queue(team)
    with transaction(team.id) as tx:
        return tasks.load(tx, task_id)


@pytest.fixture
def cards(team, task):
    """A player, a call that it has rehearsed as the gate does, and what that card leaves out."""

    def deal(first_seed):
        for player, tools in start_games(team)(first_seed + seed for seed in SEEDS):
            for tool in tools:
                for _ in range(12):
                    proposal = Proposal(1, "call", tool, player.calls()[tool])
                    with player.tx.savepoint(keep=False):
                        outcome = perform(player, task, proposal)
                        missing = isinstance(outcome, Outcome) and unshown(outcome)
                    if isinstance(outcome, Outcome) and outcome.written.draft.change:
                        yield player, outcome.bound, missing
                        list(player.play([tool]))  # the workspace moves on
                        break

    return deal


def perform(player, task, proposal):
    return batches.perform(
        player.tx, Baseline(player.caller), Batch(task, 1, registry.all_tools()), [proposal]
    )[1]


def showing(call):
    preview = call.intent.preview
    return preview.affected_records, preview.warnings, [(one.before, one.after) for one in preview.changes]


def unshown(outcome):
    """The kinds of thing that the write altered, and of which its card names none."""
    draft, intent = outcome.written.draft, outcome.bound.intent
    card = as_json([intent.label, intent.preview])
    missing = []
    for kind, items in draft.samples.items():
        if kind == "record":
            found = storage.locate(draft, [item.entity_id for item in items]).values()
            signs = [
                linked_records.title(draft, obj, one) for obj, one in found if draft.structure.fields(obj)
            ]
            counted = intent.preview.affected_records > 0
        else:
            ids = [item.after["relation"] if kind == "link" else str(item.entity_id) for item in items]
            things = [one for one in draft.structure.by_id.values() if str(one.id) in ids]
            signs = [one.name for one in things] + [
                one.inverse_name for one in things if isinstance(one, Relation)
            ]
            counted = False
        if not (counted or any(sign in card for sign in signs)):
            missing.append(kind)
    return missing


def test_every_kind_of_thing_that_a_write_alters_is_on_its_card(cards):
    missing = {}
    for _, call, kinds in cards(2000):
        missing.setdefault(call.intent.tool, []).extend(kinds)

    assert missing == {tool: [] for tool in write_tools()}


def test_after_a_colleagues_changes_an_approval_does_just_what_its_card_showed_or_is_stale(cards, task):
    verdicts = Counter()
    for player, call, _ in cards(3000):
        with player.tx.savepoint(keep=False):
            last = player.last_change
            list(
                player.play(
                    player.random.choices(
                        ["create_record", "update_record", "link_records", *write_tools()], k=3
                    )
                )
            )
            player.last_change = last
            before = content(player.tx)
            with player.tx.savepoint(keep=False):
                outcome = perform(player, task, Proposal.repeating(call))
                verdicts[runs := batches.unchanged(call, outcome)] += 1
                if runs:
                    assert showing(outcome.bound) == showing(call)
                    assert content(player.tx) != before
    assert verdicts[True] and verdicts[False]
