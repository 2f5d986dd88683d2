"""Facts that a task can cite. They belong to the whole workspace, and none changes once it is recorded."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from countersign.db import Tx
from countersign.errors import NotFound
from countersign.governance.grants import Count
from countersign.messages import _

MAX_CITED = 20

Kind = Literal["feature", "forecast", "metric", "capacity_policy", "document_chunk"]
Name = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]
Passage = Annotated[str, Field(min_length=1, max_length=4000)]

TABLES: dict[Kind, str] = {
    "feature": "signals.feature_value",
    "forecast": "signals.forecast",
    "metric": "semantics.metric_version",
    "capacity_policy": "platform.ai_capacity_policy",
    "document_chunk": "files.document_chunk",
}


class _Named(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name


class NewFeature(_Named):
    """Something measured of a subject, such as a customer's risk of leaving."""

    kind: Literal["feature"]
    subject: Name | None = None
    value: Name


class NewForecast(_Named):
    kind: Literal["forecast"]
    subject: Name | None = None
    value: Annotated[Decimal, Field(max_digits=38)]
    horizon: date


class NewMetric(_Named):
    """How a figure is defined."""

    kind: Literal["metric"]
    version: Name
    definition: Passage


class NewCapacityPolicy(_Named):
    """Ceilings for any task that cites it."""

    kind: Literal["capacity_policy"]
    max_steps: Count | None = None
    max_cost_cents: Count | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.max_steps is None and self.max_cost_cents is None:
            raise ValueError(_("give max_steps, max_cost_cents or both"))
        return self


class NewDocumentChunk(_Named):
    kind: Literal["document_chunk"]
    text: Passage


class _Recorded(BaseModel):
    id: UUID
    recorded_at: datetime


class Feature(_Recorded, NewFeature): ...


class Forecast(_Recorded, NewForecast): ...


class Metric(_Recorded, NewMetric): ...


class CapacityPolicy(_Recorded, NewCapacityPolicy): ...


class DocumentChunk(_Recorded, NewDocumentChunk): ...


NewFact = Annotated[
    NewFeature | NewForecast | NewMetric | NewCapacityPolicy | NewDocumentChunk, Field(discriminator="kind")
]
Fact = Annotated[Feature | Forecast | Metric | CapacityPolicy | DocumentChunk, Field(discriminator="kind")]

_FACT: TypeAdapter[Fact] = TypeAdapter(Fact)


def record(tx: Tx, fact: NewFact) -> Fact:
    given = fact.model_dump(mode="json", exclude={"kind"})
    columns, marks = ", ".join(given), ", ".join(f"%({name})s" for name in given)
    row = tx.one(f"INSERT INTO {TABLES[fact.kind]} ({columns}) VALUES ({marks}) RETURNING *", **given)
    return _fact(fact.kind, row)


def find(tx: Tx, ids: Sequence[UUID]) -> list[Fact]:
    """Return these facts in the order given, each once."""
    found = {fact.id: fact for fact in _select(tx, "id = ANY (%(ids)s)", ids=list(ids))} if ids else {}
    for missing in (fact_id for fact_id in ids if fact_id not in found):
        raise NotFound("fact_not_found", _("There is no fact {fact}.", fact=str(missing)))
    return [found[fact_id] for fact_id in dict.fromkeys(ids)]


def latest(tx: Tx, kind: Kind | None, most: int, before: tuple[datetime, UUID] | None) -> list[Fact]:
    return _select(
        tx,
        f"""kind = coalesce(%(kind)s, kind) {"AND (recorded_at, id) < (%(time)s, %(id)s)" if before else ""}
        ORDER BY recorded_at DESC, id DESC LIMIT %(most)s""",
        kind=kind,
        time=before and before[0],
        id=before and before[1],
        most=most,
    )


def ceiling(cited: list[Fact], name: Literal["max_steps", "max_cost_cents"]) -> int | None:
    """The lowest that a cited capacity policy sets."""
    limits = (getattr(fact, name) for fact in cited if isinstance(fact, CapacityPolicy))
    return min(filter(None, limits), default=None)


def _select(tx: Tx, condition: str, **params: Any) -> list[Fact]:
    rows = tx.rows(f"SELECT kind, content FROM signals.fact WHERE {condition}", **params)
    return [_fact(row["kind"], row["content"]) for row in rows]


def _fact(kind: Kind, row: dict[str, Any]) -> Fact:
    return _FACT.validate_python({"kind": kind, **row}, extra="ignore")
