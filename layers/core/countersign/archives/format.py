"""What an archive holds: a manifest, and parts with one JSON object a line. The manual describes the same.

Every later release must read each earlier format. A new key needs a default, and any other change a new `FORMAT`.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, Field, StringConstraints

from countersign.erasure.receipts import Outcome
from countersign.identity.roles import Definition
from countersign.identity.tenants import Currency, DisplayName, Region, Status, TimeZone, Weekday
from countersign.messages import Language
from countersign.workspace.storage.numbering import SPAN

FORMAT = 1
MANIFEST = "manifest.json"

L = TypeVar("L", bound=BaseModel)
State = dict[str, Any]

# These bounds leave room to show a moment in any time zone, and to count on from a number.
Moment = Annotated[
    AwareDatetime, Field(gt=datetime(1, 1, 2, tzinfo=UTC), lt=datetime(9999, 12, 31, tzinfo=UTC))
]
Ordinal = Annotated[int, Field(ge=1, lt=SPAN)]
Key = Annotated[str, StringConstraints(min_length=1, max_length=255)]


class Conventions(BaseModel):
    region: Region
    time_zone: TimeZone
    currency: Currency
    week_start: Weekday
    language: Language


class Checksum(BaseModel):
    sha256: str
    lines: Annotated[int, Field(ge=0, lt=SPAN)] = 0


class Manifest(BaseModel):
    format: Literal[1]
    workspace: Key
    created_at: Moment
    conventions: Conventions
    parts: dict[str, Checksum]


class Role(Definition, frozen=True):
    id: UUID
    name: Key


class Member(BaseModel):
    id: UUID
    user: Key
    name: Key
    email: DisplayName | None
    role_id: UUID
    manager_id: UUID | None
    status: Status
    language: Language | None
    time_zone: TimeZone | None


class Piece(BaseModel):
    """A piece of structure. `entity` has the keys of its kind's model in `workspace.structure`."""

    kind: str
    entity: State


class Counter(BaseModel):
    object_id: UUID
    last_number: Ordinal


class Record(BaseModel):
    id: UUID
    object_id: UUID
    number: Ordinal
    data: State
    owner_id: UUID
    deleted: bool
    version: Ordinal
    created_by: UUID
    updated_by: UUID
    created_at: Moment
    updated_at: Moment


class Link(BaseModel):
    relation_id: UUID
    source_id: UUID
    target_id: UUID


class Change(BaseModel):
    id: UUID
    tool: str
    label: str
    object_id: UUID | None
    actor_id: UUID
    source_type: Literal["user", "ai"]
    agent: str | None
    client: str | None
    undoes: UUID | None
    created_at: Moment


class ChangeItem(BaseModel):
    change_id: UUID
    position: int
    kind: str
    entity_id: UUID
    before: State | None
    after: State


class Erasure(BaseModel):
    """Its receipt. Without it, an undo could bring an erased record back as an empty one."""

    id: UUID
    object_id: UUID
    number: Ordinal
    record_ids: list[UUID]
    actor_id: UUID
    outcome: Outcome
    created_at: Moment


class File(BaseModel):
    id: UUID
    owner_id: UUID
    name: Key
    created_at: Moment
    is_attached: bool = False


@dataclass(frozen=True)
class Part(Generic[L]):
    name: str
    line: type[L]
    held: bool = False  # whether a restore keeps all of it in memory


ROLES = Part("roles.jsonl", Role, held=True)
MEMBERS = Part("members.jsonl", Member, held=True)
STRUCTURE = Part("structure.jsonl", Piece, held=True)
COUNTERS = Part("counters.jsonl", Counter, held=True)
RECORDS = Part("records.jsonl", Record)
LINKS = Part("links.jsonl", Link)
CHANGES = Part("changes.jsonl", Change)
STRUCTURE_HISTORY = Part("structure_history.jsonl", ChangeItem)
RECORD_HISTORY = Part("record_history.jsonl", ChangeItem)
ERASURES = Part("erasures.jsonl", Erasure)
FILES = Part("files.jsonl", File, held=True)

PARTS: tuple[Part[Any], ...] = (
    ROLES,
    MEMBERS,
    STRUCTURE,
    COUNTERS,
    RECORDS,
    LINKS,
    CHANGES,
    STRUCTURE_HISTORY,
    RECORD_HISTORY,
    ERASURES,
    FILES,
)


def content_part(file_id: UUID) -> str:
    """Return the name of the part that holds a file's bytes."""
    return f"files/{file_id}"
