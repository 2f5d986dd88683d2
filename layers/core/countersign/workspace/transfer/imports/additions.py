"""The structure that an import makes for its columns: an object, fields, options and relations."""

import re
from collections.abc import Collection, Iterator
from uuid import UUID

from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import shorten
from countersign.workspace import names
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_NAME
from countersign.workspace.schema import converters, fields, objects, options, relations
from countersign.workspace.schema.fields import FieldSpec
from countersign.workspace.schema.objects import ObjectSpec
from countersign.workspace.schema.options import OptionEdits
from countersign.workspace.schema.relations import RelationSpec
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.transfer import link_cells
from countersign.workspace.transfer.imports.inference import TypeGuess
from countersign.workspace.transfer.imports.parts import Part
from countersign.workspace.transfer.imports.tables import Heading
from countersign.workspace.values import TYPES, type_of

_ID_WORDS = re.compile(
    r"^(?i:associated) |(?<=[a-z])(Ids?|id)$|(?<=[A-Z]{4})ID$|[ _.](?i:ids?)\b.*$| \(.*\)$"
)


def create_object(draft: Draft, part: Part, wanted: dict[Heading, str]) -> Object:
    """Create an object with a field for each of these columns. The title comes first."""
    if not wanted:
        raise Invalid("invalid_file", _("A new object needs a column besides the owner."))
    title = part.heading(part.request.title) if part.request.title else next(iter(wanted))
    if title not in wanted:
        message = _(
            "The title must be a column that becomes a field, and {column} does not.",
            column=names.quoted(title.name),
        )
        raise Invalid("invalid_arguments", message, column=title.name)
    specs = _specs(draft, part, {title: wanted[title], **wanted}, title)
    return objects.create(draft, ObjectSpec(name=part.request.object, fields=specs))


def add_fields(draft: Draft, part: Part, obj: Object, wanted: dict[Heading, str]) -> None:
    if wanted:
        draft.caller.require("object.update")
        for spec in _specs(draft, part, wanted, None):
            fields.add(draft, obj, spec)


def with_options(draft: Draft, part: Part, obj: Object, heading: Heading, field: Field) -> Field:
    """Return the field with the options that the column names and it lacks."""
    if not (missing := type_of(field).has_options and _missing_options(part, heading, field)):
        return field
    draft.caller.require("object.update")
    options.edit(draft, obj, field, OptionEdits(add=missing))
    return draft.structure.get(Field, field.id)


def relation(
    draft: Draft, part: Part, obj: Object, heading: Heading, far: Object, taken: Collection[object]
) -> Side:
    """Return the relation through which the column links to the far object, and create it if there is none."""
    name = shorten(_ID_WORDS.sub("", heading.name) or heading.name, MAX_NAME)
    free = [side for side in draft.sides(obj) if side.far_id == far.id and side not in taken]
    if found := names.matching(name, free) or (free if far.id != obj.id else []):
        if len(found) > 1:
            raise names.ambiguous("relation", far.name, [side.name for side in found])
        return found[0]
    draft.caller.require("relation.update")
    columns: list[Field | Side] = [*draft.fields(obj, inactive=True), *draft.sides(obj, inactive=True)]
    has_lists = any(link_cells.SEPARATOR.search(cell) for _row, cell in part.cells(heading))
    spec = RelationSpec(
        source_object=obj.name,
        target_object=far.name,
        cardinality="many_to_many" if has_lists else "many_to_one",
        name=None if names.matching(name, columns) else name,
    )
    return relations.create(draft, spec).sides[0]


def _specs(draft: Draft, part: Part, wanted: dict[Heading, str], title: Heading | None) -> list[FieldSpec]:
    guesses = {
        heading: TypeGuess(name, draft.caller.tenant.currency, is_title=heading == title)
        for heading, name in wanted.items()
    }
    open_ended = [
        heading for heading in wanted if heading not in part.types or TYPES[part.types[heading]].has_currency
    ]
    for batch in part.table.batches() if open_ended else ():
        for heading in open_ended:
            for (row, _cells), cell in zip(batch, heading.cells(batch), strict=True):
                guesses[heading].see(row, cell)
    specs = []
    for heading, guess in guesses.items():
        specs.append(
            _chosen_spec(part, heading, wanted[heading], guess) if heading in part.types else guess.spec()
        )
        for note in guess.notes:
            draft.warn(note)
    return specs


def _chosen_spec(part: Part, heading: Heading, name: str, guess: TypeGuess) -> FieldSpec:
    chosen = TYPES[part.types[heading]]
    blank = Field(id=UUID(int=0), object_id=UUID(int=0), name=name, slug="", type=chosen.name)
    return FieldSpec(
        name=name,
        type=chosen.name,
        options=_missing_options(part, heading, blank) if chosen.has_options else None,
        currency=guess.currency() if chosen.has_currency else None,
    )


def _missing_options(part: Part, heading: Heading, field: Field) -> list[str]:
    def missing() -> Iterator[str]:
        for cell in dict.fromkeys(cell for _row, cell in part.cells(heading)):
            named = type_of(field).option_names(field, cell)
            yield from (name for name in named if not names.matching(name, field.options))

    return converters.option_names(missing(), several=False)
