"""Write a report's mail in its reader's language: a table of its figures. All that people typed stays text."""

from datetime import date
from decimal import Decimal
from email.message import Message
from html import escape
from urllib.parse import quote

from babel.dates import format_date, format_skeleton, format_time

from countersign.messages import _, joined
from countersign.notifications import letters
from countersign.notifications.letters import plain
from countersign.settings import settings
from countersign.workspace.access import Workspace
from countersign.workspace.query.aggregates import Label
from countersign.workspace.structure import Object, View
from countersign.workspace.views import saved_filters
from countersign.workspace.views.plots import Grouping, Plot

_PERIODS = {"month": "yMMMM", "quarter": "yQQQ", "year": "y"}
_CELL = "padding: 4px 10px; border-bottom: 1px solid #ccc; text-align: start"


def compose(workspace: Workspace, address: str, view: View, plot: Plot) -> Message:
    say, reader = workspace.translate, workspace.caller
    obj, console = workspace.structure.get(Object, view.object_id), settings().console_url.rstrip("/")
    conditions = saved_filters.in_words(workspace, obj, view.filters, view.match)
    moment = workspace.now.astimezone(reader.zone)
    sentences = [
        _("{object}: {caption}", object=obj.name, caption=plot.caption),
        conditions and _("Conditions: {conditions}", conditions=conditions),
        _("Overall: {figure}", figure=_figure(plot, plot.value)),
        plot.capped and _("There are too many groups to show them all."),
    ]
    footer = _(
        "From the workspace {workspace}, as you could see it on {date} at {time} ({time_zone}).",
        workspace=plain(reader.tenant.name),
        date=format_date(moment, "long", reader.language),
        time=format_time(moment, "short", reader.zone, reader.language),
        time_zone=reader.time_zone,
    )
    rows = _rows(workspace, plot)
    content = letters.Content(
        subject=say(_("Report: {view}", view=plain(view.name))),
        paragraphs=[plain(say(sentence)) for sentence in sentences if sentence],
        link=(say(_("Open the chart")), f"{console}/#/objects/{obj.slug}/views/{quote(view.name, safe='')}"),
        footer=say(footer),
        opt_out=(say(_("Stop these emails")), f"{console}/#/notifications"),
        table=(_as_text(workspace, rows), _as_html(rows)) if plot.points else None,
    )
    return letters.compose(address, reader.language, content)


def _rows(workspace: Workspace, plot: Plot) -> list[list[str]]:
    """Return the headings, and then a row for each point."""
    if not plot.points:
        return []
    along, *across = plot.groupings
    series = [_label(workspace, across[0], label) for label in plot.series]
    rows = [[plain(along.name), *(series or [workspace.translate(_("Value"))])]]
    for point in plot.points:
        rows.append(
            [_label(workspace, along, point.group), *(_figure(plot, value) for value in point.values)]
        )
    return rows


def _label(workspace: Workspace, grouping: Grouping, label: Label) -> str:
    if not isinstance(label, str):
        return workspace.translate({None: _("(empty)"), True: _("Yes"), False: _("No")}[label])
    if not grouping.bucket:
        return plain(label)
    day, language = date.fromisoformat(label), workspace.caller.language
    if grouping.bucket in _PERIODS:
        return format_skeleton(_PERIODS[grouping.bucket], day, locale=language)
    return format_date(day, "long", language)


def _figure(plot: Plot, value: str | None) -> str:
    if value is None:
        return "—"
    return f"{Decimal(value):,f}{'%' * plot.percent} {plot.currency or ''}".strip()


def _as_text(workspace: Workspace, rows: list[list[str]]) -> str:
    """Each line names its figures, because columns do not line up in a mail's plain text."""
    (_corner, *series), *points = rows

    def named(name: str, value: str) -> str:
        return _("{name}: {value}", name=name, value=value)

    lines = (
        named(label, joined(map(named, series, figures), _("; ")) if series[1:] else figures[0])
        for label, *figures in points
    )
    return "\n".join(map(workspace.translate, lines))


def _as_html(rows: list[list[str]]) -> str:
    def heading(text: str, scope: str) -> str:
        return f'<th scope="{scope}" style="{_CELL}"><bdi>{escape(text)}</bdi></th>'

    def figure(text: str) -> str:
        return f'<td style="{_CELL}; white-space: nowrap"><span dir="ltr">{escape(text)}</span></td>'

    headings, *points = rows
    lines = ["".join(heading(text, "col") for text in headings)]
    lines += [heading(label, "row") + "".join(map(figure, figures)) for label, *figures in points]
    body = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f'<table style="border-collapse: collapse; font-size: 14px">\n{body}\n</table>'
