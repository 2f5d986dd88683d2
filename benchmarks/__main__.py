"""`make bench`: each piece of work beside its peer, on one durable PostgreSQL. See docs/reference/benchmarks.md."""

import importlib
import multiprocessing
import os
import tempfile
from pathlib import Path

import click

from benchmarks.figures import HEADER
from countersign import installation
from countersign.local import demo
from countersign.local import stack as local_stack
from countersign.local.postgres import OWNER

GROUPS = [
    "turns",
    "rules",
    "cold_start",
    "model_calls",
    "queries",
    "computed",
    "imports",
    "archives",
    "contention",
    "large_values",
    "queue",
    "conversations",
    "console",
]


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option("--scale", default=1.0, help="Shrink every size by this factor, to try the benchmarks out.")
def main(groups, scale):
    """Measure the GROUPS, or all of them, and print a Markdown table."""
    os.environ.update(MODEL="offline", POWERTOOLS_METRICS_DISABLED="true")
    click.echo(HEADER)
    for group in groups or GROUPS:
        # A process keeps its first stack's clients and credentials.
        process = multiprocessing.get_context("fork").Process(target=_measure, args=[group, scale])
        process.start()
        process.join()
        if process.exitcode:
            raise click.ClickException(f"{group} failed.")


def _measure(group, scale):
    with tempfile.TemporaryDirectory() as folder, local_stack.running(Path(folder), port=0) as stack:
        installation.add_operator(stack.postgres.url(OWNER), demo.OPERATOR)
        for figure in importlib.import_module(f"benchmarks.{group}").measure(stack, scale):
            click.echo(figure)


if __name__ == "__main__":
    main()
