"""A summary of all that a write has touched, small enough to keep in memory however large the write is."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from countersign.workspace.structure import Entity, Side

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
class Moves:
    """Just which records and links a write has moved. It is kept only where fields or rules depend on that."""

    records: dict[UUID, set[UUID]] = field(default_factory=lambda: defaultdict(set))  # by object
    keys: dict[UUID, set[str]] = field(default_factory=lambda: defaultdict(set))  # of their states, by object
    created: dict[UUID, set[UUID]] = field(default_factory=lambda: defaultdict(set))
    arrived: dict[UUID, set[UUID]] = field(default_factory=lambda: defaultdict(set))  # new or brought back
    links: dict[UUID, set[tuple[UUID, UUID]]] = field(default_factory=lambda: defaultdict(set))  # by relation
    computed: dict[str, set[UUID]] = field(default_factory=lambda: defaultdict(set))  # records, by field key

    def changed(self, object_id: UUID, keys: set[str]) -> set[UUID]:
        """Return records of the object, among which is each one where any of these keys changed."""
        return self.records[object_id] if keys & self.keys[object_id] else set()

    def pairs(self, side: Side) -> set[tuple[UUID, UUID]]:
        """Return the links that were made or removed, each with the side's near record first."""
        moved = self.links[side.relation.id]
        return set(moved) if side.forward else {(target, source) for source, target in moved}


@dataclass
class Footprint:
    entities: list[tuple[Entity | None, Entity]] = field(default_factory=list)  # each as it was, and as it is
    records: dict[UUID, RecordsTouched] = field(default_factory=dict)  # by object
    relations: set[UUID] = field(default_factory=set)  # those whose links changed
    moves: Moves = field(default_factory=Moves)
