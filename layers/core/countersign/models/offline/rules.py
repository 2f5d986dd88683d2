"""The grammar. A rule is a tool, the phrases that call it, and how its result is worded. The first fit wins."""

import re
from contextlib import suppress
from dataclasses import dataclass

from countersign.messages import Language, _
from countersign.models.offline import (
    automations,
    blueprints,
    clauses,
    computing,
    questions,
    reports,
    transfers,
    wording,
)
from countersign.models.offline.phrases import Scene, match_in, named, unquote
from countersign.models.offline.vocabulary import ADD, ADD_AR, OF_TYPE, Arguments, Lookup, Rule
from countersign.text import language_of

MAX_COMMAND_CHARACTERS = 500

NEW_AR = "(?: جديدا?)?"
# Words that stand where a field's name could, but are none.
NO_NAME = "(?!(?:an? |the )?(?:an?|the|new|another) field)"
NO_NAME_AR = "(?!(?:جديدا?|إلى|في)(?: |$))"

RULE_WORDS: dict[str, dict[str, bool]] = {
    "not required|optional|اختياريا?|غير مطلوب": {"required": False},
    "required|mandatory|مطلوبا?|إلزاميا?": {"required": True},
    "not unique|غير فريد": {"unique": False},
    "unique|فريدا?": {"unique": True},
}


@dataclass(frozen=True)
class Command:
    rule: Rule
    arguments: Arguments
    language: Language


def _field_rule(words: str, change: dict[str, bool]) -> Rule:
    make = "(?:make|اجعل)(?: the| الحقل| حقل)? {field}(?: field)?"
    return Rule(
        "update_field",
        [f"{make}{{in}} (?:{words})", f"{make} (?:{words}){{in}}"],
        lambda slots: {"field": unquote(slots["field"]), **change},
        examples=("make Phone required in Contacts", "اجعل الجوال مطلوبًا في العميل")
        if change.get("required")
        else None,
    )


def _last_change(asked: Arguments, history: wording.Content) -> Arguments | None:
    return next(({"change": entry["change"]} for entry in history["changes"] if "change" in entry), None)


RULES = [
    *automations.RULES,
    Rule(
        "build_workspace",
        ["(?:build|set up|create|make)(?: me| us)?(?: an?)? real[- ]estate (?:system|crm|workspace)"],
        lambda slots: blueprints.real_estate(in_arabic=False),
        examples=("build me a real-estate system", "ابنِ لي نظامًا عقاريًا"),
    ),
    Rule(
        "build_workspace",
        ["(?:ابني?|أنشئ|جهز)(?: لي| لنا)? نظاما? (?:عقاريا?|عقارات|للعقارات|لإدارة العقارات)"],
        lambda slots: blueprints.real_estate(in_arabic=True),
    ),
    *computing.RULES,
    *transfers.RULES,
    *reports.RULES,
    *questions.RULES,
    Rule(
        "undo_change",
        ["undo(?: that| the last change)?", "تراجع(?: عن آخر تغيير)?"],
        examples=("undo the last change", "تراجع عن آخر تغيير"),
        lookup=Lookup("get_change_history", _last_change, _("There is nothing to undo.")),
    ),
    Rule(
        "create_view",
        [
            "(?:make|add|create)(?: an?)? kanban{in} by {group_by}",
            "(?:أضف|أنشئ)(?: لوحة)? كانبان{in} حسب {group_by}",
        ],
        lambda slots: {"name": unquote(slots["group_by"]), "type": "kanban", **named(slots, "group_by")},
        examples=("make a kanban of Deals by Stage", "أنشئ كانبان في Companies حسب Industry"),
    ),
    Rule(
        "update_field_options",
        [ADD + " option {option} to {field}{in}", "أضف (?:الخيار|خيار) {option} إلى {field}{in}"],
        lambda slots: {**named(slots, "field"), "add": [unquote(slots["option"])]},
        examples=("add the option On hold to Stage in Deals", "أضف الخيار مؤجلة إلى Stage في Deals"),
    ),
    Rule(
        "change_field_type",
        [
            "(?:convert|change the type of) {field}{in} to {type}(?P<clear>,? and clear what fails)?",
            "(?:حول|غير نوع)(?: الحقل| حقل)? {field}{in} إلى {type}(?P<clear> وامسح ما يفشل)?",
        ],
        lambda slots: {
            **named(slots, "field"),
            "type": clauses.named_type(slots["type"]),
            **({"on_failure": "clear"} if "clear" in slots else {}),
        },
        examples=("convert Job title in Contacts to select", "حوّل Website في Companies إلى نص"),
    ),
    Rule(
        "link_records",
        ["link {record}{in} to {other} (?:in|as) {relation}", "اربط {record}{in} مع {other} في {relation}"],
        lambda slots: {**named(slots, "record", "relation"), "add": [unquote(slots["other"])]},
        examples=(
            "link Loyalty pilot in Deals to Maha Saleh in Contacts",
            "اربط Fleet tracking في Deals مع Omar Nasser في Contacts",
        ),
    ),
    Rule(
        "create_object",
        [
            ADD + " (?:object|unit)(?: called| named)? {name}(?: with(?: the)?(?: fields?)?:? {fields})?",
            ADD_AR + " وحدة(?: جديدة)?(?: باسم)? {name}(?: (?:بالحقول|بحقول|مع الحقول):? {fields})?",
        ],
        lambda slots: {
            "name": unquote(slots["name"]),
            "fields": clauses.fields(
                slots.get("fields") or wording.Voice(language_of(slots["name"], "en"))(_("Name"))
            ),
        },
        examples=(
            "create an object Projects with fields Name, Due date (date)",
            "أنشئ وحدة المشاريع بالحقول الاسم، الموعد (تاريخ)",
        ),
    ),
    Rule(
        "create_record",
        [
            ADD + " record{in} with {values}",
            ADD + " {object}(?: record)? with (?=.*=){values}",
            ADD_AR + " سجلا?(?: جديدا?)?{in}(?::| بالقيم| فيه) {values}",
        ],
        lambda slots: {"values": clauses.values(slots["values"])},
        examples=(
            "create a Deals record with Name = Depot lease, Amount = 5000",
            "أضف سجلًا إلى العميل: الاسم = مؤسسة الإبداع، المدينة = أبها",
        ),
    ),
    Rule(
        "create_field",
        [
            *(
                f"{ADD}(?: {{type}})? field(?: called| named)? (?!(?:to|in|on) ){{name}}{tail}"
                for tail in ("{in} (?:of type|as) {kind}", "(?: (?:of type|as) {kind})?{in}")
            ),
            f"{ADD} {NO_NAME}{{name}} field{{in}}{OF_TYPE}",
            f"{ADD} {NO_NAME}{{name}} field{OF_TYPE}{{in}}",
            f"{ADD_AR} (?:حقلا?|الحقل){NEW_AR}(?: باسم)? {NO_NAME_AR}{{name}}{{in}} (?:من نوع|نوعه) {{type}}",
            f"{ADD_AR} (?:حقلا?|الحقل){NEW_AR}(?: باسم)? {NO_NAME_AR}{{name}}{OF_TYPE}{{in}}",
        ],
        lambda slots: clauses.field(slots["name"], slots.get("kind") or slots.get("type")),
        examples=("add a Budget field to Deals", "أضف حقل الميزانية إلى العميل"),
    ),
    Rule(
        "create_field",
        [f"{ADD}(?: another)? field{{in}}", f"{ADD_AR} حقلا?{NEW_AR}{{in}}"],
        asks=_(
            "What should the field be called? Say it again with a name, as in `add a Budget field to Deals`."
        ),
    ),
    *(_field_rule(words, change) for words, change in RULE_WORDS.items()),
    Rule(
        "update_field",
        [
            "rename(?: the)?(?: field)? {field}{in} to {name}",
            "rename(?: the)?(?: field)? {field} to {name}{in}",
            "(?:غير اسم|أعد تسمية) (?:الحقل|حقل) {field}{in} إلى {name}",
        ],
        lambda slots: named(slots, "field", "name"),
        examples=("rename City in Companies to Town", "غيّر اسم الحقل المدينة في العميل إلى البلدة"),
    ),
    Rule(
        "update_record",
        [
            "(?:set|change|update)(?: the)? {field} (?:of|for) {record}{in} to {value}",
            "(?:غير|عدل|حدث) {field} للسجل {record}{in} إلى {value}",
        ],
        lambda slots: {
            "record": unquote(slots["record"]),
            "values": {unquote(slots["field"]): unquote(slots["value"])},
        },
        examples=(
            "set Amount of Clinic renewal in Deals to 50000",
            "غيّر المدينة للسجل مؤسسة الأمل في العميل إلى الدمام",
        ),
    ),
    Rule(
        "delete_record",
        ["(?:delete|remove|احذف)(?! (?:all|every|كل|جميع) )(?: the record| record| السجل)? {record}{in}"],
        lambda slots: {"record": unquote(slots["record"])},
        examples=("delete #3 from Deals", "احذف شركة النخيل من العميل"),
    ),
]


def understand(message: str, scene: Scene) -> Command | None:
    if len(message) > MAX_COMMAND_CHARACTERS:
        return None
    text = re.sub(r"(?i)^(?:please|can you|من فضلك)[,،]? ", "", message.strip()).rstrip("?؟ ")
    # A full stop ends the sentence, unless it may belong to a value: "Name = Acme Inc."
    text = text if re.search("=| (?:where|حيث) |^(?:set|change|update) ", text, re.I) else text.rstrip(".!")
    for rule in RULES:
        for phrase in rule.phrases:
            slots = match_in(scene, phrase, text, type=clauses.TYPE_NAMES, kind=clauses.TYPE_NAMES)
            if slots is not None:
                with suppress(clauses.Unreadable):
                    target = {"object": slots["object"]} if "object" in slots else {}
                    arguments = target | rule.arguments(slots)
                    if "goal" in arguments:
                        arguments["action_target_object"] = _written_by(arguments["goal"], scene)
                    # The verb tells the language: the names and values after it can be in either.
                    return Command(rule, arguments, language_of(text.split()[0], "en"))
    return None


def _written_by(goal: str, scene: Scene) -> str:
    """A run is on no page, so its goal must name its object."""
    command = understand(goal, Scene(scene.objects, None))
    if not (command and command.arguments.get("object")):
        raise clauses.Unreadable
    return str(command.arguments["object"])


def examples() -> list[tuple[str, str]]:
    return [rule.examples for rule in RULES if rule.examples]
