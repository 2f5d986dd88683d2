"""A member's rights and the workspace's structure, as one round trip read them.

A write can start from a baseline that was read a moment ago, because it checks both again before it commits.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from countersign.db import Pending, Tx
from countersign.identity.callers import Caller, caller_later
from countersign.tasks import Task
from countersign.workspace.access import Workspace
from countersign.workspace.structure import Structure, entities_later


@dataclass(frozen=True)
class Baseline:
    caller: Caller
    entities: str | None = None  # without them, the structure is read when it is needed

    @classmethod
    def later(cls, tx: Tx, task: Task) -> Pending["Baseline"]:
        caller, entities = principal(tx, task), entities_later(tx)
        return Pending(lambda: cls(caller.get(), entities.get()))

    def workspace(self, tx: Tx) -> Workspace:
        return Workspace(tx, self.caller, datetime.now(UTC), Structure(tx, self.entities))


def principal(tx: Tx, task: Task) -> Pending[Caller]:
    """The person whom the task runs for, with the rights that they have now."""
    return caller_later(tx, task.principal_actor_id).then(lambda caller: caller.speaking(task.input.language))
