"""Preview an erasure, or make it. Both start from the same survey."""

from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, news
from countersign.db.transactions import LOCK_WAIT_SECONDS
from countersign.erasure import clearing, people, reach, receipts, tables, uploads
from countersign.erasure.clearing import ACTION
from countersign.erasure.people import Person
from countersign.erasure.receipts import MAX_LISTED, DoomedFile, ErasurePreview, Outcome, TitledMention
from countersign.erasure.search import Search, Trace
from countersign.errors import Forbidden
from countersign.evidence import retention
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.text import shorten
from countersign.workspace import names, storage
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention, long_work
from countersign.workspace.drafts import Draft
from countersign.workspace.rights import reads_everything
from countersign.workspace.structure import Object, lock_named

TURN_SECONDS = 300


class Target(BaseModel):
    object_id: UUID
    record_id: UUID
    also: list[str]


@dataclass(frozen=True)
class _Survey:
    search: Search
    traces: list[Trace]
    files: list[uploads.Found]
    mentions: list[TitledMention]
    outcome: Outcome


def require_rights(caller: Caller) -> None:
    """An erasure reaches into everyone's conversations, and its preview shows records of every object."""
    caller.require("workspace.manage")
    if not reads_everything(caller.role):
        raise Forbidden("forbidden", _("Only a role that may read every record may erase a person."))


def resolve(tx: Tx, caller: Caller, object_name: str, record: str, also: list[str]) -> Target:
    require_rights(caller)
    workspace = Workspace(tx, caller, datetime.now(UTC))
    obj = people.find_object(workspace, object_name)
    target = Target(object_id=obj.id, record_id=people.find_record(workspace, obj, record), also=also)
    _admit(workspace, target)
    return target


def preview(tx: Tx, caller: Caller, target: Target, erasure_id: UUID) -> ErasurePreview:
    workspace = Workspace(tx, caller, datetime.now(UTC))
    person = people.load(workspace, _admit(workspace, target), target.record_id, target.also, lock=False)
    survey = _survey(workspace, person, erasure_id)
    title = names.quoted(_title(workspace, person.object, person.record))
    label = _("Erase {record} from {object}", record=title, object=person.object.name)
    files = [
        DoomedFile(name=file.name, owner=file.owner) for file in survey.files if file.name and file.owner
    ]
    return ErasurePreview(
        **survey.outcome.model_dump(exclude={"mentions"}),
        label=workspace.translate(label),
        object=person.object.name,
        record=person.record.reference,
        identifiers=[shorten(value, 200) for value in person.identifiers[:MAX_LISTED]],
        mentions=survey.mentions,
        file_names=files[:MAX_LISTED],
        warnings=list(map(workspace.translate, _warnings(workspace, person, survey))),
    )


def erase(tx: Tx, caller: Caller, target: Target, erasure_id: UUID) -> None:
    """Erase the person from the database. `buckets.finish` must follow the commit."""

    def hold(workspace: Workspace) -> tuple[Draft, Person]:
        draft = Draft(workspace, erasure_id, {})
        draft.hold(target.object_id)
        return draft, people.load(draft, _admit(draft, target), target.record_id, target.also, lock=True)

    tx.wait_for_locks(TURN_SECONDS)
    lock_named(tx, "erasure", exclusive=True)  # two would rewrite the same rows, so they take turns
    draft, person = contention.run(tx, caller, hold)
    long_work.announce(tx, ACTION, target.object_id)
    tx.wait_for_locks(LOCK_WAIT_SECONDS)
    since = tables.moment(tx)
    survey = _survey(draft, person, erasure_id)
    retention.provide(tx)  # so that there are rows for a legal hold to wait on
    keys = [key for file in survey.files for key in file.keys]
    receipts.issue(tx, erasure_id, caller.id, person, survey.outcome, keys)
    tx.defer("SELECT files.erase(%(ids)s::uuid[])", ids=[file.id for file in survey.files if file.id])
    clearing.empty_records(draft, person)
    clearing.clear(draft, survey.search, survey.traces, since)
    news.note(tx, "erasure", target.record_id)


def _admit(workspace: Workspace, target: Target) -> Object:
    require_rights(workspace.caller)
    obj = workspace.structure.get(Object, target.object_id)
    workspace.require_all(obj, "delete")
    with workspace.tx.savepoint(keep=False):  # a hold need not wait for the search: every write asks again
        retention.require_no_hold(workspace.tx)
    return obj


def _survey(workspace: Workspace, person: Person, erasure_id: UUID) -> _Survey:
    tx = workspace.tx
    search = Search(tx, person)
    files, keepers = uploads.holding(workspace, person)
    search.mentions |= keepers
    traces = search.traces()
    # The jobs of this erasure and its preview are cleared too. Counting them would make the two differ.
    counted = [trace for trace in traces if trace.row.get("goal_description") != ACTION]
    mentions = _mentions(workspace, search.mentions)
    outcome = Outcome(
        merged_records=[record.reference for record in person.records if record is not person.record],
        cleared=receipts.count_by_place(counted),
        evidence=len(reach.envelopes(tx, counted)),
        files=len(files),
        canceled_tasks=len(reach.unfinished_tasks(tx, counted, erasure_id)),
        paused_automations=len(reach.active_automations(counted)),
        stopped_deliveries=len(reach.unsent_effects(counted)),
        mention_count=len(search.mentions),
        mentions=list(mentions),
    )
    return _Survey(search, traces, files, mentions, outcome)


def _mentions(workspace: Workspace, record_ids: set[str]) -> list[TitledMention]:
    first = workspace.tx.rows(
        """SELECT id FROM workspace.record WHERE id = ANY (%(ids)s::uuid[])
        ORDER BY deleted, object_id, number LIMIT %(most)s""",
        ids=list(record_ids),
        most=MAX_LISTED,
    )
    located = storage.locate(workspace, [row["id"] for row in first], brief=True)
    return [
        TitledMention(
            object=obj.name,
            object_slug=obj.slug,
            record=record.reference,
            deleted=record.deleted,
            title=_title(workspace, obj, record),
        )
        for obj, record in (located[row["id"]] for row in first)
    ]


def _title(workspace: Workspace, obj: Object, record: storage.Record) -> str:
    return shorten(str(record.data.get(people.fields_of(workspace, obj)[0].key, record.reference)), 80)


def _warnings(workspace: Workspace, person: Person, survey: _Survey) -> list[str]:
    members = (f"{member.name} | {member.email or ''}" for member in workspace.members.values())
    applying = {
        _(
            "This cannot be undone. Backups, and whatever has been downloaded or sent, still hold the data."
        ): True,
        _("Each file that holds the person is deleted whole, with everything else in it."): survey.files,
        _(
            "Other records that mention the person are left as they are, with their history. "
            "Edit them first, and their history is cleared too."
        ): survey.mentions,
        _(
            "A name of one word is too common to remove everywhere. It is removed only from what concerns "
            "this record, unless you add it as a further spelling."
        ): person.has_one_word_name,
        _("A member has the same name or address. Members are not erased."): any(
            map(person.terms.are_in, members)
        ),
    }
    return [warning for warning, applies in applying.items() if applies]
