"""All that a version offers to programs, taken from the version itself."""

import hashlib
import json
import re
import subprocess
from pathlib import Path

import yaml

OFFERED_MODULES = [
    "countersign.agent.tooling",
    "countersign.errors",
    "countersign.handlers",
    "countersign.logs",
    "countersign.workspace.access",
    "countersign.workspace.drafts",
    "countersign.workspace.links",
    "countersign.workspace.lookup",
    "countersign.workspace.names",
    "countersign.workspace.records",
    "countersign.workspace.storage",
]

IMPORT = re.compile(r"^ *from (countersign[\w.]*) import (\([^)]+\)|.+)", re.MULTILINE)
TOOL = re.compile(r"^@(?:read|write)_tool\b.*?^def (\w+)", re.MULTILINE | re.DOTALL)
ERROR_ROW = re.compile(r"^\| (`.+?`) \|(.*?)\|", re.MULTILINE)


def served(admin):
    """What a running stack publishes."""
    openapi, frames = admin.get("/openapi.json"), admin.get("/frames.json")
    tools = {tool["name"]: tool for tool in admin.get("/tools")["items"]}
    routes = {
        f"{method.upper()} {path}": operation
        for path, methods in inlined(openapi["paths"], openapi).items()
        for method, operation in methods.items()
    }
    return {
        "requests": {route: _request(operation) for route, operation in routes.items()},
        "responses": {
            f"{route} {status}": _content(response)
            for route, operation in routes.items()
            for status, response in operation["responses"].items()
        },
        "tool arguments": {name: inlined(tool["input_schema"]) for name, tool in tools.items()},
        "tool results": {name: inlined(tool["output_schema"]) for name, tool in tools.items()},
        "client frames": _frames(frames["client"], "action"),
        "server frames": _frames(frames["server"], "type"),
    }


def importable(version, release):
    """What its package has. `python` is all that can be imported, and `offered` what is promised."""
    shown = _shown_imports(release) | _tool_paths(release)
    modules = sorted({*OFFERED_MODULES, *(path.rpartition(".")[0] for path in shown)})
    whole = tuple(f"{module}." for module in OFFERED_MODULES)
    script = Path(__file__).with_name("introspect.py")
    command = [version.programs / "python", "-P", script, *modules]
    found = json.loads(subprocess.check_output(command, env=version.environment()))
    return {
        "python": {path: entry["signature"] for path, entry in found["python"].items()},
        "offered": {
            path: entry["signature"]
            for path, entry in found["python"].items()
            if path in shown or (entry["own"] and path.startswith(whole))
        },
        "commands": found["commands"],
        "settings": {"settings": inlined(found["settings"])},
    }


def written(version):
    """What its files declare."""
    template = yaml.load((version.source / "template.yaml").read_text("utf-8"), yaml.BaseLoader)
    [errors] = version.source.glob("docs/**/errors.md")
    return {
        "template parameters": {"template": _template_parameters(template["Parameters"])},
        "template outputs": dict.fromkeys(template["Outputs"]),
        "error codes": {
            code: dict.fromkeys(re.findall(r"\b[45]\d\d\b", statuses))
            for codes, statuses in ERROR_ROW.findall(errors.read_text("utf-8"))
            for code in re.findall(r"`(\w+)`", codes)
        },
        "migrations": {
            file.name: hashlib.sha256(file.read_bytes()).hexdigest()
            for file in version.source.glob("layers/**/migrations/*.sql")
        },
    }


def inlined(node, document=None, within=()):
    """Put each definition where it is used, since its name is no part of the promise."""
    document = document or node
    if isinstance(node, list):
        return [inlined(item, document, within) for item in node]
    if not isinstance(node, dict):
        return node
    rest = {
        key: inlined(value, document, within) for key, value in node.items() if key not in ("$ref", "$defs")
    }
    if "$ref" not in node or node["$ref"] in within:  # a recursive definition is followed once
        return rest
    target = document
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return inlined(target, document, (*within, node["$ref"])) | rest


def _shown_imports(release):
    """What the release's manual, examples and functions import, as dotted paths."""
    patterns = ("README.md", "docs/**/*.md", "examples/**/*.py", "functions/**/*.py")
    return {
        f"{module}.{name}"
        for pattern in patterns
        for file in release.source.glob(pattern)
        for module, names in IMPORT.findall(file.read_text("utf-8"))
        for name in re.findall(r"(\w+)(?: as \w+)?", names)
    }


def _tool_paths(release):
    """A built-in tool's import path is part of its hash in the stored catalog."""
    return {
        f"countersign.agent.tools.{file.stem}.{name}"
        for file in release.source.glob("layers/core/countersign/agent/tools/*.py")
        for name in TOOL.findall(file.read_text("utf-8"))
    }


def _object(properties, required=()):
    return {"type": "object", "properties": properties, "required": list(required)}


def _request(operation):
    parts = {f"{one['in']} {one['name']}": one for one in operation.get("parameters", [])}
    if body := operation.get("requestBody"):
        parts["body"] = {**body, "schema": _content(body)}
    required = [name for name, part in parts.items() if part.get("required")]
    return _object({name: part["schema"] for name, part in parts.items()}, required)


def _content(message):
    return _object({media: one.get("schema", {}) for media, one in message.get("content", {}).items()})


def _frames(schema, tag):
    return {frame["properties"][tag]["const"]: frame for frame in inlined(schema)["oneOf"]}


def _template_parameters(parameters):
    def schema(parameter):
        numbers = {
            "MinValue": "minimum",
            "MaxValue": "maximum",
            "MinLength": "minLength",
            "MaxLength": "maxLength",
        }
        others = {"Type": "type", "Default": "default", "AllowedValues": "enum"}
        return {
            **{ours: float(parameter[key]) for key, ours in numbers.items() if key in parameter},
            **{ours: parameter[key] for key, ours in others.items() if key in parameter},
        }

    required = [name for name, parameter in parameters.items() if "Default" not in parameter]
    return _object({name: schema(parameter) for name, parameter in parameters.items()}, required)
