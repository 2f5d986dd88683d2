"""Keep what a shadow task's drafts would have written. A proposal has only the wording of it."""

from countersign.approvals import batches
from countersign.approvals.baseline import Baseline
from countersign.approvals.batches import Batch, Outcome, Proposal
from countersign.approvals.cards import BoundCall
from countersign.db import Tx
from countersign.governance import shadow_drafts


def note(tx: Tx, baseline: Baseline, batch: Batch, drafts: list[BoundCall]) -> None:
    if not (drafts and shadow_drafts.is_enrolled(tx, batch.task.id)):
        return
    with tx.savepoint(keep=False):
        outcomes = batches.perform(tx, baseline, batch, list(map(Proposal.repeating, drafts)))
        written = [outcome.written for outcome in outcomes.values() if isinstance(outcome, Outcome)]
        writes = [
            shadow_drafts.capture(write.draft, write.tool.name, write.tool.duty)
            for write in written
            if write.draft.change
        ]
    shadow_drafts.recommend(tx, batch.task.id, writes)
