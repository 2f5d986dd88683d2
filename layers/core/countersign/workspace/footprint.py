"""A summary of all that a write has touched, small enough to keep in memory however large the write is."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from countersign.workspace.structure import Entity

MAX_DOCUMENTS = 20


@dataclass
class RecordsTouched:
    """What a write did to the records of one object."""

    verbs: set[str] = field(default_factory=set)  # create, update, delete
    keys: set[str] = field(default_factory=set)  # of the state that changed in records which are still there
    documents: list[dict[str, Any]] | None = field(
        default_factory=list
    )  # as written, unless there were too many
    numbers: range = range(0)  # the narrowest that takes in all of theirs

    def span(self, numbers: list[int]) -> None:
        known = [*numbers, *self.numbers[:1], *self.numbers[-1:]]
        self.numbers = range(min(known), max(known) + 1)

    def add(self, verb: str, changed: dict[str, Any], document: dict[str, Any]) -> None:
        self.verbs.add(verb)
        if verb == "delete":
            return
        self.keys.update(changed)
        if self.documents is not None and len(self.documents) < MAX_DOCUMENTS:
            self.documents.append(document)
        else:
            self.documents = None


@dataclass
class Footprint:
    entities: list[tuple[Entity | None, Entity]] = field(default_factory=list)  # each as it was, and as it is
    records: dict[UUID, RecordsTouched] = field(default_factory=dict)  # by object
    relations: set[UUID] = field(default_factory=set)  # those whose links changed
