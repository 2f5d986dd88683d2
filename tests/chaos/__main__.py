"""`make chaos`. See docs/reference/chaos.md."""

import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from countersign import installation
from countersign.local import demo
from countersign.local import stack as local_stack
from countersign.local.postgres import OWNER
from countersign.logs import logger
from tests.chaos import letters
from tests.chaos.fleet import WarmParent
from tests.chaos.rounds import Round
from tests.conftest import pytest_configure as forget_own_settings
from tests.support.workspaces import Team

WRITES_FOR_A_RESTART = 100


@click.command()
@click.option("--seed", default=1, show_default=True)
@click.option("--writes", default=1000, show_default=True, help="Approved writes in the storm, at least.")
@click.option("--clients", default=10, type=click.IntRange(1, 24), show_default=True)
@click.option("--lease", default=4.0, type=click.FloatRange(1), show_default=True, help="In seconds.")
@click.option("--minutes", default=40.0, show_default=True, help="No turn starts later than this.")
@click.option("--short", is_flag=True, help="Sweep the commits with SIGKILL alone, not with SIGSTOP too.")
def main(seed, writes, clients, lease, minutes, short):
    """Approve writes while everything fails, then check that each happened exactly once."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    forget_own_settings()
    os.environ["TOOL_MODULES"] = letters.__name__
    folder, began = Path(tempfile.mkdtemp(prefix="countersign-chaos-")), time.monotonic()
    print(f"Seed {seed}, {clients} clients, {os.cpu_count()} cores. A failed round is kept in {folder}.")
    logger.setLevel("CRITICAL")  # the gateway would log each invocation that is killed
    with (
        local_stack.running(folder, port=0) as stack,
        closing(WarmParent(folder / "functions.log", lease)) as parent,
    ):
        installation.add_operator(stack.postgres.url(OWNER), demo.OPERATOR)
        chaos = Round(stack, parent, [Team(stack) for _ in range(clients)], folder, seconds=minutes * 60)
        with chaos.running(tick_seconds=lease / 2):
            sweep = chaos.sweep([signal.SIGKILL] if short else [signal.SIGKILL, signal.SIGSTOP])
            _show("Commits swept", _commits(sweep))
            storm = chaos.storm(seed, writes, restarts=max(writes // WRITES_FOR_A_RESTART, 2))
        verdict = chaos.verdict()
    _show("Faults in the sweep", dict(sorted(sweep.struck.items())))
    _show("Faults in the storm", dict(sorted(storm.struck.items())))
    _show("Cards", verdict.choices)
    _show("Failed turns", verdict.failures)
    _show("Direct calls made", verdict.direct.made)
    _show("Direct calls refused", verdict.direct.refusals)
    totals = {
        "turns": verdict.turns,
        "of them, proposals": verdict.proposals,
        "approved writes": len(verdict.approved),
        "of them, effects applied": verdict.effects,
    }
    _show(
        "Verdict",
        totals
        | {"stale or busy": len(verdict.refused), "abandoned openly": len(verdict.abandoned)}
        | verdict.counts,
    )
    for count in verdict.counts:
        for culprit in sorted(map(str, getattr(verdict, count)))[:10]:
            print(f"  {count}: {culprit}")
    if chaos.out_of_time:
        sys.exit(f"FAILED: the round did not finish in {minutes:g} minutes.")
    if not sweep.boundaries:
        sys.exit("FAILED: the sandboxes reported no commit, so none was struck.")
    if not verdict.clean:
        sys.exit("FAILED")
    shutil.rmtree(folder)
    print(f"Passed in {time.monotonic() - began:.0f} s.")


def _commits(sweep):
    """How many of each function's commits were struck on both sides."""
    return {site: number for site, number, side in sweep.boundaries if side == "after"}


def _show(title, figures):
    print(f"\n{title}", *(f"{figure:>7,}  {name}" for name, figure in figures.items()), sep="\n", flush=True)
    if not figures:
        print("   none")


main(prog_name="make chaos")
