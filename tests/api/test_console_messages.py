import html
import json
import re

import pytest

from countersign.agent import registry
from countersign.agent.tooling import Tier
from countersign.api.routes.console import FOLDER
from scripts.messages import CONSOLE_CALLS, in_console_file
from tests.support.clients import HTTP

SCRIPTS = sorted(FOLDER.rglob("*.js"))
COMMENT = re.compile(r"^\s*(//|/?\*).*", re.MULTILINE)
CALL = re.compile(rf"(?<![\w.])(?<!function )({'|'.join(CONSOLE_CALLS)})\(\s*")
LITERAL = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(?:,\s*|(?=\)))')


def written_in(path):
    """Each call's id and context, found without Babel. A call whose message is no plain literal gives None."""
    source = COMMENT.sub("", path.read_text("utf-8"))
    for call in CALL.finditer(source):
        first = LITERAL.match(source, call.end())
        second = first and LITERAL.match(source, first.end())
        if call[1] == "tn":
            yield second and ((first[1], second[1]), "console")
        elif call[1] == "tc":
            yield second and (second[1], f"console: {first[1]}")
        else:
            yield None if second else first and (first[1], "console")


def test_babel_finds_every_message_in_the_console():
    written = {path: list(written_in(path)) for path in SCRIPTS}
    assert {path: list(in_console_file(path)) for path in SCRIPTS} == written
    assert sum(map(len, written.values())) > 400


@pytest.mark.parametrize(
    ("source", "agreed"),
    [
        ('h(`${a ? t("None") : tn("One", "Many", n)} ${tc("task", "Running")}`)', True),
        ('h(`${a && `${t("Deep")}`}`)', True),
        ('h(`${a ? `${t("Deep")}` : tn("One", "Many", n)}`)', False),
        ('t("Outer {inner}", { inner: t("Inner") })', False),
        ("t(`Delete ${name}`)", False),
        ('t("Delete " + name)', False),
        ('t(many ? "These" : "This")', False),
        ('t("Save", "حفظ")', False),
    ],
)
def test_a_call_that_babel_would_misread_is_noticed(tmp_path, source, agreed):
    script = tmp_path / "script.js"
    script.write_text(source, "utf-8")
    assert (list(in_console_file(script)) == list(written_in(script))) is agreed


def test_no_script_has_words_or_a_branch_for_one_language():
    particular = re.compile('[\u0600-\u06ff]|"ar["-]')
    assert [path.name for path in SCRIPTS if particular.search(path.read_text("utf-8"))] == []


def test_each_read_and_each_editable_argument_has_a_name():
    named = set(re.findall(r"^  (\w+): t\(", (FOLDER / "chat/words.js").read_text("utf-8"), re.MULTILINE))
    shown = {
        name
        for tool in registry.all_tools().values()
        for name in ([tool.name] if tool.tier is Tier.READ else tool.arguments.model_fields)
    }
    assert shown - named == {"change", "file"}


def test_the_page_lists_the_languages(stack):
    [listed] = re.findall('name="languages" content="(.*)"', HTTP.get(stack.gateway.http_url).text)
    assert json.loads(html.unescape(listed))[:2] == [
        {"code": "en", "name": "English", "direction": "ltr"},
        {"code": "ar", "name": "العربية", "direction": "rtl"},
    ]


def test_the_page_has_all_of_the_consoles_messages_and_no_others(stack):
    [block] = re.findall('id="data-messages-ar">(.+?)</script>', HTTP.get(stack.gateway.http_url).text)
    messages = json.loads(block)["messages"]
    assert len(messages) == len({found for path in SCRIPTS for found in in_console_file(path)})
    assert (messages["Running"], messages["task\x04Running"]) == ("يعمل", "قيد التنفيذ")
    assert len(messages["{count} record affected"]) == 6
