"""Print the Python names, commands and settings of whichever Countersign this interpreter imports.

It is run as a script in each version's own environment. Its arguments are the modules to describe.
"""

import dis
import importlib
import inspect
import json
import re
import sys
from importlib.metadata import entry_points
from typing import TypeVar
from unittest import mock

import click
from pydantic_settings import BaseSettings

DEFINITION = re.compile(r"^(?:def |class |type )(\w+)|^(\w+)(?::.+)? = ", re.MULTILINE)
NUMBERS = {"Int": "integer", "IntRange": "integer", "Float": "number", "FloatRange": "number"}


def names(module_name):
    """Each public name with its signature. `own` is false for one that the module only imports."""
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError:
        return
    defined = {first or second for first, second in DEFINITION.findall(inspect.getsource(module))}
    for name, value in inspect.getmembers(module):
        if not name.startswith("_") and not isinstance(value, TypeVar):
            for path, member in [(name, value), *((f"{name}.{key}", one) for key, one in _members(value))]:
                yield f"{module_name}.{path}", {"own": name in defined, "signature": signature(member)}


def _members(value):
    """A class's methods, fields and instance attributes, without those of other packages' base classes."""
    for base in value.__mro__ if inspect.isclass(value) else ():
        if base.__module__.startswith("countersign"):
            found = {*vars(base), *inspect.get_annotations(base), *_set_by_init(base)}
            for name in sorted(found - {"model_config", "model_post_init"}):
                if not name.startswith("_"):
                    yield name, getattr(value, name, None)


def _set_by_init(cls):
    steps = dis.get_instructions(cls.__init__) if inspect.isfunction(vars(cls).get("__init__")) else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]


def signature(value):
    if not (inspect.isclass(value) or (inspect.isroutine(value) and callable(value))):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # a built-in that has none
        return None
    return [{"name": one.name, "kind": one.kind.name, **_default(one)} for one in parameters]


def _default(parameter):
    if parameter.default is parameter.empty:
        return {}
    plain = isinstance(parameter.default, str | int | float | tuple | None)
    return {"default": repr(parameter.default) if plain else "an object"}  # whose repr may hold an address


def program():
    """The command that the installed script would run."""
    [script] = entry_points(group="console_scripts", name="countersign")
    with mock.patch.object(click.Command, "main", autospec=True) as main:
        script.load()()
    return main.call_args.args[0]


def commands(command, path="countersign"):
    """Each command's options and arguments, as a JSON Schema."""
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    parameters = {f"argument {place}": one for place, one in enumerate(arguments, 1)} | {
        flag: one for one in command.params if one not in arguments for flag in one.opts + one.secondary_opts
    }
    properties = {name: _parameter(one.to_info_dict()) for name, one in parameters.items()}
    required = [name for name, one in parameters.items() if one.required]
    yield path, {"type": "object", "properties": properties, "required": required}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def _parameter(info):
    kind = info["type"]
    schema = {
        "type": "flag" if info.get("is_flag") else NUMBERS.get(kind["param_type"], "string"),
        "enum": kind.get("choices"),
        "minimum": kind.get("min"),
        "maximum": kind.get("max"),
        "maxItems": None if info["multiple"] or info["nargs"] < 0 else info["nargs"],
        "default": None if callable(info["default"]) else info["default"],
    }
    return {key: value for key, value in schema.items() if value is not None}


def settings():
    """Found by their base class, wherever the package keeps them."""
    importlib.import_module("countersign.handlers")
    [found] = [one for one in BaseSettings.__subclasses__() if one.__module__.startswith("countersign")]
    return found.model_json_schema()


if __name__ == "__main__":
    described = {
        "python": {path: entry for module in sys.argv[1:] for path, entry in names(module)},
        "commands": dict(commands(program())),
        "settings": settings(),
    }
    json.dump(described, sys.stdout, default=str)
