"""What each operator and function takes, and what it gives."""

import operator
from collections.abc import Callable
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from countersign.text import fold_name
from countersign.workspace.formulas.terms import (
    DAY,
    NUMBER,
    PERCENT,
    TEXT,
    TRUTH,
    Inputs,
    Kind,
    Mismatch,
    Term,
    shared,
    strict,
)
from countersign.workspace.limits import MAX_LONG_TEXT

_SPELLINGS = {"−": "-", "×": "*", "÷": "/", "==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def is_equality(sign: str) -> bool:
    return _SPELLINGS.get(sign, sign) in ("=", "!=")


def scales(sign: str) -> bool:
    return _SPELLINGS.get(sign, sign) in ("*", "/", "&")


def unary(sign: str, term: Term) -> Term:
    if sign == "NOT":
        return strict(_all_of(TRUTH, term), operator.not_, term)
    return strict(_numeric(term), operator.neg, term)


def binary(sign: str, left: Term, right: Term) -> Term:
    sign = _SPELLINGS.get(sign, sign)
    if sign in ("AND", "OR"):
        return _logical(sign == "OR", left, right)
    if sign == "&":
        return strict(TEXT, lambda *texts: _joined(texts), _as_text(left), _as_text(right))
    if sign in _COMPARISONS:
        form = fold_name if shared(left.kind, right.kind) == TEXT else lambda value: value
        return strict(TRUTH, lambda first, second: _COMPARISONS[sign](form(first), form(second)), left, right)
    if sign in "+-":
        return _days(sign, left, right) if DAY in (left.kind, right.kind) else _sum(sign, left, right)
    if sign == "*":
        return strict(_product(_numeric(left), _numeric(right)), operator.mul, left, right)
    kind = _quotient(_numeric(left), _numeric(right))
    return strict(kind, lambda above, below: above / below if below else None, left, right)


def _sum(sign: str, left: Term, right: Term) -> Term:
    return strict(
        shared(_numeric(left), _numeric(right)), operator.add if sign == "+" else operator.sub, left, right
    )


def _days(sign: str, left: Term, right: Term) -> Term:
    if (left.kind, sign, right.kind) == (DAY, "-", DAY):
        return strict(NUMBER, lambda end, start: Decimal((end - start).days), left, right)
    day, count = (right, left) if sign == "+" and left.kind != DAY else (left, right)
    if (day.kind, count.kind) != (DAY, NUMBER):
        raise Mismatch
    direction = 1 if sign == "+" else -1
    return strict(DAY, lambda start, days: start + timedelta(direction * int(days)), day, count)


def _product(left: Kind, right: Kind) -> Kind:
    if left.currency and right.currency:
        raise Mismatch
    return left if left.currency or left == right else right if right.currency else NUMBER


def _quotient(above: Kind, below: Kind) -> Kind:
    if below.currency and above != below:
        raise Mismatch
    return NUMBER if above == below or not (above.currency or below == NUMBER) else above


def _logical(decider: bool, *terms: Term) -> Term:
    """One operand that is `decider` settles it, even if the other is empty."""

    def value(inputs: Inputs) -> bool | None:
        truths = [term.value(inputs) for term in terms]
        return decider if decider in truths else None if None in truths else not decider

    return Term(_all_of(TRUTH, *terms), value)


def _numeric(term: Term) -> Kind:
    if not term.kind.numeric:
        raise Mismatch
    return term.kind


def _all_of(kind: Kind, *terms: Term) -> Kind:
    if any(term.kind != kind for term in terms):
        raise Mismatch
    return kind


def _as_text(term: Term) -> Term:
    def text(value: Any) -> str:
        if term.kind == PERCENT:
            return f"{(value * 100).normalize():f}%"
        return f"{value.normalize():f}" if term.kind.numeric else str(value).lower()

    return term if term.kind == TEXT else strict(TEXT, text, term)


def _joined(texts: tuple[str, ...] | list[str]) -> str | None:
    return "".join(texts) if sum(map(len, texts)) <= MAX_LONG_TEXT else None


def _if(test: Term, then: Term, otherwise: Term | None = None) -> Term:
    _all_of(TRUTH, test)
    other = otherwise or Term(then.kind, lambda inputs: None)

    def value(inputs: Inputs) -> Any:
        holds = test.value(inputs)
        return None if holds is None else (then if holds else other).value(inputs)

    return Term(shared(then.kind, other.kind), value)


def _coalesce(first: Term, second: Term, *rest: Term) -> Term:
    terms = [first, second, *rest]
    return Term(
        shared(*(term.kind for term in terms)),
        lambda inputs: next((value for term in terms if (value := term.value(inputs)) is not None), None),
    )


def _concat(first: Term, *rest: Term) -> Term:
    texts = list(map(_as_text, [first, *rest]))
    return Term(TEXT, lambda inputs: _joined([text.value(inputs) or "" for text in texts]))


def _extreme(pick: Callable[..., Any]) -> Callable[..., Term]:
    def function(first: Term, second: Term, *rest: Term) -> Term:
        kind = shared(*(term.kind for term in (first, second, *rest)))
        if not (kind.numeric or kind == DAY):
            raise Mismatch
        return strict(kind, pick, first, second, *rest)

    return function


def _round(term: Term, places: Term | None = None) -> Term:
    """A percentage is rounded as it is shown."""
    places = places or Term(NUMBER, lambda inputs: 0)
    _all_of(NUMBER, places)
    shift = 2 * (term.kind == PERCENT)

    def rounded(number: Decimal, count: Decimal) -> Decimal:
        with localcontext():  # what is rounded on purpose is exact
            return number.quantize(Decimal(1).scaleb(-int(count) - shift), ROUND_HALF_UP)

    return strict(_numeric(term), rounded, term, places)


def _taking(kinds: list[Kind], gives: Kind, compute: Callable[..., Any]) -> Callable[..., Term]:
    def function(*terms: Term) -> Term:
        if [term.kind for term in terms] != kinds:
            raise Mismatch
        return strict(gives, compute, *terms)

    return function


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "IF": _if,
    "COALESCE": _coalesce,
    "ISEMPTY": lambda term: Term(TRUTH, lambda inputs: term.value(inputs) is None),
    "ROUND": _round,
    "ABS": lambda term: strict(_numeric(term), abs, term),
    "MIN": _extreme(min),
    "MAX": _extreme(max),
    "CONCAT": _concat,
    "UPPER": _taking([TEXT], TEXT, str.upper),
    "LOWER": _taking([TEXT], TEXT, str.lower),
    "LEN": _taking([TEXT], NUMBER, lambda text: Decimal(len(text))),
    "LEFT": _taking([TEXT, NUMBER], TEXT, lambda text, count: text[: max(int(count), 0)]),
    "CONTAINS": _taking([TEXT, TEXT], TRUTH, lambda text, part: fold_name(part) in fold_name(text)),
    "DATE": _taking([TEXT], DAY, date.fromisoformat),
    "DAYS": _taking([DAY, DAY], NUMBER, lambda end, start: Decimal((end - start).days)),
    "YEAR": _taking([DAY], NUMBER, lambda day: Decimal(day.year)),
    "MONTH": _taking([DAY], NUMBER, lambda day: Decimal(day.month)),
}
