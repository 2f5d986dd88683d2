"""What a write locks. Writers of an object's records share its lock, and whoever restructures it holds it alone.

A write learns what it touches only as it runs, so it takes each lock when it gets there. If it cannot have one,
or the structure has changed meanwhile, `contention.run` starts it again with all its locks taken first, in order.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from uuid import UUID

from countersign.db import Tx
from countersign.text import caseless
from countersign.workspace.structure import (
    AUTOMATIONS_LOCK,
    Automation,
    Entity,
    Field,
    Object,
    Relation,
    Structure,
    View,
    lock_named,
)


class Lock(NamedTuple):
    name: str
    exclusive: bool


_wanted: ContextVar[set[Lock] | None] = ContextVar("wanted_locks", default=None)


def on_object(object_id: UUID, *, exclusive: bool) -> Lock:
    return Lock(f"object:{object_id}", exclusive)


def on_rules(*, exclusive: bool) -> Lock:
    """Every write shares it, so a rule that has been saved holds each write that commits after it."""
    return Lock("rules", exclusive)


def on_entity(structure: Structure, entity: Entity) -> Iterator[Lock]:
    """The locks for saving it: alone where it belongs, and shared on each object that it refers to."""
    match entity:
        case Object():
            yield on_object(entity.id, exclusive=True)
            yield Lock(f"name:{caseless(entity.name)}", exclusive=True)
        case Field():
            yield on_object(entity.object_id, exclusive=True)
        case Relation():
            yield from (on_object(side.near_id, exclusive=True) for side in entity.sides)
        case View():
            yield Lock(f"views:{entity.object_id}", exclusive=True)
        case Automation():
            yield Lock(AUTOMATIONS_LOCK, exclusive=True)
            if entity.object_id:  # a trigger hears of every write that commits after it
                yield on_object(entity.object_id, exclusive=True)
    for used in map(structure.by_id.get, entity.uses):
        match used:
            case Object(id=object_id) | Field(object_id=object_id):
                yield on_object(object_id, exclusive=False)
            case Relation():
                yield from (on_object(side.near_id, exclusive=False) for side in used.sides)


def take(tx: Tx, structure: Structure, locks: Iterable[Lock]) -> None:
    """They travel with the next query, which fails if the structure is no longer as it was read."""
    if take_in_order(tx, locks):
        versions = sum(entity.version for entity in structure.by_id.values())
        tx.defer("SELECT workspace.require_structure(%(versions)s)", versions=versions)


def take_in_order(tx: Tx, locks: Iterable[Lock]) -> bool:
    """Returns whether any was not held already."""
    taken = False
    for lock in sorted(locks, key=lambda lock: (lock.name, not lock.exclusive)):
        if not holds(tx, lock):
            if (wanted := _wanted.get()) is not None:
                wanted.add(lock)
            lock_named(tx, lock.name, exclusive=lock.exclusive)
            tx.marks.add(lock)
            taken = True
    return taken


def holds(tx: Tx, lock: Lock) -> bool:
    return lock in tx.marks or Lock(lock.name, exclusive=True) in tx.marks


@contextmanager
def noting() -> Iterator[set[Lock]]:
    """Gives every lock that the block asks for, whether or not it gets it."""
    wanted: set[Lock] = set()
    token = _wanted.set(wanted)
    try:
        yield wanted
    finally:
        _wanted.reset(token)
