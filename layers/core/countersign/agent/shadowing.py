"""Keep what a shadow task's drafts would have written. A proposal has only the wording of it."""

from countersign.agent.run import principal
from countersign.approvals import batches
from countersign.approvals.batches import Outcome, Proposal
from countersign.approvals.cards import BoundCall
from countersign.db import Tx
from countersign.governance import shadow_drafts
from countersign.tasks import Task


def note(tx: Tx, task: Task, step: int, drafts: list[BoundCall]) -> None:
    if not (drafts and shadow_drafts.is_enrolled(tx, task.id)):
        return
    with tx.savepoint(keep=False):
        outcomes = batches.perform(tx, principal(tx, task), task, step, list(map(Proposal.repeating, drafts)))
        written = [one.written for one in outcomes.values() if isinstance(one, Outcome)]
        writes = [
            shadow_drafts.capture(one.draft, one.tool.name, one.tool.duty)
            for one in written
            if one.draft.change
        ]
    shadow_drafts.recommend(tx, task.id, writes)
