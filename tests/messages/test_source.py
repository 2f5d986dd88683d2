"""The source writes what people read as catalog messages."""

import ast
from string import Formatter

import pytest

from scripts.messages import SOURCE, in_source

EXEMPT = ("cli", "local")  # for developers, in English


@pytest.fixture(scope="module")
def modules():
    paths = [path.relative_to(SOURCE) for path in sorted(SOURCE.rglob("*.py"))]
    return {
        path: ast.parse((SOURCE / path).read_text("utf-8")) for path in paths if path.parts[0] not in EXEMPT
    }


def nodes(tree, *kinds):
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def message_argument(call, takers):
    """The argument that becomes a problem's message, if the call is to one of the takers."""
    position, keyword = takers.get(name_of(call.func), (None, None))
    named = [given.value for given in call.keywords if keyword and given.arg == keyword]
    return next(iter(named or (call.args[position : position + 1] if position is not None else [])), None)


def passed_on(function, takers):
    """The position and name of a parameter that the function makes a problem's message."""
    parameters = [given.arg for given in function.args.args if given.arg not in ("self", "cls")]
    for call in nodes(function, ast.Call):
        message = message_argument(call, takers)
        if isinstance(message, ast.Name) and message.id in parameters:
            return parameters.index(message.id), message.id
    return None, None


def problem_classes(trees):
    """Where each subclass of Problem takes its message."""
    takers, classes = (
        {"Problem": (1, "message")},
        [node for tree in trees for node in nodes(tree, ast.ClassDef)],
    )
    while new := [
        node for node in classes if node.name not in takers and takers.keys() & map(name_of, node.bases)
    ]:
        for node in new:
            takers[node.name] = next(takers[name_of(base)] for base in node.bases if name_of(base) in takers)
            for method in nodes(node, ast.FunctionDef):
                if method.name == "__init__":
                    takers[node.name] = passed_on(method, {"__init__": takers[node.name]})
    return takers


def is_plain_text(node, variables):
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr() | ast.BinOp():
            return True
        case ast.Call(func=function):
            return name_of(function) in ("str", "format", "join")
        case ast.IfExp(body=first, orelse=second):
            return is_plain_text(first, variables) or is_plain_text(second, variables)
        case ast.BoolOp(values=values):
            return any(is_plain_text(value, variables) for value in values)
        case ast.Name(id=name):
            others = {key: values for key, values in variables.items() if key != name}
            return any(is_plain_text(value, others) for value in variables.get(name, ()))
    return False


def assigned(statements):
    variables = {}
    for node in statements:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                variables.setdefault(name_of(target), []).append(node.value)
        elif isinstance(node, ast.AugAssign):
            variables.setdefault(name_of(node.target), []).append(ast.BinOp(node.target, node.op, node.value))
    return variables


def plain_problems(tree, classes):
    """The lines that give a problem plain text: directly, in a variable, or through a helper of the module."""
    functions = nodes(tree, ast.FunctionDef)
    takers = {function.name: passed_on(function, classes) for function in functions} | classes
    bases = {
        node: classes[name_of(base)]
        for owner in nodes(tree, ast.ClassDef)
        for base in owner.bases
        if name_of(base) in classes
        for node in owner.body
    }
    for scope in [tree, *functions]:
        variables = assigned(tree.body) | ({} if scope is tree else assigned(ast.walk(scope)))
        inherited = {"__init__": bases.get(scope, (None, None))}
        for call in nodes(scope, ast.Call):
            if is_plain_text(message_argument(call, takers | inherited), variables):
                yield call.lineno


def test_every_problem_has_a_catalog_message(modules):
    classes = problem_classes(modules.values())
    found = sorted(
        {f"{path}:{line}" for path, tree in modules.items() for line in plain_problems(tree, classes)}
    )
    assert not found, "\n".join(['Write the message as _("...").', *found])


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ('Conflict("code", "Text.")', True),
        ('errors.Conflict("code", message=f"{name}.")', True),
        ('Conflict("code", _("One.") + _("Two."))', True),
        ('def f():\n why = "Text." if a else _("Text.")\n raise Conflict("code", why)', True),
        ('def refuse(why):\n return Conflict("code", why)\nrefuse("Text.")', True),
        (
            'class Busy(Conflict):\n def __init__(self, why):\n  super().__init__("busy", why)\nBusy("Text.")',
            True,
        ),
        ('class Busy(Conflict):\n def __init__(self):\n  super().__init__("busy", "Text.")', True),
        ('Conflict("code", _("Text {name}.", name=name)).advising("Text.")', False),
        ('Conflict("code", other.message)', False),
    ],
)
def test_each_way_to_give_plain_text_is_found(code, is_found):
    tree = ast.parse(f"class Conflict(Problem): ...\n{code}")
    assert any(plain_problems(tree, problem_classes([tree]))) == is_found


def test_every_message_is_extracted_and_given_its_names(modules):
    """Babel skips a message that is not a literal, and one inside another call inside a message."""
    extracted, found = {text for text, context in in_source() if context is None}, []
    for path, tree in modules.items():
        for call in nodes(tree, ast.Call):
            if getattr(call.func, "id", None) not in ("_", "ngettext"):
                continue
            texts = tuple(getattr(text, "value", None) for text in call.args[:2])
            given = {keyword.arg for keyword in call.keywords} | ({"count"} if len(texts) == 2 else set())
            if (texts if len(texts) == 2 else texts[0]) not in extracted:
                found.append(
                    f"{path}:{call.lineno} is not extracted: give the literal a statement of its own"
                )
            elif None not in given:
                used = {name for text in texts for _, name, _, _ in Formatter().parse(text) if name}
                found += [f"{path}:{call.lineno} is not given {name}" for name in used - given]
    assert not found, "\n".join(found)
