"""The charts of a turn. They are drawn from its stored tool results, and never from what the model said."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from countersign.agent import arguments
from countersign.agent.tools.queries import AggregateData, aggregate_data
from countersign.agent.tools.views import draw_chart
from countersign.agent.transcript import TurnLog
from countersign.approvals.reader import Reader
from countersign.errors import Problem
from countersign.models.messages import ToolCall
from countersign.workspace.query import aggregates, paths
from countersign.workspace.query.aggregates import Aggregate, Label
from countersign.workspace.structure import ChartType, Field
from countersign.workspace.views import plots
from countersign.workspace.views.plots import Axis, Plot

MAX_CHARTS = 4  # of one turn. The last ones are the nearest to its answer

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def of_turn(log: TurnLog, reader: Reader) -> list[Plot]:
    return list(_drawn(log, reader))[-MAX_CHARTS:]


def _drawn(log: TurnLog, reader: Reader) -> Iterator[Plot]:
    for step in log.steps:
        for position, result in sorted(step.results.items()):
            if result.error_code:
                continue
            with suppress(
                ValueError, ArithmeticError
            ):  # an erasure may have rewritten the call or its result
                if result.tool == draw_chart.name:
                    yield Plot(**result.content | ({"capped": True} if "cut" in result.content else {}))
                elif result.tool == aggregate_data.name and not _DAY.match(str(result.content.get("value"))):
                    yield _of_aggregate(step.reply.calls[position - 1], result.content, reader)


def _of_aggregate(call: ToolCall, stored: dict[str, Any], reader: Reader) -> Plot:
    asked = AggregateData(**arguments.of_call(aggregate_data, call))
    result = Aggregate(**_with_nulls(stored) | {"currency": stored.get("currency")})
    result.groups_capped |= "cut" in stored

    def axis(name: str, labels: set[Label]) -> Axis:
        options = field.options if (field := _field(reader, asked.object, name)) else ()
        in_order = [option.name for option in options if option.name in labels]
        return Axis(name, asked.bucket if _are_days(labels) else None, in_order)

    outer = {group.group for group in result.groups}
    inner = {part.group for group in result.groups for part in group.subgroups or []}
    axes = list(map(axis, aggregates.groupings(asked.group_by), (outer, inner)))
    over_time = len(axes) == 1 and axes[0].bucket
    kind: ChartType = "line" if over_time else "bar" if axes else "figure"
    measured = _field(reader, asked.object, result.field)
    return plots.arrange(reader.language, kind, asked.object, asked, measured, axes, result)


def _field(reader: Reader, object_name: str, name: str | None) -> Field | None:
    """Return the field that has this name now, if any. It gives an order or a unit, and never a figure."""
    with suppress(Problem):
        if name and (workspace := reader.workspace):
            column = paths.path(workspace, workspace.object(object_name), name).column
            return column if isinstance(column, Field) else None
    return None


def _with_nulls(stored: dict[str, Any]) -> dict[str, Any]:
    """A result is stored as the model was given it, which is without its nulls."""
    parts = {key: [*map(_with_nulls, stored[key])] for key in stored.keys() & {"groups", "subgroups"}}
    return {"group": None, "value": None, **stored, **parts}


def _are_days(labels: set[Label]) -> bool:
    named = [str(label) for label in labels if label is not None]
    return bool(named) and all(map(_DAY.fullmatch, named))
