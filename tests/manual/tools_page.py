"""Remakes docs/reference/tools.md from the registry: python -m tests.manual.tools_page"""

from itertools import groupby

from countersign.agent import registry
from tests.support.manual import ROOT

PAGE = ROOT / "docs/reference/tools.md"

OPENING = """\
<!-- Generated: python -m tests.manual.tools_page -->
# Tools

The agents call these tools, and so can you. `POST /tools/{name}` runs one with no card, and `GET /tools` has their
full schemas. Each description is the one that the model reads, and a `?` marks an optional argument.

An agent runs a READ tool at once. A WRITE tool needs a card, unless a background task
[may act alone](../concepts/background-tasks.md#authority). A DANGER tool always needs a card, and is marked on it.

Each tool needs a [permission](../concepts/permissions.md#roles), or a level on the records of its `object`. Any member
may call a tool that needs `member`, and it checks their rights on whatever it touches.
"""


def text():
    lines = [OPENING]
    for group, tools in groupby(sorted(registry.all_tools().values(), key=_group), _group):
        lines += [
            f"## {group}\n",
            "| Tool | Tier | Needs | Arguments | Description |",
            "|---|---|---|---|---|",
        ]
        lines += [*map(_row, tools), ""]
    return "\n".join(lines)


def _group(tool):
    return tool.run.__module__.rpartition(".")[2].capitalize()


def _row(tool):
    required = tool.schema.get("required", [])
    optional = [f"{name}?" for name in tool.schema["properties"] if name not in required]
    arguments = ", ".join(f"`{name}`" for name in required + optional)
    description = tool.spec.description.replace("|", r"\|")
    return f"| `{tool.name}` | {tool.tier} | `{tool.needs}` | {arguments} | {description} |"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
