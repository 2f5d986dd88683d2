import copy
import pickle

import pytest

from countersign.errors import Conflict, worded_in
from countersign.messages import _, joined, listed, ngettext, translate
from countersign.text import language_of, language_of_request


def isolated(name):
    return f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"


def deployed(agent):
    return _("This workspace has already deployed {agent}.", agent=agent)


def test_a_name_is_isolated_in_arabic_and_bare_in_english():
    message = deployed("#42 Acme, Inc.")
    assert translate(message, "en") == message == "This workspace has already deployed #42 Acme, Inc.."
    assert isolated("#42 Acme, Inc.") in translate(message, "ar")


def test_each_name_of_a_list_is_isolated_by_itself():
    names = f"{isolated('Acme, Inc.')}، {isolated('شركة النور')}"
    assert f" {names} " in translate(deployed(listed(["Acme, Inc.", "شركة النور"])), "ar")


def test_a_message_inside_another_is_translated_and_a_name_is_never_a_template():
    message = joined(
        [deployed("{agent} %s"), "", _("Case {case}: {problem}", case="a", problem=deployed("b"))]
    )
    arabic = translate(message, "ar")
    assert [isolated(name) in arabic for name in ("{agent} %s", "a", "b")] == [True] * 3
    assert "deployed" not in arabic
    assert (
        translate(copy.deepcopy(message), "ar")
        == translate(pickle.loads(pickle.dumps(message)), "ar")
        == arabic
    )


def test_arabic_has_a_form_for_each_kind_of_count():
    said = [
        translate(ngettext("{count} request", "{count} requests", count), "ar")
        for count in (1, 2, 3, 11, 100)
    ]
    assert said == ["طلب واحد", "طلبان", "3 طلبات", "11 طلبًا", "100 طلب"]


def test_a_custom_tool_can_still_give_its_own_arabic():
    problem = Conflict("too_much", "Too much.", most=10).in_arabic("هذا كثير.")
    assert (problem.body.message, problem.body_in("ar").message) == ("Too much.", "هذا كثير.")
    with pytest.raises(Conflict), worded_in("ar"):
        raise problem
    assert (problem.message, problem.body_in("ar").details) == (
        "هذا كثير.",
        {"most": 10, "english": "Too much."},
    )


@pytest.mark.parametrize(
    ("text", "own", "language"),
    [
        ("combien d'affaires", "fr", "fr"),
        ("كم صفقة", "fr", "ar"),
        ("how many deals", "ar", "en"),
        ("42", "ar", "ar"),
    ],
)
def test_text_that_is_not_arabic_is_in_the_person_s_own_language(text, own, language):
    assert language_of(text, own) == language_of_request(text, own) == language
