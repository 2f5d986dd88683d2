"""Tell the sockets that watch a workspace what kinds of thing have changed in it."""

from collections.abc import Iterator
from datetime import UTC, datetime

from countersign.conversations import audience, events
from countersign.conversations.frames import Changed
from countersign.db import Tx, transaction
from countersign.db.news import WATCHING, News
from countersign.errors import Forbidden
from countersign.identity.callers import active_caller
from countersign.tasks import invocations
from countersign.tasks.invocations import TellEvent
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Structure

MAX_SOCKETS_IN_LINE = 8  # each is a call to the gateway, for which the write's answer would wait


def publish(news: News) -> None:
    """Tell a few watchers at once, and leave more to an invocation of their own."""
    if news.sockets <= MAX_SOCKETS_IN_LINE:
        tell(news)
    else:
        invocations.start_telling(TellEvent(tell_watchers=news.model_dump(mode="json")))


def tell(news: News) -> None:
    with transaction(news.tenant_id, keep=False) as tx:
        frames = list(_frames(tx, news))
    for sockets, frame in frames:
        events.broadcast(news.tenant_id, sockets, frame)


def _frames(tx: Tx, news: News) -> Iterator[tuple[list[str], Changed]]:
    watchers = tx.later(
        f"""SELECT caller.*, sockets FROM (
            SELECT actor_id, array_agg(connection_id) AS sockets FROM ai.inbox_subscription
            WHERE {WATCHING} GROUP BY actor_id) watcher, identity.caller(actor_id) caller"""
    )
    items = audience.structure_items(tx, news.notes)
    structure = Structure(tx)
    for row in watchers.get():
        try:
            workspace = Workspace(tx, active_caller(row), datetime.now(UTC), structure)
        except Forbidden:
            continue
        if kinds := audience.kinds_for(workspace, news.notes, items.get()):
            yield row["sockets"], Changed(kinds=kinds)
