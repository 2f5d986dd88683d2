"""Show cards and drafts to their owner or an approver, within the reader's present rights and a byte budget."""

from functools import cached_property
from uuid import UUID

from countersign.approvals import budgets, cards, exposure, signatures
from countersign.approvals.baseline import Baseline
from countersign.approvals.cards import BoundCall, Card, Confirmation
from countersign.approvals.exposure import Exposure, Pins
from countersign.approvals.intents import ShownWrite, WriteIntent
from countersign.approvals.signatures import Signatories
from countersign.db import Pending, Tx
from countersign.errors import Forbidden
from countersign.identity.callers import Caller, caller_later
from countersign.messages import _, translate
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Preview

WITHHELD = _("A change that your role may no longer see")
ABRIDGED = _("This change is too large to show whole here.")
BLOCKED = _("This cannot run as the card now is. Edit it, or leave it out.")
UNCHECKED = _("This edit is long work, so it is checked after you approve it.")


class Reader:
    def __init__(self, tx: Tx, baseline: Pending[Baseline], chosen: str | None = None) -> None:
        """`chosen` is the language of the reader's client, which goes before their own."""
        self._tx, self._baseline, self._chosen = tx, baseline, chosen

    @classmethod
    def of(cls, tx: Tx, caller: Caller, entities: str | None = None, chosen: str | None = None) -> "Reader":
        return cls(tx, Pending(lambda: Baseline(caller, entities)), chosen)

    @classmethod
    def of_member(cls, tx: Tx, actor_id: UUID, chosen: str | None = None) -> "Reader":
        """Their rights are read with the transaction's next query."""
        return cls(tx, caller_later(tx, actor_id).then(Baseline), chosen)

    def card(self, card: Card, call_id: str | None = None) -> Confirmation:
        """Show a card. With a call id, show only that write, which then has a whole page to itself."""
        shown = card.confirmation
        writes = [
            self._annotated(self._translated(write, call))
            if self._may_see_on(card, call)
            else self._withheld(write)
            for call, write in zip(card.shown_calls, shown.writes, strict=True)
            if call_id in (None, write.call_id)
        ]
        most = budgets.PAGE_BYTES if call_id else budgets.CARD_BYTES
        shown.writes = budgets.abridged(writes, most, self._say(ABRIDGED))
        if any(write.withheld for write in writes) or not (card.proposer or self._owns(card)):
            shown.goal = (
                None  # a trigger's goal names its record, where a proposal's reason is meant for who decides
            )
        if shown.status == "pending" and card.rules and self._caller:
            shown.waiting_for = [standing.shown(self.language) for standing in self.signatories.unmet(card)]
        return shown

    def drafts(self, task_id: UUID) -> list[ShownWrite]:
        writes = [
            ShownWrite(**dict(intent)) if self._allows(intent, {}, noted) else self._withheld(intent)
            for intent, noted in cards.drafts_of(self._tx, task_id)
        ]
        return budgets.abridged(writes, budgets.CARD_BYTES, self._say(ABRIDGED)) if writes else []

    def label(self, label: str, object_id: UUID | None, translations: dict[str, str] | None) -> str:
        """Return a change's label for a receipt, unless the reader may no longer see its object."""
        readable = self._caller and (not object_id or self._caller.role.level("read", object_id) != "none")
        return (translations or {}).get(self._chosen or "", label) if readable else self._say(WITHHELD)

    def may_see(self, call: BoundCall) -> bool:
        return self._allows(call.intent, call.pins, call.exposure)

    @property
    def language(self) -> str:
        return self._chosen or (self._caller.language if self._caller else "en")

    @cached_property
    def signatories(self) -> Signatories:
        assert self.workspace
        return Signatories(self._tx, self.workspace.structure)

    def _owns(self, card: Card) -> bool:
        return self._caller is not None and self._caller.id == card.approver_id

    def _may_see_on(self, card: Card, call: BoundCall) -> bool:
        if self._owns(card) or not self.workspace:
            return self.may_see(call)
        return signatures.may_read(self.workspace, card, call)

    @cached_property
    def _caller(self) -> Caller | None:
        """The reader, or None for a suspended member, whose tasks must still be able to end."""
        try:
            return self._baseline.get().caller
        except Forbidden:
            return None

    @cached_property
    def workspace(self) -> Workspace | None:
        return self._baseline.get().workspace(self._tx) if self._caller else None

    def _allows(self, intent: WriteIntent, pins: Pins, noted: Exposure | None) -> bool:
        if not (workspace := self.workspace):
            return False
        return exposure.allowed(workspace, noted or exposure.assumed(workspace, intent, pins))

    def _translated(self, write: ShownWrite, call: BoundCall) -> ShownWrite:
        """An approver's language may not be the requester's. Records' values stay as they are."""
        if not (words := call.translations.get(self.language)):
            return write
        changes = [
            change.model_copy(update={"field": words.get(change.field, change.field)})
            for change in write.preview.changes
        ]
        warnings = [words.get(warning, warning) for warning in write.preview.warnings]
        preview = write.preview.model_copy(update={"changes": changes, "warnings": warnings})
        return write.model_copy(update={"label": words.get(write.label, write.label), "preview": preview})

    def _annotated(self, write: ShownWrite) -> ShownWrite:
        """Put a write's flags into words too, for a client that does not know them."""
        notes = [
            self._say(note) for note, on in [(BLOCKED, write.blocked), (UNCHECKED, write.unchecked)] if on
        ]
        preview = write.preview.model_copy(update={"warnings": [*notes, *write.preview.warnings]})
        return write.model_copy(update={"preview": preview})

    def _withheld(self, write: WriteIntent) -> ShownWrite:
        return ShownWrite(
            call_id=write.call_id,
            tool=write.tool,
            action=write.action,
            tier=write.tier,
            label=self._say(WITHHELD),
            object_slug=None,
            args={},
            preview=Preview(),
            withheld=True,
        )

    def _say(self, message: str) -> str:
        return translate(message, self.language)
