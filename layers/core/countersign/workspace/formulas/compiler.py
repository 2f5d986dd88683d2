"""Check a formula's types, and turn it into a function of a record. Nothing in it is ever run as code."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal, Inexact, localcontext
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from countersign.messages import _, listed
from countersign.workspace import names, values
from countersign.workspace.formulas import operators, syntax
from countersign.workspace.formulas.syntax import Node, fault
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
)
from countersign.workspace.limits import MAX_TEXT
from countersign.workspace.structure import Field, Option, Side
from countersign.workspace.values import Conventions, type_of
from countersign.workspace.values.numbers import canonical, currency_decimals

PLACES = 10  # of a result that a division left without an end, unless it is money
CREATED_AT = "created_at"

_EXACT = Context(prec=100, Emax=1000, Emin=-1000)


class Reference(NamedTuple):
    side: Side | None
    field: Field | None  # none: the time of the record's creation

    @property
    def stored(self) -> str:
        key = self.field.key if self.field else CREATED_AT
        return f"{{{self.side.key}.{key}}}" if self.side else f"{{{key}}}"

    def read(self, inputs: Inputs) -> Any:
        """Return the field's stored value."""
        assert self.field
        return (inputs.far.get(self.side.key, {}) if self.side else inputs.data).get(self.field.key)

    @property
    def shown(self) -> str:
        name = self.field.name if self.field else "Created at"
        return f"{{{self.side.name}.{name}}}" if self.side else f"{{{name}}}"


@dataclass
class Program:
    kind: Kind
    compute: Callable[[Inputs], Any]
    references: list[Reference]
    stored_text: str

    def result(self, inputs: Inputs, as_kind: Kind | None = None) -> Any:
        """Return the result in its stored form. What has none, such as a number of over 38 digits, is empty."""
        try:
            with localcontext(_EXACT) as context:
                value = self.compute(inputs)
                return (
                    None
                    if value is None
                    else stored_form(value, as_kind or self.kind, exact=not context.flags[Inexact])
                )
        except (ArithmeticError, ValueError, TypeError):  # also a value of a field that is being converted
            return None


def stored_form(value: Any, kind: Kind, *, exact: bool) -> Any:
    if kind.numeric:
        shown = value.scaleb(2, _EXACT.copy()) if kind == PERCENT else value
        places = currency_decimals(kind.currency) if kind.currency else PLACES
        rounded = shown if exact else shown.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, _EXACT.copy())
        return canonical(rounded, kind.currency)
    if kind == TEXT:
        return value.strip() if 0 < len(value.strip()) <= MAX_TEXT else None
    return value.isoformat() if kind == DAY else value


def build(text: str, resolve: Callable[[Node], Reference], time_zone: str) -> Program:
    """`resolve` says what a name in braces means."""
    compiler = _Compiler(resolve, ZoneInfo(time_zone))
    term = compiler.term(syntax.parse(text))
    return Program(term.kind, term.value, compiler.references, replaced(text, compiler.stored))


def replaced(text: str, replacements: dict[Node, str]) -> str:
    for node in sorted(replacements, key=lambda node: -node.start):
        text = text[: node.start] + replacements[node] + text[node.start + len(node.text) :]
    return text


@dataclass
class _Compiler:
    resolve: Callable[[Node], Reference]
    zone: ZoneInfo
    references: list[Reference] = field(default_factory=list)
    stored: dict[Node, str] = field(default_factory=dict)  # the ids that take the place of names

    def term(self, node: Node) -> Term:
        if node.kind == "REFERENCE":
            return self._reference(node)
        if node.kind not in ("call", "unary", "binary"):
            return _literal(node)
        if membership := self._membership(node):
            return membership
        operands = (
            self._compared(node) if operators.is_equality(node.text) else list(map(self.term, node.parts))
        )
        _refuse_slips(node, operands)
        try:
            if node.kind == "call":
                return _function(node, len(operands))(*operands)
            return (
                operators.unary(node.text, *operands)
                if node.kind == "unary"
                else operators.binary(node.text, *operands)
            )
        except Mismatch:
            kinds = listed(operand.kind.label for operand in operands)
            raise fault(
                node.start, _("{sign} cannot be used with: {types}.", sign=node.text, types=kinds)
            ) from None

    def _compared(self, node: Node) -> list[Term]:
        """Text that is compared with a select is one of its options. That is kept by id, so that it can be renamed."""
        known = {part: self.term(part) for part in node.parts if part.kind not in ("TEXT", "OPTION")}
        select = next((term.select for term in known.values() if term.select), None)
        return [
            known.get(part) or (_name_of(self._option(part, select)) if select else _literal(part))
            for part in node.parts
        ]

    def _membership(self, node: Node) -> Term | None:
        """`CONTAINS` with a multi-select asks for a whole option, which is kept by id too."""
        kinds = [part.kind for part in node.parts]
        if node.text != "CONTAINS" or kinds not in (["REFERENCE", "TEXT"], ["REFERENCE", "OPTION"]):
            return None
        reference = self.resolve(node.parts[0])
        if not (reference.field and type_of(reference.field).many):
            return None
        self._reference(node.parts[0])
        wanted = self._option(node.parts[1], reference.field).id
        return Term(TRUTH, lambda inputs: wanted in (reference.read(inputs) or ()))

    def _option(self, node: Node, select: Field) -> Option:
        found: list[Option] = [option for option in select.options if f"[{option.id}]" == node.text]
        found = found or names.matching(_unquoted(node.text), select.options)
        if len(found) != 1:
            choices = [option.name for option in select.options]
            reason = _(
                "{field} has no option {name}. It has: {options}.",
                field=select.name,
                name=node.text,
                options=names.listing(choices),
            )
            raise fault(node.start, reason, choices=choices[: names.MAX_SUGGESTED])
        self.stored[node] = f"[{found[0].id}]"
        return found[0]

    def _reference(self, node: Node) -> Term:
        reference = _side, source = self.resolve(node)
        self.references.append(reference)
        self.stored[node] = reference.stored
        if source is None:
            return Term(
                DAY, lambda inputs: inputs.created_at and inputs.created_at.astimezone(self.zone).date()
            )
        kind, read = self._reader(source)

        def value(inputs: Inputs) -> Any:
            return None if (stored := reference.read(inputs)) is None else read(stored)

        return Term(kind, value, source if type_of(source).makes_lanes else None)

    def _reader(self, source: Field) -> tuple[Kind, Callable[[Any], Any]]:
        held = type_of(source)
        if held.numeric:
            kind = Kind(held.name, source.currency)
            return kind, lambda stored: Decimal(stored).scaleb(-2 * (kind == PERCENT))
        if held.has_time:
            return DAY, lambda stored: datetime.fromisoformat(stored).astimezone(self.zone).date()
        if held.temporal:
            return DAY, date.fromisoformat
        if held.name == TRUTH.type:
            return TRUTH, bool
        conventions = Conventions("", datetime.now(UTC).astimezone(self.zone))
        return TEXT, lambda stored: values.as_text(source, stored, conventions) or None


def _function(node: Node, count: int) -> Callable[..., Term]:
    if node.text in ("TODAY", "NOW"):
        raise fault(
            node.start, _("a formula cannot use the present time, because its result is stored.")
        ).advising('To ask about today, use a filter such as lt "today".')
    if node.text not in operators.FUNCTIONS:
        known = list(operators.FUNCTIONS)
        reason = _(
            "there is no function {name}. The functions are: {functions}.",
            name=node.text,
            functions=listed(known),
        )
        raise fault(node.start, reason, choices=known)
    function = operators.FUNCTIONS[node.text]
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        raise fault(node.start, _("{name} has too many or too few operands.", name=node.text)) from None
    return function


def _literal(node: Node) -> Term:
    if node.kind == "OPTION":
        raise fault(node.start, _("{text} was not expected.", text=names.quoted(node.text)))
    if node.kind == "TRUTH":
        return Term(TRUTH, lambda inputs: node.text.lower() == "true")
    if node.kind == "NUMBER":
        digits = re.sub("[%٪]", "e-2", node.text.replace("٫", "."))
        number = Decimal(digits)
        return Term(PERCENT if "e" in digits else NUMBER, lambda inputs: number)
    text = _unquoted(node.text) or None
    return Term(TEXT, lambda inputs: text)


def _name_of(option: Option) -> Term:
    return Term(TEXT, lambda inputs: option.name)


def _refuse_slips(node: Node, operands: list[Term]) -> None:
    """Refuse what has a meaning, but hardly the one that was meant."""
    if (
        node.kind == "binary"
        and not operators.scales(node.text)
        and {term.kind for term in operands} == {PERCENT, NUMBER}
    ):
        for part, term in zip(node.parts, operands, strict=True):
            if part.kind == "NUMBER" and term.kind == NUMBER and term.value(Inputs({})) > 1:
                raise fault(part.start, _("beside a percentage, write {number}%.", number=part.text))
    if node.text == "DATE" and [part.kind for part in node.parts] == ["TEXT"]:
        try:
            date.fromisoformat(_unquoted(node.parts[0].text))
        except ValueError:
            raise fault(node.parts[0].start, _("this is not a date such as 2026-03-25.")) from None


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0])
