"""A formula's text as a tree, each of whose nodes knows its place in the text."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from countersign.errors import Invalid
from countersign.messages import _
from countersign.workspace import names

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

MAX_CHARACTERS = 2000
MAX_DEPTH = 60

_GRAMMAR = r"""
    ?start: either
    ?either: both | either OR both -> binary
    ?both: negation | both AND negation -> binary
    ?negation: comparison | NOT negation -> unary
    ?comparison: text | text COMPARISON text -> binary
    ?text: sum | text AMPERSAND sum -> binary
    ?sum: product | sum (PLUS | MINUS) product -> binary
    ?product: signed | product (TIMES | OVER) signed -> binary
    ?signed: atom | MINUS signed -> unary
    ?atom: NUMBER | TEXT | TRUTH | REFERENCE | OPTION | "(" either ")"
        | FUNCTION "(" (either (_COMMA either)*)? ")" -> call

    OR.2: /or\b/i
    AND.2: /and\b/i
    NOT.2: /not\b/i
    TRUTH.2: /(true|false)\b/i
    FUNCTION: /[a-z_]+/i
    COMPARISON: /<=|>=|<>|!=|==?|[<>≤≥≠]/
    AMPERSAND: "&"
    PLUS: "+"
    MINUS: /[-−]/
    TIMES: /[*×]/
    OVER: /[\/÷]/
    NUMBER: /(\d+([.٫]\d+)?|\.\d+)[%٪]?/
    TEXT: /"([^"]|"")*"|'([^']|'')*'|“[^”]*”/
    REFERENCE: /\{[^{}]+\}/
    OPTION: /\[[0-9a-f]{12}\]/
    _COMMA: /[,،;]/
    %ignore /[\s\u200e\u200f\u2066-\u2069]+/
"""


class Node(NamedTuple):
    kind: str  # binary, unary, call, or the name of a terminal
    text: str  # its operator, its function's name, or all of it
    start: int
    parts: "tuple[Node, ...]" = ()


def fault(start: int, reason: str, **details: object) -> Invalid:
    """Return the error for a formula that goes wrong at this offset. People count from 1."""
    message = _("The formula, at character {position}: {reason}", position=start + 1, reason=reason)
    return Invalid("invalid_formula", message, position=start + 1, **details)


@lru_cache(maxsize=256)
def parse(text: str) -> Node:
    from lark import UnexpectedInput, UnexpectedToken

    try:
        return _node(_parser().parse(text), depth=1)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            refusal = fault(len(text), _("it ends too soon."))
        else:
            at = error.pos_in_stream or 0
            refusal = fault(at, _("{text} was not expected.", text=names.quoted(text[at : at + 12])))
        raise refusal.advising(
            'Put each field in braces, and text in quotes: IF({Stage} = "Won", {Amount}, 0).'
        ) from None


def leaves(node: Node) -> list[Node]:
    return [leaf for part in node.parts for leaf in leaves(part)] if node.parts else [node]


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


def _node(parsed: "Tree[Token] | Token", depth: int) -> Node:
    if isinstance(parsed, str):
        return Node(parsed.type, str(parsed), parsed.start_pos or 0)
    parts = list(parsed.children)
    head = _node(parts.pop(1 if parsed.data == "binary" else 0), depth)
    if depth > MAX_DEPTH:
        raise fault(head.start, _("it is nested more than {limit} levels deep.", limit=MAX_DEPTH))
    return Node(
        str(parsed.data), head.text.upper(), head.start, tuple(_node(part, depth + 1) for part in parts)
    )
