"""Put a tool's result into words, as Markdown, in the user's language."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from countersign.messages import Language, _, ngettext, translate
from countersign.models.messages import ToolResult
from countersign.text import language_of, shorten
from countersign.workspace.values import TYPES

Content = dict[str, Any]

MAX_VALUES_SHOWN = 5

_TYPE_LABELS = {name: kind.label for name, kind in TYPES.items()} | {
    "formula": _("formula"),
    "rollup": _("rollup"),
}
_MARKUP = re.compile(r"[\\`*\[<~]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Voice:
    language: Language

    def __call__(self, message: str) -> str:
        return translate(message, self.language)


def help_text(message: str, examples: list[tuple[str, str]]) -> str:
    say = Voice(language_of(message, "en"))
    lead = say(_("I am not a language model: in offline mode I follow a few fixed commands, such as these."))
    close = say(_("To write freely, start the server with MODEL set to a provider."))
    commands = (f"`{arabic if say.language == 'ar' else english}`" for english, arabic in examples)
    return f"{_listed(lead, commands)}\n\n{close}"


def which_object(say: Voice, names: list[str]) -> str:
    lead = say(_("Which object? Say it again with the object's name."))
    return _listed(lead, map(_text, names))


def objects(say: Voice, result: Content) -> str:
    if not result["objects"]:
        return say(_("There are no objects yet."))
    off = " " + say(_("(turned off)"))
    names = (_text(obj["name"]) + off * (not obj["active"]) for obj in result["objects"])
    return _listed(say(_("The objects:")), names) + _cut(say, result)


def fields(say: Voice, result: Content) -> str:
    def line(field: Content) -> str:
        detail = field.get("currency") or field.get("options")
        kind = say(_TYPE_LABELS[field["type"]]) + (f" ({_text(detail)})" if detail else "")
        rules = [say(_("required"))] * field["required"] + [say(_("unique"))] * field["unique"]
        return f"{_text(field['name'])}: {', '.join([kind, *rules])}"

    name, system = _text(result["object"]), _text([field["name"] for field in result["system_fields"]])
    own = _listed(say(_("The fields of {object}:", object=name)), map(line, result["fields"]))
    closing = say(_("System fields: {names}", names=system))
    return f"{own}\n\n{closing}{_cut(say, result)}"


def count(say: Voice, result: Content) -> str:
    total = result["total"]
    if result["total_capped"]:
        return say(_("More than {total:,} records.", total=total))
    return say(ngettext("{count:,} record.", "{count:,} records.", total))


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
        lead += " " + say(_("The first {shown}:", shown=shown))
    return _listed(lead, map(line, result["records"]))


def hits(say: Voice, result: Content) -> str:
    if not result["records"]:
        return say(_("Nothing matches."))
    lead = say(_("The best matches:")) if result["more"] else say(_("Found:"))
    return _listed(
        lead,
        (_text(f"{record['object']} · {record['record']} {record['title']}") for record in result["records"]),
    )


def sums(say: Voice, result: Content) -> str:
    return _figures(say, _("Total"), result)


def averages(say: Voice, result: Content) -> str:
    return _figures(say, _("Average"), result)


def chart(say: Voice, result: Content) -> str:
    return _figure(say, result["caption"], result, result)


def _figures(say: Voice, overall: str, result: Content) -> str:
    def line(group: Content) -> str:
        own, *parts = (
            _figure(say, part.get("group"), part, result) for part in [group, *group.get("subgroups", [])]
        )
        return f"{own} ({' · '.join(parts)})" if parts else own

    return _listed(_figure(say, say(overall), result, result), map(line, result["groups"])) + _cut(
        say, result
    )


def _figure(say: Voice, name: object, group: Content, result: Content) -> str:
    empty = say(_("(empty)"))
    figure = f"{group['value']} {result.get('currency', '')}".strip() if "value" in group else empty
    return f"{_text(empty if name is None else name)}: {figure}"


def exported(say: Voice, result: Content) -> str:
    return say(ngettext("Exported {count:,} record.", "Exported {count:,} records.", result["records"]))


def duplicates(say: Voice, result: Content) -> str:
    if not result["groups"]:
        return say(_("No duplicates were found."))
    lines = (
        " · ".join(_text(f"{record['record']} {record['title']}") for record in group["records"])
        for group in result["groups"]
    )
    return _listed(say(_("Groups of likely duplicates: {count:,}.", count=result["total"])), lines)


def written(say: Voice, result: Content) -> str:
    if "proposed" in result:
        return say(_("Noted as a proposal. Nothing changed."))
    if "change" not in result:
        return say(_("It is already so. Nothing changed."))
    return say(_("Done, with your edit.")) if "edited_by_user" in result else say(_("Done."))


def failure(say: Voice, result: ToolResult) -> str:
    error = result.content["error"]
    match error["code"]:
        case "declined" | "already_declined" if "approver" not in error.get("details", {}):
            return say(_("Declined. Nothing changed."))
        case "ambiguous" if "choices" in error.get("details", {}):
            lead = say(_("More than one matches. Say it again with one of these:"))
            return _listed(lead, map(_text, error["details"]["choices"]))
        case "conversion_failed":
            way_on = say(_("To empty those values, say it again and end with `and clear what fails`."))
            return f"{_escaped(result.translated or error['message'])}\n\n{way_on}"
    return _escaped(result.translated or error["message"])


def _cut(say: Voice, result: Content) -> str:
    cut = "cut" in result or result.get("groups_capped")
    return "\n\n" + say(_("The list was cut short.")) if cut else ""


def _listed(lead: str, items: Iterable[str]) -> str:
    return "\n".join([lead, "", *(f"- {item}" for item in items)]).rstrip()


def _text(value: object) -> str:
    if isinstance(value, dict) and "file" in value:
        return _text(value.get("name"))
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return _escaped(shorten(str(value), 200))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
