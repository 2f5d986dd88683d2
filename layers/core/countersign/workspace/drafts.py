"""A change in the making. A preview is this same code in a transaction that is rolled back.

A draft sums up what it does in two digests, so that a later run can prove that it does just what was
approved: `effect` covers what is written, and `basis` what was there before.
"""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar
from uuid import UUID, uuid5

import pydantic
from pydantic import BaseModel

from countersign.db import as_json, news
from countersign.errors import TooLarge
from countersign.messages import LANGUAGES, Message, _, translate
from countersign.text import digest
from countersign.workspace import names, passed_access
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import locks, progress
from countersign.workspace.footprint import Footprint
from countersign.workspace.structure import E, Entity, Field, Object, Relation

T = TypeVar("T")
State = dict[str, Any]

SAMPLE = 20  # items of each kind that stand for a large change
MAX_EFFECT_BYTES = 16_000  # so that a card full of effects is still shown whole


class Difference(BaseModel):
    field: str
    before: Any = None
    after: Any = None
    currency: str | None = pydantic.Field(
        default=None, exclude_if=lambda code: code is None
    )  # of both amounts


class Effect(BaseModel):
    """All that a change will send outside the workspace. It is never shortened."""

    content: dict[str, Any]
    undoable: Literal[False] = False


class Preview(BaseModel):
    changes: list[Difference] = []
    affected_records: int = 0
    warnings: list[str] = []
    effect: Effect | None = pydantic.Field(default=None, exclude_if=lambda effect: effect is None)


@dataclass(frozen=True)
class Item:
    """One thing that a change altered: only what differed, and no `before` if it is new."""

    kind: str
    entity_id: UUID
    before: State | None
    after: State

    @property
    def adds(self) -> bool:
        """Whether it creates the thing, or brings it back."""
        return self.before is None or (self.before.get("deleted") is True and not self.after["deleted"])

    @property
    def removes(self) -> bool:
        return self.before is not None and self.before.get("deleted") is False and self.after["deleted"]

    @property
    def inverse(self) -> State:
        return {"deleted": True} if self.before is None else self.before

    @classmethod
    def between(cls, kind: str, entity_id: UUID, old: State | None, new: State) -> "Item":
        if old is None:
            return cls(kind, entity_id, None, new)
        keys = [key for key in {**old, **new} if old.get(key) != new.get(key)]
        return cls(kind, entity_id, {key: old.get(key) for key in keys}, {key: new.get(key) for key in keys})


def pinned_records(pins: State) -> list[UUID]:
    """Return the records that a call named or selected."""
    named = [pin for name, pin in pins.items() if name.startswith("record:")]
    return [UUID(pin) for pin in [*named, *pins.get("selection", [])]]


class Draft(Workspace):
    """A caller's workspace, with what one write has done to it so far."""

    def __init__(self, workspace: Workspace, change_id: UUID, pins: State) -> None:
        super().__init__(workspace.tx, workspace.caller, workspace.now, workspace.structure)
        self.id = change_id
        self.pins = dict(pins)
        self.label = ""
        self.subject: Object | None = None
        self.preview = Preview()
        self.report: State = {}  # what a dry run tells besides the preview
        self.deleted_records = 0
        self.item_count = 0
        self.samples: dict[str, list[Item]] = {}
        self.counts: Counter[str] = Counter()  # of items, by kind
        self.footprint = Footprint()
        self.undoes: UUID | None = None
        self.events: list[State] = []  # for the outbox
        self.quiet = False  # whether triggers are to hear nothing of it, as of an import or an undo
        self.defaults: State = {}  # what new records were given unasked, which takes no right of the caller's
        # An automation's fixed call rests on no reading of its record, so only what its card shows binds it.
        self.fixed_in_advance = False
        self.restructures = False  # whether it holds each object that it names alone
        self.first_held: UUID | None = None
        self._size = progress.Size()
        self._effect = hashlib.sha256()
        self._basis: set[str] = set()
        self._said: dict[str, tuple[str, str | None]] = {}

    @property
    def change(self) -> str | None:
        """The reference that undo takes, or None if nothing has changed."""
        return str(self.id) if self.item_count or self.preview.effect else None

    @property
    def effect(self) -> str:
        return self._effect.hexdigest()

    @property
    def basis(self) -> str:
        return digest(sorted(self._basis))

    def keeps_moves(self) -> bool:
        """Return whether anything in the workspace depends on just which records and links a write moves."""
        needs_links = any(
            side.required for relation in self.structure.live(Relation) for side in relation.sides
        )
        return needs_links or bool(self.structure.computed_fields())

    def object(self, name: str, *, inactive: bool = False) -> Object:
        found = super().object(name, inactive=inactive)
        self.hold(found.id, exclusive=self.restructures)
        return found

    def hold(self, *object_ids: UUID, exclusive: bool = False) -> None:
        """Keep these objects' structure as it is until the commit. `exclusive` keeps other writers out too."""
        self.first_held = self.first_held or next(iter(object_ids), None)
        locks.take(
            self.tx,
            self.structure,
            [locks.on_object(object_id, exclusive=exclusive) for object_id in object_ids],
        )

    def grow(self, size: progress.Size) -> None:
        """Count what is about to be written, so that even a tool that reports nothing is known to be long."""
        self._size += size
        progress.expect(self._size)

    def new_id(self, *purpose: Any) -> UUID:
        """Return an id that is the same in the preview as in the write, so that later calls can refer to it."""
        return uuid5(self.id, repr(purpose))

    def pin(self, name: str, resolve: Callable[[], T]) -> T:
        """Resolve once, at proposal. The answer (JSON) is kept with the card and reused by the write."""
        if name not in self.pins:
            self.pins[name] = resolve()
        pinned: T = self.pins[name]
        return pinned

    def depend_on(self, *facts: Any) -> None:
        """Bind the card to these facts. If they differ when it is approved, it is stale."""
        self._basis.add(digest(facts))

    def say(self, english: str, arabic: str | None = None) -> str:
        said = super().say(english, arabic)
        self._said[said] = english, arabic
        return said

    def translations(self) -> dict[str, dict[str, str]]:
        """Return the card's label, headings and warnings in each other language, by their present wording."""
        return {
            language: {
                said: arabic if arabic and language == "ar" else translate(english, language)
                for said, (english, arabic) in self._said.items()
                if arabic or isinstance(english, Message)
            }
            for language in LANGUAGES
            if language != self.caller.language
        }

    def describe(self, subject: Object | None, english: str, arabic: str | None = None) -> None:
        """Set the card's label. Pass one message of the catalog, or plain English and Arabic."""
        self.subject, self.label = subject, self.say(english, arabic)

    def show(self, field: str, before: Any, after: Any, currency: str | None = None) -> None:
        """Add a row to the card, unless the two values are equal. Messages among them are translated."""
        before, after = self.translate(before), self.translate(after)
        if before != after:
            self.preview.changes.append(
                Difference(field=self.say(field), before=before, after=after, currency=currency)
            )

    def warn(self, english: str, arabic: str | None = None) -> None:
        """Add a warning to the card. Pass one message of the catalog, or plain English and Arabic."""
        self.preview.warnings.append(self.say(english, arabic))

    def send(self, payload: BaseModel) -> None:
        """Have the tool's delivery function called with this, once the change has committed. The card shows it all."""
        if self.preview.effect:
            raise RuntimeError("A call may send only one payload.")
        content = payload.model_dump(mode="json")
        if len(as_json(content).encode()) > MAX_EFFECT_BYTES:
            message = _(
                "What this would send is over {most:,} bytes, too much to show on a card.",
                most=MAX_EFFECT_BYTES,
            )
            raise TooLarge("limit_exceeded", message, most=MAX_EFFECT_BYTES)
        self.preview.effect = Effect(content=content)

    def save(self, entity: E) -> E:
        """Store a new or changed piece of structure."""
        old = self.structure.by_id.get(entity.id)
        item = Item.between(
            entity.kind, entity.id, old.state if old else None, entity.state if old else entity.first_state
        )
        if item.after:
            if isinstance(old, Field):  # to retype, delete or turn off a field is to change what it holds
                self.require_writable([old.key])
            if isinstance(entity, Relation):
                passed_access.check(self, entity)
            needed = [
                lock
                for version in (old, entity)
                if version
                for lock in locks.on_entity(self.structure, version)
            ]
            locks.take(self.tx, self.structure, needed)
            entity = entity.changed(version=old.version + 1 if old else 1)
            self.depend_on(entity.id, entity.version)
            self.structure.put(entity)
            self.log([item])
            self.footprint.entities.append((old, entity))
            if old:
                self._warn_of_automations(old, entity)
        return entity

    def _warn_of_automations(self, old: Entity, new: Entity) -> None:
        """Warn of the automations that this edit will pause. Those hidden from the caller are not named."""
        if broken := [
            automation
            for automation in self.structure.automations()
            if automation.active and automation.is_broken_by(old, new)
        ]:
            seen = self.automations()
            automations = names.listing(
                [automation.name if automation in seen else "…" for automation in broken]
            )
            self.warn(
                _("These automations depend on it, and will pause: {automations}.", automations=automations)
            )

    def log(self, items: list[Item]) -> None:
        """Add items of one kind to the history, and to the digests that bind the card."""
        if not items:
            return
        self._effect.update(digest([(item.kind, item.entity_id, item.after) for item in items]).encode())
        self.depend_on([item.before for item in items])
        self.tx.defer(
            """INSERT INTO workspace.change_item (change_id, position, kind, entity_id, before, after)
            SELECT %(change)s, %(first)s + ordinality, kind, entity_id, before, after
            FROM ROWS FROM (json_to_recordset(%(items)s) AS (kind text, entity_id uuid, before jsonb, after jsonb))
                WITH ORDINALITY""",
            change=self.id,
            first=self.item_count,
            items=as_json(items),
        )
        self.item_count += len(items)
        self.counts[items[0].kind] += len(items)
        sample = self.samples.setdefault(items[0].kind, [])
        sample += items[: SAMPLE - len(sample)]

    def close(self, tool: str, source_type: Literal["user", "ai"], task_id: UUID | None) -> None:
        """Enter the change in the history, if anything differed, and its events in the outbox."""
        if self.events:
            self.tx.defer(
                """INSERT INTO platform.outbox (aggregate_type, event_type, payload)
                SELECT event ->> 'object_id', event ->> 'type', event || jsonb_build_object('task_id', %(task)s::uuid)
                FROM jsonb_array_elements(%(events)s) event""",
                task=task_id,
                events=as_json(self.events),
            )
        if self.item_count:
            labels = {
                code: said[self.label] for code, said in self.translations().items() if self.label in said
            }
            self.tx.defer(
                """INSERT INTO workspace.change
                    (id, tool, label, object_id, actor_id, source_type, agent_task_id, undoes, translations)
                VALUES (%(id)s, %(tool)s, %(label)s, %(object)s, %(actor)s, %(source_type)s, %(task)s, %(undoes)s,
                    %(translations)s)""",
                id=self.id,
                tool=tool,
                label=self.label,
                object=self.subject.id if self.subject else None,
                actor=self.caller.id,
                source_type=source_type,
                task=task_id,
                undoes=self.undoes,
                translations=as_json(labels),
            )
            news.note(self.tx, "change", self.id)
