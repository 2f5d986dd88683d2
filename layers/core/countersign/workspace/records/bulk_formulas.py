"""Formulas that a bulk update works out once, from each record's values as they were before it."""

from collections import Counter, defaultdict
from uuid import UUID

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import formulas, records, values
from countersign.workspace.computed import formula_values
from countersign.workspace.drafts import Draft, State
from countersign.workspace.formulas import Kind, Program
from countersign.workspace.formulas.terms import DAY, TEXT
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import type_of
from countersign.workspace.values.numbers import currency_decimals


class BulkFormulas:
    def __init__(self, draft: Draft, obj: Object, texts: dict[str, str], also_set: State) -> None:
        self._draft = draft
        self._texts: dict[Field, str] = {}
        self._empty: Counter[Field] = Counter()
        self._unrounded: set[Field] = set()
        self.programs: dict[Field, Program] = {}
        for name, text in sorted(texts.items()):
            records.refuse_computed(field := draft.field(obj, name))
            if field.key in also_set or field in self.programs:
                raise Invalid(
                    "invalid_value", _("{field} is given twice.", field=field.name), field=field.name
                )
            self.programs[field], self._texts[field] = formulas.written(draft, obj, text), text
            _check_fit(field, self.programs[field].kind)

    def results(self, batch: list[Record]) -> dict[UUID, State]:
        """Return each record's new values. An empty result sets nothing, so that no formula can wipe a field."""
        found: dict[UUID, State] = defaultdict(dict)
        for field, program in self.programs.items():
            kind = Kind(field.type, field.currency) if program.kind.numeric else program.kind
            for record, inputs in zip(
                batch, formula_values.inputs(self._draft, program, batch, as_caller=True), strict=True
            ):
                if (result := program.result(inputs, kind)) is None:
                    self._empty[field] += 1
                else:
                    found[record.id][field.key] = values.parse(field, result, self._draft.conventions)
                    if field.currency and len(result.partition(".")[2]) > currency_decimals(field.currency):
                        self._unrounded.add(field)
        return found

    def explain(self) -> None:
        for field, text in self._texts.items():
            self._draft.show(_("{field}: {setting}", field=field.name, setting=_("computed as")), None, text)
            if field in self._unrounded:
                self._draft.warn(
                    _(
                        "Some results for {field} have more decimals than its currency. ROUND would round them.",
                        field=field.name,
                    )
                )
        for field, count in self._empty.items():
            self._draft.warn(
                _(
                    "Records whose {field} stays as it is, because the result is empty: {count:,}.",
                    field=field.name,
                    count=count,
                )
            )


def _check_fit(field: Field, kind: Kind) -> None:
    held = type_of(field)
    if kind.numeric:
        fits = held.numeric and kind.currency in (None, field.currency or kind.currency)
    else:
        fits = held.is_free_form if kind == TEXT else held.temporal if kind == DAY else held.name == kind.type
    if not fits:
        message = _(
            "{field} is {old}, and this formula gives {new}.",
            field=field.name,
            old=Kind(field.type, field.currency).label,
            new=kind.label,
        )
        raise Invalid("invalid_formula", message, field=field.name, position=1)
