"""The limit on what one turn may delete, counted over all of its cards."""

from collections.abc import Iterable

from countersign.approvals import proposal_limits
from countersign.approvals.cards import BoundCall, Card
from countersign.db import Tx
from countersign.errors import Forbidden, Problem
from countersign.messages import ngettext
from countersign.settings import settings
from countersign.tasks import Task


def too_many(earlier: Iterable[Card], deletes: int) -> bool:
    """A card counts for what it proposed, or for more if an edit made it so."""
    counted = sum(
        max(sum(call.deletes for call in calls) for calls in (card.proposed, card.approved))
        for card in earlier
        if card.status != "stale"
    )
    return counted + deletes > settings().max_ai_deletes_per_turn


def refusal() -> Problem:
    limit = settings().max_ai_deletes_per_turn
    message = ngettext(
        "A turn may delete {count} thing at most. Mass deletion is declined.",
        "A turn may delete {count} things at most. Mass deletion is declined.",
        limit,
    )
    return Forbidden("mass_delete", message)


def check_card(tx: Tx, task: Task, cards: dict[int, Card], step: int, calls: list[BoundCall]) -> None:
    """Refuse a card, or a person's choice on it, that passes the limit. An edit can delete more than was proposed.

    The limit is on agents, so a person's own direct call has none.
    """
    deletes = sum(call.deletes for call in calls)
    if task.input.proposer:
        proposal_limits.check_deletes(tx, task.principal_actor_id, deletes, besides=task.id)
    elif (
        deletes
        and task.kind != "job"
        and too_many([card for card in cards.values() if card.step != step], deletes)
    ):
        raise refusal()
