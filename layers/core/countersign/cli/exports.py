from pathlib import Path

import click

from countersign.cli.server import Server, server_options


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option("--object", "name", required=True, metavar="NAME")
@click.option("--view", metavar="NAME", help="Only this view's records and columns, in its order.")
@click.option("--all-columns", is_flag=True, help="With record numbers and owners, to import it back.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@server_options
def command(
    server: Server, file: Path, name: str, view: str | None, force: bool, all_columns: bool = False
) -> None:
    """Write an object's records to a CSV file, or to a workbook if FILE ends in .xlsx."""
    from countersign.cli.remote import screen, transfers
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    check_text(f"{name} {view}")
    if file.exists() and not force:
        raise click.ClickException(f"{file} exists. Pass --force to replace it.")
    client = Client(server)
    kind = "xlsx" if file.suffix.lower() == ".xlsx" else "csv"
    asked = {"object": name, "view": view, "all_columns": all_columns, "format": kind}
    result = transfers.perform(client, "Exporting", "/exports", json=asked)
    transfers.save(client, f"/files/{result['file']}", file)
    click.echo(
        screen.line(f"Exported {result['records']:,} record{'s' * (result['records'] != 1)} to {file}")
    )
