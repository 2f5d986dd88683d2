"""Propose and approve one write through the handlers, early and late in a conversation."""

import os
import statistics
from unittest.mock import patch
from uuid import uuid4

import psycopg

from benchmarks import instant, stock_langgraph
from benchmarks.figures import Figure, medians
from benchmarks.round_trips import CountingProxy
from countersign.db.connections import close_pool
from countersign.local.postgres import APPLICATION
from countersign.settings import settings
from tests.support.workspaces import Team

PEER = "stock LangGraph"
SAMPLES = 21  # the turns around the one that is named


class Conversation:
    """An admin's, over a WebSocket. Each turn connects afresh, so that it pays for the token's check."""

    def __init__(self, team, invoked, posted):
        self._team, self._invoked, self._posted = team, invoked, posted
        self._id = None
        self._connection = uuid4().hex

    def turn(self):
        self._granted = instant.signed_in(self._team)
        paused = self._send("chat", message="A new deal", conversation_id=self._id)
        self._id = paused["conversation_id"]
        done = self._send("resume", confirmation_id=paused["confirmation"]["confirmation_id"], approved=True)
        assert (done["status"], len(done["changes"])) == ("completed", 1), done

    def _send(self, action, **fields):
        self._posted.clear()
        self._invoked.append(instant.message_event(self._granted, self._connection, action=action, **fields))
        while self._invoked:
            self._team.stack.functions.call(action, self._invoked.pop())
        return self._posted[-1]["turn"]


def measure(stack, scale):
    team = Team(stack).with_demo_data()
    stack.postgres.create_database("peer")
    peer_url = stack.postgres.url(database="peer")
    early, late, latest = (max(round(turn * scale), SAMPLES // 2 + 1) for turn in (20, 200, 2000))
    with instant.model(), instant.answering_aws() as sent, stock_langgraph.graph(peer_url) as graph:

        def ours(turn):
            return _before(Conversation(team, *sent), turn)

        def theirs(turn):
            return _before(stock_langgraph.Conversation(graph), turn)

        for turn, most in [(late, 0.7), (early, 2)]:
            both = [ours(turn), theirs(turn)]
            _analyze(stack)
            mine, stock = medians(both, SAMPLES)
            yield Figure(f"One write at turn {turn}", mine, "ms", PEER, stock, at_most_times=most)

        long, short = ours(latest), ours(early)
        _analyze(stack)
        later, earlier = medians([long, short], SAMPLES)
        yield Figure(
            f"One write at turn {latest:,}", later, "ms", f"turn {early}", earlier, at_most_times=1.2
        )
        later, earlier = (_stored_by(team, turn) for turn in (long, short))
        work = f"Stored by turn {latest:,}"
        yield Figure(work, later, "bytes", f"turn {early}", earlier, at_most_times=1.05)

        mine, stock = _our_traffic(stack, short), _their_traffic(peer_url, early)
        yield Figure(
            "Database round trips of one write", mine.round_trips, "", PEER, stock.round_trips, at_most=22
        )
        yield Figure("Its commits", mine.commits, "", PEER, stock.commits, at_most=8)


def _before(conversation, turn):
    for _ in range(turn - SAMPLES // 2 - 1):
        conversation.turn()
    return conversation.turn


def _analyze(stack):
    """Autovacuum would, but at a moment of its own choosing."""
    for url in (stack.postgres.url(), stack.postgres.url(database="peer")):
        with psycopg.connect(url, autocommit=True) as admin:
            admin.execute("ANALYZE")


def _stored_by(team, turn):
    """The growth of every live row in the database."""
    tables = team.tamper("SELECT relid::regclass::text AS name FROM pg_stat_user_tables")
    sizes = " UNION ALL ".join(f"SELECT pg_column_size(one.*) FROM ONLY {row['name']} one" for row in tables)

    def stored():
        return team.tamper(f"SELECT sum(size) FROM ({sizes}) rows (size)")[0]["sum"]

    before = stored()
    for _ in range(SAMPLES):
        turn()
    return (stored() - before) / SAMPLES


def _our_traffic(stack, turn):
    proxy = CountingProxy(stack.postgres.url(APPLICATION))
    with patch.dict(os.environ, DATABASE_URL=proxy.url):
        settings.cache_clear()
        close_pool()
        return statistics.median_low(proxy.during(turn) for _ in range(SAMPLES))


def _their_traffic(url, at_turn):
    proxy = CountingProxy(url)
    with stock_langgraph.graph(proxy.url) as graph:
        turn = _before(stock_langgraph.Conversation(graph), at_turn)
        return statistics.median_low(proxy.during(turn) for _ in range(SAMPLES))
