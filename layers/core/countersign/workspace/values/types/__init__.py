"""Every type of field. To add one, subclass `FieldType` in a new module here, and add it to `TYPES`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, GetPydanticSchema

from countersign.messages import _, listed
from countersign.workspace.structure import Field
from countersign.workspace.system_fields import SystemField
from countersign.workspace.values.types import boolean, choice, file, numeric, phone, temporal, text
from countersign.workspace.values.types.base import FieldType

# In the order in which tools' schemas list them.
TYPES: dict[str, FieldType] = {
    field_type.name: field_type
    for field_type in (
        text.Text(),
        text.LongText(),
        numeric.Number(),
        numeric.Money(),
        numeric.Percent(),
        boolean.Boolean(),
        temporal.Date(),
        temporal.DateTime(),
        choice.Select(),
        choice.MultiSelect(),
        text.Email(),
        phone.Phone(),
        text.Url(),
        file.File(),
    )
}

# Only system fields hold a member. They are columns of the record's row, so nothing parses or keys them.
_MEMBER = FieldType()


def type_of(column: Field | SystemField) -> FieldType:
    """Return the type of a field or a system field."""
    return _MEMBER if isinstance(column, SystemField) and column.holds_member else TYPES[column.type]


def _type_name(*computed: str) -> tuple[BeforeValidator, GetPydanticSchema]:
    def require_known(given: Any) -> Any:
        """Refuse an unknown type with advice, because a model that asks for one would otherwise settle for text."""
        if not isinstance(given, str) or given not in (*TYPES, *computed):
            raise ValueError(
                _(
                    "the types are {types}. None holds a user or another record, and a text field is no substitute: "
                    "use a separate object (of staff, say) and a relation to it. "
                    "Every record already has Owner and Created by",
                    types=listed([*TYPES, *computed]),
                )
            )
        return given

    return BeforeValidator(require_known), GetPydanticSchema(
        get_pydantic_json_schema=lambda *_: {"enum": [*TYPES, *computed], "type": "string"}
    )


# A type's name in a tool's arguments or result. Its JSON schema lists the types.
TypeName = Annotated[str, *_type_name()]
# The same where a field may be computed. Such a field then has the type of its result.
KindOfField = Annotated[str, *_type_name("formula", "rollup")]
