"""The parts that commands share: conditions, values and fields."""

import re
from typing import Any

from countersign.models.offline.phrases import match, split, unquote
from countersign.text import fold

COMMA = "[,،]"

# The earliest in the text wins, and then the first here.
OPERATORS = {
    "not_empty": "{field} (?:is not empty|غير فارغة?)",
    "empty": "{field} (?:is empty|فارغة?)",
    "gte": "{field}(?: ?>= ?| (?:is )?at least | لا يقل عن ){value}",
    "lte": "{field}(?: ?<= ?| (?:is )?at most | لا يزيد عن ){value}",
    "ne": "{field}(?: ?!= ?| is not | ليست? | لا [يت]ساوي ){value}",
    "gt": "{field}(?: ?> ?| (?:is )?(?:over|above|after|more than|greater than) | أكبر من | أكثر من | بعد ){value}",
    "lt": "{field}(?: ?< ?| (?:is )?(?:under|below|before|less than) | أقل من | أصغر من | قبل ){value}",
    "contains": "{field} (?:contains|[يت]حتوي(?: على)?) {value}",
    "starts_with": "{field} (?:starts with|[يت]بدأ بـ?) ?{value}",
    "eq": "{field}(?: ?= ?| (?:is|equals|هو|هي|[يت]ساوي) ){value}",
}

# For each type: (its names, the words of a field's name that suggest it)
TYPES = {
    "long_text": ("long text|long_text|نص طويل", "notes?|description|ملاحظات|وصف"),
    "text": ("text|نص", ""),
    "datetime": ("datetime|date and time|تاريخ ووقت", ""),
    "date": ("date|تاريخ", "date|deadline|birthday|تاريخ"),
    "currency": (
        "currency|money|عملة",
        "budget|amount|price|cost|revenue|salary|ميزانية|مبلغ|سعر|تكلفة|راتب",
    ),
    "percent": ("percent|نسبة", "percent|probability|discount|نسبة"),
    "number": ("number|رقم", "quantity|count|كمية|عدد"),
    "boolean": ("boolean|checkbox|منطقي", ""),
    "multi_select": ("multi select|multi-select|multi_select|اختيار متعدد", ""),
    "select": ("select|اختيار", ""),
    "email": ("email|بريد", "email|بريد"),
    "phone": ("phone|هاتف", "phone|mobile|fax|هاتف|جوال"),
    "url": ("url|رابط", "url|website|رابط"),
    "file": ("file|attachment|ملف|مرفق", "attachment|مرفق"),
}
TYPE_NAMES = "|".join(fold(names) for names, _ in TYPES.values())


class Unreadable(Exception):
    """The phrase fitted, but one of its parts does not."""


def filters(text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    both, either = split(text, " and | و "), split(text, " or | او ")
    for parts, joined in ((both, "all"), (either, "any")):
        conditions = list(map(_condition, parts))
        if len(parts) > 1 and all(conditions):  # "Oil and Gas" is one value
            if joined == "all" and any(filters(part).get("match") == "any" for part in parts):
                raise Unreadable
            return {"filters": conditions, "match": joined}
    if condition := _condition(text):
        return {"filters": [condition]}
    raise Unreadable


def values(text: str) -> dict[str, str]:
    """A comma starts a new value only before a name and `=`, so 1,200 stays whole."""
    pairs = [match("{field} ?= ?{value}", part) for part in split(text, f"(?:{COMMA}| and )(?=[^,،=]+=)")]
    found = {unquote(pair["field"]): unquote(pair["value"]) for pair in pairs if pair}
    if len(found) < len(pairs):
        raise Unreadable
    return found


def fields(text: str) -> list[dict[str, Any]]:
    return [field(part) for part in split(text, f"{COMMA}(?: and )?| and | و ") if part]


def field(text: str, type_name: str | None = None) -> dict[str, Any]:
    """`Budget`, `Due (date)` or `Stage (select: Open, Won)`."""
    slots = match(r"{name} ?\({type}(?: ?: ?{options})?\)", text, type="[^:()]+") or {"name": text}
    name, type_name = unquote(slots["name"]), slots.get("type", type_name)
    spec: dict[str, Any] = {"name": name, "type": named_type(type_name) if type_name else _likely_type(name)}
    if "options" in slots:
        spec["options"] = [unquote(option) for option in split(slots["options"], COMMA)]
    return spec


def _condition(text: str) -> dict[str, str] | None:
    readings = [
        {"op": op, **{name: unquote(value) for name, value in slots.items()}}
        for op, phrase in OPERATORS.items()
        if (slots := match(phrase, text))
    ]
    return min(readings, key=lambda reading: len(reading["field"]), default=None)


def named_type(name: str) -> str:
    """An unknown one is passed on, for the tool to list the valid ones."""
    return next((kind for kind, (names, _) in TYPES.items() if match(names, name) is not None), name)


def _likely_type(name: str) -> str:
    for kind, (_, hints) in TYPES.items():
        if hints and re.search(rf"\b(?:ال)?(?:{fold(hints)})\b", fold(name)):
            return kind
    return "text"
