"""Every tool, found by looking in `countersign.agent.tools` and in the packages of `TOOL_MODULES`."""

import importlib
import pkgutil
from collections.abc import Iterator
from functools import cache

from countersign.agent.tooling import Tier, Tool
from countersign.approvals.tools import pick
from countersign.settings import settings

BUILT_IN = "countersign.agent.tools"


@cache
def all_tools() -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    packages = [BUILT_IN, *settings().tool_modules.replace(",", " ").split()]
    for tool in (tool for package in packages for tool in _declared_in(package)):
        if tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are named {tool.name}.")
    return dict(sorted(tools.items()))


def is_built_in(tool: Tool) -> bool:
    return tool.run.__module__.startswith(BUILT_IN)


def tools_of(agent: str) -> dict[str, Tool]:
    return {
        name: tool for name, tool in all_tools().items() if tool.tier is Tier.READ or agent in tool.agents
    }


def find(name: str, agent: str | None = None) -> Tool:
    return pick(name, tools_of(agent) if agent else all_tools())


def _declared_in(package_name: str) -> Iterator[Tool]:
    package = importlib.import_module(package_name)
    inside = pkgutil.walk_packages(getattr(package, "__path__", []), f"{package_name}.")
    for module in [package, *(importlib.import_module(found.name) for found in inside)]:
        yield from (value for value in vars(module).values() if isinstance(value, Tool))
