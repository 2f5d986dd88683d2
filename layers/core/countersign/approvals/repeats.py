"""Recognise a change that the user has already turned down, however it is spelled this time."""

from countersign.approvals.cards import BoundCall, Card
from countersign.text import digest


def turned_down(card: Card, call: BoundCall) -> bool:
    """Whether the call repeats one that was declined on this card, or puts back what an edit took out."""
    if card.decision is None:
        return False
    wanted = _aims(call)
    approved = {kept.position: _aims(kept) for kept in card.approved}
    for earlier in card.proposed:
        proposed = _aims(earlier)
        if earlier.intent.call_id not in card.decision.call_ids and wanted == proposed:
            return True
        edited = approved.get(earlier.position, proposed)
        taken_out = proposed - edited
        if edited != proposed and (taken_out <= wanted if taken_out else wanted == proposed):
            return True
    return False


def _aims(call: BoundCall) -> set[str]:
    """Its target, and each value that it gives it. Pins tell apart records that share a title."""
    intent = call.intent
    target = [intent.tool, intent.object_slug, sorted(map(digest, call.pins.values())) or intent.label]
    return {
        digest(target),
        *([digest([target, intent.preview.effect.content])] if intent.preview.effect else []),
        *(digest([target, change.field, change.after]) for change in intent.preview.changes),
    }
