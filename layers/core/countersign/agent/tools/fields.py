from typing import Annotated, Any, Literal

from annotated_types import MaxLen
from pydantic import BaseModel
from pydantic import Field as Described

from countersign.agent.schemas import NOT_FOR_MODELS
from countersign.agent.tooling import Changed, Tier, read_tool, write_tool
from countersign.messages import _
from countersign.workspace import computed, values
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_FILTERS
from countersign.workspace.names import Arguments, Flag, Name
from countersign.workspace.query.filters import Filter
from countersign.workspace.records import defaults
from countersign.workspace.schema import (
    analysis,
    conditions,
    conversions,
    derived,
    field_rules,
    fields,
    options,
)
from countersign.workspace.schema.analysis import Frequency
from countersign.workspace.schema.conversions import Conversion
from countersign.workspace.schema.converters import Failure
from countersign.workspace.schema.field_rules import FieldRules
from countersign.workspace.schema.fields import FieldSpec
from countersign.workspace.schema.options import OptionEdits
from countersign.workspace.structure import Field, Object
from countersign.workspace.system_fields import SYSTEM_FIELDS
from countersign.workspace.values import TYPES, KindOfField, TypeName
from countersign.workspace.values.conventions import DateOrder

MAX_LISTED_VALUES = 10


class GetObjectFields(Arguments):
    object: str


# Only the fields that have it give it.
Detail = Annotated[Any, Described(exclude_if=lambda detail: detail is None)]


class FieldSummary(BaseModel):
    name: str
    slug: str
    type: KindOfField
    required: bool
    unique: bool
    active: bool
    options: list[str] | None
    currency: str | None
    read_only: Flag = False
    result_type: Detail = None  # of a formula or a rollup
    computed_as: Detail = None
    broken: Flag = False
    filters: Detail = None  # of a rollup
    default: Detail = None
    min: Detail = None
    max: Detail = None
    required_when: Detail = None
    relation: Detail = None  # of a rollup


class SystemFieldSummary(BaseModel):
    name: str
    slug: str
    type: str
    written_by: str


class RelationSummary(BaseModel):
    name: str
    object: str
    many: bool
    required: Flag = False


class ObjectFields(BaseModel):
    object: str
    fields: list[FieldSummary]
    inactive_fields: list[FieldSummary]
    relations: list[RelationSummary]
    system_fields: list[SystemFieldSummary]


@read_tool(needs="read")
def get_object_fields(workspace: Workspace, args: GetObjectFields) -> ObjectFields:
    """Get an object's fields (the first is its title), those turned off, its relations and the system fields."""
    obj = workspace.object(args.object, inactive=True)
    summaries = [_summary(workspace, obj, field) for field in workspace.fields(obj, inactive=True)]
    return ObjectFields(
        object=obj.name,
        fields=[field for field in summaries if field.active],
        inactive_fields=[field for field in summaries if not field.active],
        relations=[
            RelationSummary(
                name=side.name, object=workspace.far_object(side).name, many=side.many, required=side.required
            )
            for side in workspace.sides(obj)
        ],
        system_fields=[
            SystemFieldSummary.model_validate(system, from_attributes=True) for system in SYSTEM_FIELDS
        ],
    )


def _summary(workspace: Workspace, obj: Object, field: Field) -> FieldSummary:
    side = workspace.structure.side(field.rollup.side) if field.rollup else None
    return FieldSummary(
        **field.model_dump(include={"name", "slug", "required", "unique", "active", "currency"}),
        type=field.declared_type,
        options=[option.name for option in field.options] or None,
        read_only=not workspace.may_write_field(field),
        result_type=field.type if field.computed else None,
        computed_as=field.computed and workspace.translate(derived.in_words(workspace, field) or ""),
        broken=bool(field.computed and computed.is_broken(workspace.structure, field)),
        relation=side and side.name,
        filters=side
        and field.rollup
        and conditions.restore(workspace, workspace.far_object(side), field.rollup.conditions),
        default=defaults.shown(workspace, field),
        min=values.show(field, field.min, workspace.conventions),
        max=values.show(field, field.max, workspace.conventions),
        required_when=field.required_when and conditions.restore(workspace, obj, field.required_when),
    )


class OneField(Arguments):
    object: str
    field: str


class AnalyzeField(OneField):
    as_type: TypeName | None = None
    """Also say which values would convert to this type."""
    date_order: DateOrder | None = None
    decimal_mark: Literal[".", ","] | None = None


class Outcome(BaseModel, from_attributes=True):
    converted: int
    empty: int
    failed: int
    samples: list[Failure]


class FieldAnalysis(BaseModel):
    field: str
    type: TypeName
    filled: int
    empty: int
    distinct: int
    top_values: list[Frequency]
    duplicated_values: int
    duplicates: list[Frequency]
    min: Any
    max: Any
    conversion: Outcome | None


@read_tool(needs="read")
def analyze_field(workspace: Workspace, args: AnalyzeField) -> FieldAnalysis:
    """Count a field's filled, empty and distinct values, with the commonest, duplicates, min and max."""
    obj = workspace.object(args.object)
    field = workspace.field(obj, args.field)
    filled, empty = analysis.counts(workspace, field)
    top_values, distinct = analysis.commonest(workspace, field, MAX_LISTED_VALUES)
    duplicates = analysis.duplicates(workspace, field)
    least, greatest = analysis.extremes(workspace, field)
    conversion = None
    if args.as_type:
        request = Conversion(type=args.as_type, date_order=args.date_order, decimal_mark=args.decimal_mark)
        conversion = Outcome.model_validate(conversions.try_out(workspace, obj, field, request))
    return FieldAnalysis(
        field=field.name,
        type=field.type,
        filled=filled,
        empty=empty,
        distinct=distinct,
        top_values=top_values,
        duplicated_values=len(duplicates),
        duplicates=duplicates[:MAX_LISTED_VALUES],
        min=least,
        max=greatest,
        conversion=conversion,
    )


class CreateField(FieldSpec):
    object: str


@write_tool("create", needs="object.update", restructures=True, shows=("field",))
def create_field(draft: Draft, args: CreateField) -> Changed:
    """Add a new field to an object. A formula or a rollup is computed."""
    obj = draft.object(args.object)
    fields.add(draft, obj, args)
    draft.describe(obj, _("Add the field {name} to {object}", name=args.name, object=obj.name))
    return Changed(change=draft.change)


class UpdateField(FieldRules, OneField):
    name: Name | None = None
    """Its new name."""
    required: bool | None = None
    unique: bool | None = None
    formula: str | None = None
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] | None = Described(
        None, json_schema_extra={NOT_FOR_MODELS: True}
    )
    """Of a rollup."""


@write_tool("update", needs="object.update", restructures=True, shows=("field",))
def update_field(draft: Draft, args: UpdateField) -> Changed:
    """Rename a column, or change its rules ("" or [] removes one). To change a value in it, use update_record."""
    obj = draft.object(args.object)
    field = draft.field(obj, args.field, inactive=True)
    if args.unique and not field.unique:
        draft.require_all(obj, "read")
    new = fields.recomputed(draft, obj, field, args.formula, args.filters)
    new = new.changed(**args.model_dump(include={"name", "required", "unique"}, exclude_none=True))
    fields.update(draft, obj, field, field_rules.with_rules(draft, obj, new, args))
    draft.describe(obj, _("Change the field {field} of {object}", field=field.name, object=obj.name))
    return Changed(change=draft.change)


class UpdateFieldOptions(OptionEdits, OneField):
    pass


@write_tool("update", needs="object.update", restructures=True, shows=("field", "record", "view"))
def update_field_options(draft: Draft, args: UpdateFieldOptions) -> Changed:
    """Change the choices that an existing field offers: add, rename, remove or reorder its options."""
    obj = draft.object(args.object)
    field = draft.field(obj, args.field, inactive=True)
    options.edit(draft, obj, field, args)
    draft.describe(obj, _("Change the options of {field} in {object}", field=field.name, object=obj.name))
    return Changed(change=draft.change)


class ToggleFieldStatus(OneField):
    active: bool


@write_tool("update", needs="object.update", restructures=True, shows=("field",))
def toggle_field_status(draft: Draft, args: ToggleFieldStatus) -> Changed:
    """Turn a field off, or bring back one that is off. Its values are kept."""
    obj = draft.object(args.object)
    field = draft.field(obj, args.field, inactive=True)
    fields.set_active(draft, obj, field, args.active)
    if args.active:
        draft.describe(obj, _("Turn on the field {field} of {object}", field=field.name, object=obj.name))
    else:
        draft.describe(obj, _("Turn off the field {field} of {object}", field=field.name, object=obj.name))
    return Changed(change=draft.change)


class ChangeFieldType(Conversion, OneField):
    pass


class Converted(Outcome, Changed):
    pass


@write_tool(
    "update", needs="object.update", tier=Tier.DANGER, restructures=True, shows=("field", "record", "view")
)
def change_field_type(draft: Draft, args: ChangeFieldType) -> Converted:
    """Change an existing field's type and convert its values. It is refused if some would fail."""
    obj = draft.object(args.object)
    field = draft.field(obj, args.field, inactive=True)
    draft.describe(
        obj,
        _(
            "Change the type of {field} in {object} to {type}",
            field=field.name,
            object=obj.name,
            type=TYPES[args.type].label,
        ),
    )
    tally = conversions.convert(draft, obj, field, args)
    return Converted(change=draft.change, **dict(Outcome.model_validate(tally)))


@write_tool("delete", needs="object.update", tier=Tier.DANGER, restructures=True, shows=("field", "view"))
def delete_field(draft: Draft, args: OneField) -> Changed:
    """Delete a field with its values. To only hide it, use toggle_field_status."""
    obj = draft.object(args.object)
    field = draft.field(obj, args.field, inactive=True)
    draft.require_all(obj, "read", "update")
    fields.delete(draft, obj, field)
    draft.describe(obj, _("Delete the field {field} from {object}", field=field.name, object=obj.name))
    return Changed(change=draft.change)
