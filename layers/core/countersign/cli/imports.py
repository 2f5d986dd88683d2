import re
from pathlib import Path
from typing import Any

import click

from countersign.cli.server import Server, server_options

# The server's advice names the arguments of import_records.
_AS_OPTIONS = {
    r'on_error: "skip"': "--rejects FILE",
    r"In owners,": "With --owners OWNER=MEMBER,",
    r"In mapping, map": "With --map COLUMN=FIELD, map",
    r"In types,": "With --type COLUMN=TYPE,",
    r"the column in types, as (\w+)": r"the column in --type COLUMN=\1",
    r"to null(, or join them)?": "to nothing (--map COLUMN=)",
    r"its encoding,": "--encoding,",
    r"\b(match|add|header|date|decimal|phone)_(on|linked|options|row|order|mark|region)\b:?": r"--\1-\2",
}
_PAIRS = {"--map": "COLUMN=FIELD", "--type": "COLUMN=TYPE", "--owners": "OWNER=MEMBER"}


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--object", "name", required=True, metavar="NAME", help="Created if it does not exist.")
@click.option("--suggested", is_flag=True, help="Start from the suggested mapping, types and title.")
@click.option("--map", "pairs", multiple=True, metavar="COLUMN=FIELD", help="COLUMN= leaves a column out.")
@click.option("--type", "types", multiple=True, metavar="COLUMN=TYPE", help="The type of a new field.")
@click.option(
    "--owners", multiple=True, metavar="OWNER=MEMBER", help="Who takes an owner's records. Repeat it."
)
@click.option("--title", metavar="COLUMN", help="The column that names a new object's records.")
@click.option("--match-on", metavar="FIELD", help="Update the records that have the same value in it, or #.")
@click.option("--add-options", is_flag=True, help="Add the options that a select field lacks.")
@click.option("--add-linked", is_flag=True, help="Create linked records that are not found.")
@click.option(
    "--rejects",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Skip bad rows, and write them to this file.",
)
@click.option("--sheet", metavar="NAME", help="Which sheet of a workbook.")
@click.option("--header-row", type=click.IntRange(1), help="The row that names the columns.")
@click.option("--last-row", type=click.IntRange(1), help="The last row that is a record.")
@click.option("--encoding", metavar="NAME", help="Of a CSV file that is not Unicode, such as windows-1256.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 04-03-2026.")
@click.option("--decimal-mark", type=click.Choice([".", ","]), help="How to read 1,250.")
@click.option("--phone-region", metavar="CODE", help="Of phones with no country code, such as US.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@server_options
def command(
    server: Server,
    file: Path,
    name: str,
    pairs: tuple[str, ...],
    dry_run: bool,
    types: tuple[str, ...] = (),
    owners: tuple[str, ...] = (),
    suggested: bool = False,
    rejects: Path | None = None,
    **options: str | int | None,
) -> None:
    """Load a table into an object."""
    from countersign.cli.remote import screen, transfers
    from countersign.cli.remote.client import Client, Refused
    from countersign.text import check_text

    given = {option: value for option, value in options.items() if value}
    check_text(" ".join([name, *pairs, *types, *owners, *map(str, given.values())]))
    if rejects and rejects.exists():
        raise click.ClickException(f"{rejects} exists. Name a new file for the rejects.")
    chosen = {
        "mapping": dict(_pair("--map", pair) for pair in pairs),
        "types": dict(_pair("--type", pair) for pair in types),
        "owners": dict(_pair("--owners", pair) for pair in owners),
    }
    client = Client(server)
    args: dict[str, Any] = {"object": name, "file": transfers.upload(client, file), **given}

    def perform(doing: str, tool: str, **request: Any) -> dict[str, Any]:
        try:
            return transfers.perform(client, doing, f"/tools/{tool}", **request)
        except Refused as refused:
            for argument, option in _AS_OPTIONS.items():
                refused.advice = refused.advice and re.sub(argument, option, refused.advice)
            raise

    if suggested:
        reading = {
            key: args.get(key)
            for key in ("file", "object", "sheet", "header_row", "encoding", "phone_region")
        }
        found = perform("Reading", "inspect_files", json={"files": [reading]})["arguments"]
        # Which of several sheets is meant is for the user to say, and the import asks.
        args = {key: value for key, value in found.items() if key not in ("sheet", "also")} | args
        if args.get("match_on") == "#":
            args.get("mapping", {}).pop("#", None)
    args |= {key: args.get(key, {}) | entries for key, entries in chosen.items()}
    result = perform(
        "Checking" if dry_run else "Importing",
        "import_records",
        params={"dry_run": dry_run},
        json={**args, "on_error": "skip" if rejects else "refuse"},
    )
    if dry_run:
        click.echo(screen.line(result["label"]))
        screen.show_preview(result, margin="  ")
        screen.note("This was a dry run. Nothing was imported.")
        return
    for warning in result["warnings"]:
        screen.note(warning)
    if result["change"] is None:
        screen.note(f"{name} already has these values. Nothing was changed.")
    else:
        label = f"Imported {result['created']:,} record{'s' * (result['created'] != 1)} into {name}"
        updated = f", and updated {result['updated']:,}" if result.get("updated") else ""
        screen.show_receipt([{"label": label + updated, "change": result["change"]}])
    if rejects and result["rejects"]:
        transfers.save(client, f"/files/{result['rejects'][0]['file']}", rejects)
        screen.note(f"The skipped rows are in {rejects}.")


def _pair(option: str, pair: str) -> tuple[str, str | None]:
    column, equals, value = pair.rpartition("=")
    if not equals:
        raise click.ClickException(f"{option} takes {_PAIRS[option]}, not {pair!r}.")
    return column.strip(), value.strip() or None
