"""Who may sign a card that rules hold, and whose signatures count. It is always judged by the rights of now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from countersign.approvals import exposure
from countersign.approvals.cards import BoundCall, Card, Person, Requirement
from countersign.db import Tx
from countersign.identity.callers import Caller, active_caller
from countersign.messages import _, ngettext, translate
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.rights import reads_everything
from countersign.workspace.structure import Rule, Structure

MAX_NAMED = 10


@dataclass(frozen=True)
class Standing:
    """How far one rule is from releasing a card."""

    rule: Rule
    signed: list[Person]
    unsigned: list[Person]  # those who may sign and have not

    @property
    def remaining(self) -> int:
        return max(self.rule.count - len(self.signed), 0)

    def shown(self, language: str) -> Requirement:
        blocked = len(self.unsigned) < self.remaining
        return Requirement(
            rule=self.rule.name,
            count=self.rule.count,
            remaining=self.remaining,
            approvers=self.unsigned[:MAX_NAMED],
            blocked=blocked,
            message=translate(self._lack() if blocked else self._need(), language),
        )

    def _need(self) -> str:
        return ngettext(
            "{rule}: needs {count} signature, from {people}.",
            "{rule}: needs {count} signatures, from {people}.",
            self.remaining,
            rule=self.rule.name,
            people=names.listing([person.name for person in self.unsigned], MAX_NAMED),
        )

    def _lack(self) -> str:
        if self.rule.manager:
            return _(
                "{rule}: nobody can sign this, because the requester has no active manager who may read all of it.",
                rule=self.rule.name,
            )
        return _(
            "{rule}: too few people can sign this. An approver must be active, be able to read all of it, "
            "and not be the requester.",
            rule=self.rule.name,
        )


class Signatories:
    """It reads each rule's approvers once, however many cards it is asked about."""

    def __init__(self, tx: Tx, structure: Structure) -> None:
        self._tx, self._structure = tx, structure
        self._named: dict[tuple[UUID, UUID], list[tuple[Person, Caller]]] = {}

    def standings(self, card: Card, rules: list[UUID] | None = None) -> list[Standing]:
        """For the card's own rules, unless others are given. One that has been deleted holds nothing."""
        ids = card.rules if rules is None else rules
        approving = {signature.by.id for signature in card.signatures if signature.approved}
        found = []
        for rule in (rule for rule in self._structure.live(Rule) if rule.id in ids):
            able = list(self._able(rule, card))
            signed = [person for person in able if person.id in approving]
            found.append(Standing(rule, signed, [person for person in able if person.id not in approving]))
        return found

    def unmet(self, card: Card, rules: list[UUID] | None = None) -> list[Standing]:
        return [standing for standing in self.standings(card, rules) if standing.remaining]

    def awaited(self, card: Card) -> list[UUID]:
        """Return the people whose signature would bring the card nearer to running."""
        return list(dict.fromkeys(person.id for standing in self.unmet(card) for person in standing.unsigned))

    def may_sign(self, card: Card, person_id: UUID) -> bool:
        able = (person for standing in self.standings(card) for person in standing.signed + standing.unsigned)
        return any(person.id == person_id for person in able)

    def concerns(self, card: Card, person_id: UUID) -> bool:
        """Whether the person may know of the card: it is theirs, they have signed it, or they may."""
        signed = any(signature.by.id == person_id for signature in card.signatures)
        return (
            person_id == card.approver_id
            or signed
            or (card.submitted_at is not None and self.may_sign(card, person_id))
        )

    def _approvers(self, rule: Rule, card: Card) -> list[tuple[Person, Caller]]:
        if (key := (rule.id, card.approver_id)) not in self._named:
            rows = self._tx.rows(
                """SELECT signer.external_id AS "user", person.*
                FROM workspace.rule, approvals.signers(rule, %(requester)s) signer, identity.caller(signer.id) person
                WHERE rule.id = %(rule)s ORDER BY person.name, person.id""",
                rule=rule.id,
                requester=card.approver_id,
            )
            self._named[key] = [(Person(**row), active_caller(row)) for row in rows]
        return self._named[key]

    def _able(self, rule: Rule, card: Card) -> Iterator[Person]:
        """Those of the rule's approvers who may read the card. A role that reads everything is asked once."""
        answers: dict[str | UUID, bool] = {}
        for person, caller in self._approvers(rule, card):
            if (key := caller.role.name if reads_everything(caller.role) else caller.id) not in answers:
                workspace = Workspace(self._tx, caller, datetime.now(UTC), self._structure)
                answers[key] = all(may_read(workspace, card, call) for call in card.shown_calls)
            if answers[key]:
                yield person


def may_read(workspace: Workspace, card: Card, call: BoundCall) -> bool:
    """Whether someone other than the requester may read all that the call shows."""
    noted = call.exposure or exposure.assumed(workspace, call.intent, call.pins)
    return exposure.allowed_to_another(workspace, noted, call.intent, card.approver_id)


def add(tx: Tx, card: Card, person_id: UUID, *, approved: bool, comment: str | None) -> None:
    tx.defer(
        """INSERT INTO approvals.signature (card_id, revision, actor_id, approved, comment)
        VALUES (%(card)s, %(revision)s, %(actor)s, %(approved)s, %(comment)s)""",
        card=card.id,
        revision=card.revision,
        actor=person_id,
        approved=approved,
        comment=comment or None,
    )


def note_seen(tx: Tx, card: Card, person_id: UUID) -> None:
    """Remember that an approver was sent this edited card, so that they can sign it without naming its revision."""
    if card.revision > 1 and person_id != card.approver_id:
        tx.defer(
            """INSERT INTO approvals.revision_seen (card_id, revision, actor_id) VALUES (%s, %s, %s)
            ON CONFLICT DO NOTHING""",
            card.id,
            card.revision,
            person_id,
        )


def last_seen(tx: Tx, card: Card, person_id: UUID) -> int:
    sql = """SELECT coalesce(max(revision), 1) FROM approvals.revision_seen
        WHERE card_id = %(card)s AND actor_id = %(actor)s"""
    return int(tx.value(sql, card=card.id, actor=person_id))
