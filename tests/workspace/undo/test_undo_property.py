"""Random sequences of every write tool. They run in one transaction, for speed, through the direct route's code."""

from collections import Counter
from uuid import uuid4

import pytest

from tests.support.player import start_games, write_tools
from tests.support.snapshots import assert_whole, content


@pytest.fixture
def games(team):
    return start_games(team)


SEEDS = range(4)


def test_undoing_random_writes_in_reverse_passes_through_every_earlier_workspace(games):
    used = Counter()
    for player, tools in games(SEEDS):
        states, changes = [content(player.tx)], []
        for tool, change in player.play(tools):
            used[tool] += 1
            if tool == "undo_change":  # the pair cancels out
                del states[-1], changes[-1]
                player.last_change = str(uuid4())
                assert content(player.tx) == states[-1]
            else:
                states.append(content(player.tx))
                changes.append((tool, change))
        undos = []
        for (tool, change), earlier in zip(reversed(changes), reversed(states[:-1]), strict=True):
            undos.append(player.call("undo_change", change=change))
            assert content(player.tx) == earlier, tool
        assert_whole(player.tx)
        for change in reversed(undos):
            player.call("undo_change", change=change)
        assert_whole(player.tx)
        redone = content(player.tx)
        assert redone == states[-1]
    assert sorted(used) == write_tools()


def test_undoing_in_any_order_is_refused_or_leaves_the_workspace_whole(games):
    outcomes = Counter()
    for player, tools in games(seed + 1000 for seed in SEEDS):
        changes = [change for _, change in player.play(tools)]
        for _ in range(len(changes)):
            before = content(player.tx)
            undo = player.attempt("undo_change", change=player.random.choice(changes))
            outcomes[bool(undo)] += 1
            if undo:
                changes.append(undo)
                assert_whole(player.tx)
            else:
                assert content(player.tx) == before
    assert outcomes[True] and outcomes[False]
