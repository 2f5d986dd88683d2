from pathlib import Path
from typing import Any

import click

from countersign.cli.server import Server, server_options


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--object", "name", required=True, metavar="NAME", help="Created if it does not exist.")
@click.option("--suggested", is_flag=True, help="Start from the suggested mapping, types and title.")
@click.option("--map", "pairs", multiple=True, metavar="COLUMN=FIELD", help="COLUMN= leaves a column out.")
@click.option("--type", "types", multiple=True, metavar="COLUMN=TYPE", help="The type of a new field.")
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
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@server_options
def command(
    server: Server,
    file: Path,
    name: str,
    pairs: tuple[str, ...],
    dry_run: bool,
    types: tuple[str, ...] = (),
    suggested: bool = False,
    rejects: Path | None = None,
    **options: str | int | None,
) -> None:
    """Load a table into an object."""
    from countersign.cli.remote import screen, transfers
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    given = {option: value for option, value in options.items() if value}
    check_text(" ".join([name, *pairs, *types, *map(str, given.values())]))
    if rejects and rejects.exists():
        raise click.ClickException(f"{rejects} exists. Name a new file for the rejects.")
    chosen = {
        "mapping": dict(_pair("--map", pair) for pair in pairs),
        "types": dict(_pair("--type", pair) for pair in types),
    }
    client = Client(server)
    args: dict[str, Any] = {"object": name, "file": transfers.upload(client, file), **given}
    if suggested:
        reading = {key: args.get(key) for key in ("file", "object", "sheet", "header_row", "encoding")}
        args = (
            transfers.perform(client, "Reading", "/tools/inspect_files", json={"files": [reading]})[
                "arguments"
            ]
            | args
        )
    args |= {key: args.get(key, {}) | entries for key, entries in chosen.items()}
    result = transfers.perform(
        client,
        "Checking" if dry_run else "Importing",
        "/tools/import_records",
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
        raise click.ClickException(
            f"{option} takes COLUMN={'FIELD' if option == '--map' else 'TYPE'}, not {pair!r}."
        )
    return column.strip(), value.strip() or None
