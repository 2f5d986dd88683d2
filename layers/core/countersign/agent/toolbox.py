"""Which tools a model is shown: the everyday ones that its user can use, then those that it has asked for.

Being shown grants nothing. Any tool of the agent may be called by name, and the guard judges every call.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, get_args
from uuid import UUID

from countersign.agent import arguments, outline, registry, roster, small_models
from countersign.agent.tooling import Tier, Tool
from countersign.errors import Invalid
from countersign.identity.roles import Permission, Verb
from countersign.messages import _
from countersign.models.messages import Message, Reply, ToolCall, ToolSpec
from countersign.settings import settings
from countersign.tasks import Task
from countersign.workspace.access import Workspace

LOADER = "load_tools"
MIN_PASTED_ROWS = 3

EVERYDAY = (
    "query_data",
    "aggregate_data",
    "search_records",
    "get_record",
    "create_record",
    "update_record",
    "link_records",
    "delete_record",
    "get_change_history",
    "undo_change",
    "create_field",
    "update_field",
    "update_field_options",
    "create_view",
    "create_object",
    "create_relation",
    "build_workspace",
)

_FILE_NAME = re.compile(r"\.(csv|tsv|txt|xlsx?|ods)\b", re.IGNORECASE)
_SHARING = "update_table_config"  # it needs the same right as a shared view
_WRITING: tuple[Verb, ...] = ("create", "update", "delete")
_ANY_NEW_OBJECT = UUID(int=0)  # one that the same card creates has the role's default levels
_BEYOND_ANY_TARGET = ("object.create", "automation.manage")


def usable(workspace: Workspace, target: UUID | None = None) -> frozenset[str]:
    """The tools for which the user has the rights on some object, or an automation on its `target` object."""
    role = workspace.caller.role
    objects = [target] if target else [_ANY_NEW_OBJECT, *(obj.id for obj in workspace.objects())]
    levels = {verb: {role.level(verb, obj) for obj in objects} - {"none"} for verb in _WRITING}
    permissions = role.permissions

    def can_use(tool: Tool) -> bool:
        if tool.needs in get_args(Permission):
            confined = target and tool.tier is not Tier.READ and tool.needs in _BEYOND_ANY_TARGET
            return tool.needs in permissions and not confined
        if tool.tier is Tier.READ or (tool.personal and not target):
            return True
        for verb in (verb for verb in _WRITING if tool.needs == verb):
            # Everyone shares a layout, so it takes the right over all records.
            return "all" in levels[verb] if tool.restructures else bool(levels[verb])
        return any(levels.values()) or bool(permissions)

    return frozenset(name for name, tool in registry.all_tools().items() if can_use(tool))


def foreseen(workspace: Workspace, task: Task, context: str) -> list[str]:
    """Rarer tools that this turn is likely to need, which spares the call that would load them."""
    names_a_file = bool(_FILE_NAME.search(task.goal_description))
    signs = {
        "get_object_fields": outline.INCOMPLETE in context,
        "toggle_field_status": any(not field.active for field in workspace.fields_of_every_object()),
        "inspect_files": names_a_file,
        "import_records": names_a_file or task.goal_description.strip().count("\n") >= MIN_PASTED_ROWS,
    }
    return [name for name, sign in signs.items() if sign]


def shown(
    task: Task, allowed: frozenset[str], messages: Iterable[Message], likely: list[str]
) -> list[ToolSpec]:
    """A tool that the conversation has loaded or called is added at the end, so what precedes it stays cached."""
    tools = {name: tool for name, tool in roster.tools_of(task).items() if name in allowed}
    first = [name for name in _shown_first(task, tools) if name in tools]
    if _SHARING not in allowed:  # they can make only personal views, which is rare
        first = [name for name in first if not tools[name].personal]
    on_demand = [name for name in tools if name not in first]
    loaded = [name for name in dict.fromkeys([*likely, *_asked_for(messages)]) if name in on_demand]
    specs = _specs([tools[name] for name in first + loaded])
    own = [small_models.ANSWER] * small_models.chosen() + [_loader(on_demand)] * bool(on_demand)
    return [*specs[: len(first)], *own, *specs[len(first) :]]


def load(task: Task, allowed: frozenset[str], call: ToolCall) -> dict[str, Any]:
    """The loader's answer. The next request finds the names in the transcript."""
    tools = [name for name in roster.tools_of(task) if name in allowed]
    if found := [name for name in _names(call) if name in tools]:
        return {"loaded": found, "note": "Nothing has been done yet. Now call the tool."}
    raise Invalid("invalid_arguments", _("No such tool can be loaded.")).advising(
        f"names takes a list of these: {', '.join(tools)}."
    )


def _shown_first(task: Task, tools: dict[str, Tool]) -> list[str]:
    """A team's own tools are there to be used, and so is all of a deployed agent's short list."""
    if task.skill and len(tools) <= len(EVERYDAY) // 2:
        return list(tools)
    named = settings().model_tools.replace(",", " ").split()
    if chosen := list(small_models.TOOLS) if small_models.chosen() else named:
        return list(dict.fromkeys([*chosen, "build_workspace"]))
    return [*EVERYDAY, *(name for name, tool in tools.items() if not registry.is_built_in(tool))]


def _asked_for(messages: Iterable[Message]) -> list[str]:
    calls = (call for message in messages if isinstance(message, Reply) for call in message.calls)
    return [name for call in calls for name in (_names(call) if call.name == LOADER else [call.name])]


def _names(call: ToolCall) -> list[str]:
    names = arguments.mend(_loader([]).schema, call.arguments).get("names")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _loader(names: list[str]) -> ToolSpec:
    choice = {"type": "array", "items": {"type": "string", "enum": names}}
    schema = {"type": "object", "properties": {"names": choice}, "required": ["names"]}
    return ToolSpec(LOADER, "Get more tools, when none of the others fits.", schema)


def _specs(tools: list[Tool]) -> list[ToolSpec]:
    """Only the first tool that takes filters explains them."""
    explainer = next((tool for tool in tools if tool.takes_filters), None)
    specs = [tool.spec if tool is explainer else tool.brief_spec for tool in tools]
    if small_models.chosen():
        specs = list(map(small_models.trimmed, specs))
    return list(map(_markable, tools, specs))


def _markable(tool: Tool, spec: ToolSpec) -> ToolSpec:
    """The mark is listed as required so that a model decides on it. A call without it still runs."""
    if not arguments.takes_final(tool):
        return spec
    properties = {**spec.schema["properties"], arguments.FINAL: {"type": "boolean"}}
    required = [*spec.schema.get("required", []), arguments.FINAL]
    return replace(spec, schema={**spec.schema, "properties": properties, "required": required})
