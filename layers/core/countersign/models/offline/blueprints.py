"""The one system that offline mode can build."""

from typing import Any


def real_estate(*, in_arabic: bool) -> dict[str, Any]:
    """The names are the workspace's own data, in the language of the command that asked for it."""

    def say(english: str, arabic: str) -> str:
        return arabic if in_arabic else english

    def field(english: str, arabic: str, kind: str, options: str | None = None) -> dict[str, Any]:
        return {
            "name": say(english, arabic),
            "type": kind,
            **({"options": options.split("|")} if options else {}),
        }

    properties, clients = say("Properties", "العقارات"), say("Buyers", "المشترون")
    viewings, status = say("Viewings", "المعاينات"), say("Status", "الحالة")
    name = field("Name", "الاسم", "text")
    fields = {
        properties: [
            name,
            field("Kind", "النوع", "select", say("Apartment|Villa|Land", "شقة|فيلا|أرض")),
            field("Status", "الحالة", "select", say("Available|Reserved|Sold", "متاح|محجوز|مباع")),
            field("Price", "السعر", "currency"),
            field("City", "المدينة", "text"),
        ],
        clients: [name, field("Phone", "الجوال", "phone"), field("Budget", "الميزانية", "currency")],
        viewings: [name, field("Date", "التاريخ", "date"), field("Notes", "ملاحظات", "long_text")],
    }
    this_week = {"field": say("Date", "التاريخ"), "op": "eq", "value": say("this week", "هذا الأسبوع")}
    return {
        "objects": [{"name": obj, "fields": own} for obj, own in fields.items()],
        "relations": [
            {"source_object": viewings, "target_object": target, "cardinality": "many_to_one", "name": called}
            for target, called in (
                (properties, say("Property", "العقار")),
                (clients, say("Buyer", "المشتري")),
            )
        ],
        "views": [
            {
                "object": properties,
                "name": say("By status", "حسب الحالة"),
                "type": "kanban",
                "group_by": status,
            },
            {"object": viewings, "name": say("This week", "هذا الأسبوع"), "filters": [this_week]},
        ],
    }
