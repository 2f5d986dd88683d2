"""What every record has besides its object's fields."""

from dataclasses import dataclass
from typing import Literal

from countersign.text import fold


@dataclass(frozen=True)
class SystemField:
    name: str
    column: str
    type: Literal["member", "datetime"]
    written_by: str
    aliases: tuple[str, ...]

    @property
    def holds_member(self) -> bool:
        """Whether it holds a member. The others hold a moment."""
        return self.type == "member"

    @property
    def slug(self) -> str:
        return self.name.lower().replace(" ", "_")


SYSTEM_FIELDS = (
    SystemField("Owner", "owner_id", "member", "bulk_assign_records", ("assignee", "المالك", "المسؤول")),
    SystemField("Created by", "created_by", "member", "system", ("أنشئ بواسطة",)),
    SystemField("Updated by", "updated_by", "member", "system", ("عدل بواسطة",)),
    SystemField("Created at", "created_at", "datetime", "system", ("تاريخ الإنشاء",)),
    SystemField("Updated at", "updated_at", "datetime", "system", ("تاريخ التعديل",)),
)


def system_field(name: str) -> SystemField | None:
    spelled = (
        field for field in SYSTEM_FIELDS if fold(name) in map(fold, (field.name, field.slug, *field.aliases))
    )
    return next(spelled, None)
