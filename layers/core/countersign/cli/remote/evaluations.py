"""Follow an evaluation's run on the server, and put runs and certifications into words."""

import time
from collections.abc import Iterator
from pathlib import Path

import click

from countersign.cli.remote.client import Client, Json
from countersign.cli.remote.screen import line
from countersign.text import load_json

POLL_SECONDS = 0.5


def publish(client: Client, file: Path) -> Json:
    try:
        suite = load_json(file.read_bytes())
    except OSError as error:
        raise click.ClickException(line(f"Cannot read {file}: {error.strerror}.")) from None
    return client.request("POST", "/eval-suites", json=suite)


def follow(client: Client, run: Json, *, quietly: bool) -> Json:
    """Follow a run to its end, showing each case as it is judged. Ctrl-C cancels it."""
    path, shown = f"/eval-runs/{run['id']}", 0
    heading = (
        f"Run {run['id']}: {run['agent']} on {run['suite']} {run['suite_version']}, model {run['model']}"
    )
    click.echo(line(heading), err=quietly)
    try:
        while True:
            run = client.get(path)
            for case in [] if quietly else run["cases"][shown:]:
                click.echo(f"{'pass' if case['passed'] else 'FAIL'}  {line(case['case_id'])}")
                click.echo("".join(f"      {line(fault)}\n" for fault in case["faults"]), nl=False)
            if run["completed_at"]:
                return run
            shown = len(run["cases"])
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        return client.request("POST", f"{path}/cancel")
    except click.ClickException as error:
        raise click.ClickException(f"{error.message} Run {run['id']} may still finish.") from None


def summary(run: Json) -> str:
    if run["metrics"] is None:
        return f"The run stopped after {run['judged']} of {run['total']} cases."
    passed = round(run["score"] * run["total"])
    verdict = f"{'Passed' if run['passed'] else 'Failed'}: {passed} of {run['total']} cases passed"
    metrics = (f"  {name:<24} {share:.2f}" for name, share in run["metrics"].items())
    return "\n".join([line(f"{verdict} with model {run['model']}, for {run['cost_cents']} cents."), *metrics])


def certifications(client: Client, **filters: str) -> Iterator[Json]:
    while True:
        page = client.get("/certifications", **filters)
        yield from page["items"]
        if not page["next_cursor"]:
            return
        filters["cursor"] = page["next_cursor"]


def revoke_after(client: Client, run: Json) -> list[Json]:
    """Revoke the workspace's own certifications of the skill version that failed the run."""
    reason = f"It failed run {run['id']}."
    return [
        client.request("POST", f"/certifications/{held['id']}/revoke", json={"reason": reason})
        for held in list(certifications(client, agent=run["agent"]))
        if held["valid"]
        and (held["agent"], held["skill_version_id"]) == (run["agent"], run["skill_version_id"])
    ]


def describe(certification: Json) -> str:
    state = "Valid" if certification["valid"] else "Revoked" if certification["revoked_at"] else "Lapsed"
    holder = "the platform's"
    if certification["agent"]:
        holder = f"for {certification['agent']}, with model {certification['model']}"
    if expiry := certification["expires_at"]:
        holder += f", until {expiry[:10]}"
    reason = f": {why}" if (why := certification["revocation_reason"]) else ""
    return (
        f"{state} certification {certification['id']} of the skill {certification['skill']}, {holder}{reason}"
    )
