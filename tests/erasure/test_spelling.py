import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from countersign.erasure import uploads
from countersign.erasure.spelling import MARK, Terms
from tests.support.erasures import workbook, zipped

TERMS = Terms(["José Müller", "ليلى الأحمد", "ali@dune.example", "966501234567", "Ali Hassan"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call JOSE  MULLER's office", "Call _'s office"),
        ("Jose\u0301 Mu\u0308ller", "_"),
        ("jose_muller.csv", "_.csv"),
        (json.dumps(json.dumps("to\nJosé Müller")), '"\\"to\\\\n_\\""'),
        ("تعديل \u2068لَيْلَى الاحمدُ\u2069 الآن", "تعديل \u2068_\u2069 الآن"),
        ("أرسل لليلي الأحـمد", "أرسل ل_"),
        ("<ALI@dune.example>, ?to=ali%40dune.example.", "<_>, ?to=_."),
        ("on +966 (50) 123-4567 or ٩٦٦٥٠١٢٣٤٥٦٧", "on _ or _"),
        ("about José Müll…", "about _…"),
    ],
)
def test_a_value_is_found_however_it_is_spelled(text, expected):
    assert TERMS.blot(text).replace(MARK, "_") == expected


@pytest.mark.parametrize(
    "text",
    [
        "Khali Hassan",
        "Ali Hassani",
        "m.ali@dune.example",
        "ali@dune.example.sa",
        "19665012345678",
        "José M…",
        "Ali",
    ],
)
def test_a_part_of_something_else_is_left(text):
    assert TERMS.blot(text) == text


@given(
    st.lists(st.sampled_from(["Ali Hassan", "erased", " ", "…", "\\u0041", "\\", "%"]) | st.text(max_size=4))
)
def test_one_blotting_leaves_nothing_for_a_second(parts):
    terms = Terms(["Ali Hassan", "erased"])
    once = terms.blot(" ".join(parts))
    assert "Ali Hassan" not in once
    assert terms.blot(once) == once


ROW = "Name,City\nليلى الأحمد,الرياض\n"


@pytest.mark.parametrize(
    "pack",
    [
        str.encode,
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1256"),
        lambda text: zipped(json.dumps(text)),
        lambda text: workbook(*(line.split(",") for line in text.splitlines())),
        lambda text: zipped(workbook([text]), "inner.xlsx"),
        lambda text: b" " * (uploads.CHUNK_BYTES - 15) + text.encode(),
    ],
    ids=["utf-8", "utf-16", "windows", "json in a zip", "xlsx", "xlsx in a zip", "across two chunks"],
)
def test_a_file_is_searched_in_every_form_that_is_imported_or_exported(pack):
    assert uploads.holds(io.BytesIO(pack(ROW)), TERMS)
    assert not uploads.holds(io.BytesIO(pack(ROW.replace("ليلى", "سلمى"))), TERMS)


def test_a_zip_file_that_cannot_be_searched_is_taken_to_hold_the_person():
    assert uploads.holds(io.BytesIO(zipped("nothing")[:30]), TERMS)
    assert uploads.holds(io.BytesIO(zipped(zipped(zipped(zipped("nothing"))))), TERMS)
