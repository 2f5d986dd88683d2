"""The comparisons can fail, and they let additions through."""

from typing import Literal

import pytest
from pydantic import Field, create_model

from . import compare, introspect, surface, versions


def schema(**fields):
    """The fields are nested in a list, as a tool's filters are."""
    return surface.inlined(create_model("Args", rows=list[create_model("Row", **fields)]).model_json_schema())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a": (str, "")}, {}, "is gone"),
        ({}, {"a": str}, "is newly required"),
        ({"a": (str | None, None)}, {"a": str | None}, "is newly required"),
        ({"a": Literal["x", "y"] | None}, {"a": Literal["x"] | None}, "no longer allows y"),
        ({"a": str}, {"a": Literal["x"]}, "no longer allows any string"),
        ({"a": str | int}, {"a": str}, "no longer allows any integer"),
        ({"a": (int, 1)}, {"a": (int, 2)}, "the default was 1, is 2"),
        ({"a": (int, Field(le=200))}, {"a": (int, Field(le=50))}, "maximum was 200, is 50"),
        ({"a": str}, {"a": (str, Field(min_length=1))}, "minLength was None, is 1"),
        ({"a": str}, {"a": str | list[str], "b": (int, 0)}, None),
        ({"a": Literal["x"]}, {"a": Literal["x", "y"]}, None),
        ({"a": (int, Field(le=50))}, {"a": (float, Field(le=200))}, None),
    ],
)
def test_inputs(old, new, expected):
    breaks = list(compare.inputs(schema(**old), schema(**new)))
    assert breaks == ([f"rows[].a: {expected}"] if expected else [])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a": str}, {}, "is gone"),
        ({"a": str}, {"a": str | None}, "may now be null"),
        ({"a": str}, {"a": (str, "")}, "may now be missing"),
        ({"a": Literal["x", "y"]}, {"a": Literal["x"]}, "no longer allows y"),
        ({"a": str | None}, {"a": str, "b": int}, None),
    ],
)
def test_outputs(old, new, expected):
    breaks = list(compare.outputs(schema(**old), schema(**new)))
    assert breaks == ([f"rows[].a: {expected}"] if expected else [])


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (lambda a: 0, ["f.b: is gone"]),
        (lambda a, b: 0, ["f.b: the default was 1, is gone"]),
        (lambda a, c=0, b=1: 0, ["f.b: has moved"]),
        (lambda a, *, b=1: 0, ["f.b: was POSITIONAL_OR_KEYWORD, is KEYWORD_ONLY"]),
        (lambda a, b=1, *, c: 0, ["f.c: is newly required"]),
        ("text", ["f: can no longer be called"]),
        (lambda a, b=1, c=2, **more: 0, []),
    ],
)
def test_signatures(new, expected):
    old = introspect.signature(lambda a, b=1: 0)
    assert list(compare.signatures(old, introspect.signature(new), "f")) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([{}], ["rows[0].a: is gone"]),
        ([{"a": "1.5"}], ["rows[0].a: was '1.50', is '1.5'"]),
        ([{"a": "1.50"}, {"a": "2"}], ["rows: had 1 items, has 2"]),
        ([{"a": "1.50", "b": 1}], []),
    ],
)
def test_data(new, expected):
    assert list(compare.data([{"a": "1.50"}], new, "rows")) == expected


def test_a_missing_commit_fails_and_says_what_to_do():
    with pytest.raises(pytest.fail.Exception, match="git fetch --unshallow"):
        versions.install("0" * 40)
