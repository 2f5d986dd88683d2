"""Put a tool's result into words, as Markdown, in the user's language."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from countersign.messages import Language
from countersign.text import language_of, shorten

Content = dict[str, Any]

MAX_VALUES_SHOWN = 5

_MARKUP = re.compile(r"[\\`*\[<~]|(?<![^\W_])_|_(?![^\W_])")
_NEW_VALUE = re.compile(r'(?<=\. )(.+?) is now (".*?"|\S+)\.(?= |$)')
_ARABIC_CAUSES = {
    "not_found": "لم أجد ما طلبته.",
    "forbidden": "ليست لديك صلاحية لذلك.",
    "name_taken": "هذا الاسم مستخدم.",
    "invalid_value": "القيمة لا تناسب الحقل.",
    "required_value": "تنقص قيمة مطلوبة.",
    "duplicate_value": "القيمة مكررة.",
}


@dataclass(frozen=True)
class Voice:
    language: Language

    def __call__(self, english: str, arabic: str) -> str:
        return arabic if self.language == "ar" else english


def help_text(message: str, examples: list[tuple[str, str]]) -> str:
    say = Voice(language_of(message, "en"))
    lead = say(
        "I am not a language model: in offline mode I follow a few fixed commands, such as these.",
        "لست نموذجًا لغويًا: في الوضع المحلي أنفّذ أوامر محددة فقط، مثل هذه.",
    )
    close = say(
        "To write freely, start the server with MODEL set to a provider.",
        "لتكتب بحرية، شغّل الخادم مع ضبط MODEL على أحد المزوّدين.",
    )
    return f"{_listed(lead, (f'`{say(*pair)}`' for pair in examples))}\n\n{close}"


def which_object(say: Voice, names: list[str]) -> str:
    lead = say("Which object? Say it again with the object's name.", "في أي وحدة؟ أعد الطلب مع اسم الوحدة.")
    return _listed(lead, map(_text, names))


def objects(say: Voice, result: Content) -> str:
    if not result["objects"]:
        return say("There are no objects yet.", "لا توجد وحدات بعد.")
    off = say(" (turned off)", " (معطّلة)")
    names = (_text(one["name"]) + off * (not one["active"]) for one in result["objects"])
    return _listed(say("The objects:", "الوحدات:"), names) + _cut(say, result)


def fields(say: Voice, result: Content) -> str:
    def line(field: Content) -> str:
        detail = field.get("currency") or field.get("options")
        kind = field["type"] + (f" ({_text(detail)})" if detail else "")
        rules = [say("required", "مطلوب")] * field["required"] + [say("unique", "فريد")] * field["unique"]
        return f"{_text(field['name'])}: {', '.join([kind, *rules])}"

    name, system = _text(result["object"]), _text([one["name"] for one in result["system_fields"]])
    own = _listed(say(f"The fields of {name}:", f"حقول {name}:"), map(line, result["fields"]))
    return f"{own}\n\n{say('System fields', 'حقول النظام')}: {system}{_cut(say, result)}"


def count(say: Voice, result: Content) -> str:
    total = result["total"]
    if result["total_capped"]:
        return say(f"More than {total:,} records.", f"عدد السجلات: أكثر من {total:,}.")
    return say(f"{total:,} record{'s' * (total != 1)}.", f"عدد السجلات: {total:,}.")


def records(say: Voice, result: Content) -> str:
    def line(record: Content) -> str:
        (_, title), *others = record.get("values", {"": ""}).items()
        facts = [
            f"{_text(name)}: {_text(value)} {result.get('currencies', {}).get(name, '')}".strip()
            for name, value in others
        ]
        return " · ".join([f"{record['record']} {_text(title or '')}".strip(), *facts[:MAX_VALUES_SHOWN]])

    lead, shown = count(say, result), len(result["records"])
    if shown < result["total"]:
        lead += say(f" The first {shown}:", f" أول {shown} منها:")
    return _listed(lead, map(line, result["records"]))


def hits(say: Voice, result: Content) -> str:
    if not result["records"]:
        return say("Nothing matches.", "لا توجد نتائج.")
    lead = say("The best matches:", "أقرب النتائج:") if result["more"] else say("Found:", "النتائج:")
    return _listed(
        lead, (_text(f"{one['object']} · {one['record']} {one['title']}") for one in result["records"])
    )


def sums(say: Voice, result: Content) -> str:
    def line(name: object, value: object) -> str:
        return f"{_text(name)}: {value} {result.get('currency', '')}".strip()

    empty = say("(empty)", "(فارغ)")
    groups = (line(one.get("group", empty), one.get("value", empty)) for one in result["groups"])
    return _listed(line(say("Total", "المجموع"), result.get("value", empty)), groups) + _cut(say, result)


def written(say: Voice, result: Content) -> str:
    if "proposed" in result:
        return say("Noted as a proposal. Nothing changed.", "سُجّل كاقتراح. لم يتغير شيء.")
    if "change" not in result:
        return say("It is already so. Nothing changed.", "هو كذلك أصلًا. لم يتغير شيء.")
    return (
        say("Done, with your edit.", "تم، مع تعديلك.") if "edited_by_user" in result else say("Done.", "تم.")
    )


def failure(say: Voice, result: Content) -> str:
    error = result["error"]
    match error["code"]:
        case "declined" | "already_declined":
            return say("Declined. Nothing changed.", "رُفض الطلب. لم يتغير شيء.")
        case "ambiguous":
            lead = say(
                "More than one matches. Say it again with one of these:", "هناك أكثر من نتيجة. حدد واحدة:"
            )
            return _listed(lead, map(_text, error["details"]["choices"]))
        case "stale" if say.language == "ar":
            moved = _NEW_VALUE.findall(error["message"])
            lead = "لم يُنفَّذ شيء، لأن البيانات تغيّرت بعد عرض البطاقة."
            return _listed(lead, (f"{_text(field)} الآن {_text(value)}" for field, value in moved))
    detail = _escaped(error["message"])  # tools explain themselves in English only
    return say(detail, f"{_ARABIC_CAUSES.get(error['code'], 'تعذّر تنفيذ الطلب.')}\n\n{detail}")


def _cut(say: Voice, result: Content) -> str:
    cut = "cut" in result or result.get("groups_capped")
    return say("\n\nThe list was cut short.", "\n\nاختُصرت القائمة.") if cut else ""


def _listed(lead: str, items: Iterable[str]) -> str:
    return "\n".join([lead, "", *(f"- {item}" for item in items)]).rstrip()


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return _escaped(shorten(str(value), 200))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
