"""A part of a formula whose type is known, and the rules for combining two."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from countersign.messages import _
from countersign.workspace.structure import Field, Ref
from countersign.workspace.values import TYPES

Data = Mapping[str, Any]


class Inputs(NamedTuple):
    """What a formula reads of one record."""

    data: Data
    created_at: datetime | None = None
    far: Mapping[Ref, Data] = {}  # the linked record's data, by side


class Kind(NamedTuple):
    """The type of field that would hold a value. A percentage is a fraction until it is stored."""

    type: str
    currency: str | None = None

    @property
    def numeric(self) -> bool:
        return TYPES[self.type].numeric

    @property
    def label(self) -> str:
        label = TYPES[self.type].label
        return _("{type} ({detail})", type=label, detail=self.currency) if self.currency else label


NUMBER, PERCENT, TEXT, TRUTH, DAY = map(Kind, ["number", "percent", "text", "boolean", "date"])


class Term(NamedTuple):
    kind: Kind
    value: Callable[[Inputs], Any]  # None is empty
    select: Field | None = None  # whose option's name it is


class Mismatch(Exception):
    """An operator or a function cannot take operands of these kinds."""


def shared(*kinds: Kind) -> Kind:
    """Return the kind that can stand for all of these. A plain number goes with money or with a percentage."""
    distinct = set(kinds)
    if len(distinct) == 2 and NUMBER in distinct and all(kind.numeric for kind in distinct):
        distinct.remove(PERCENT if PERCENT in distinct else NUMBER)
    if len(distinct) != 1:
        raise Mismatch
    return distinct.pop()


def strict(kind: Kind, compute: Callable[..., Any], *terms: Term) -> Term:
    """Return a term that is empty whenever one of its operands is."""

    def value(inputs: Inputs) -> Any:
        operands = [term.value(inputs) for term in terms]
        return None if any(operand is None for operand in operands) else compute(*operands)

    return Term(kind, value)
