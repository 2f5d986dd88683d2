import json
from pathlib import Path
from typing import Any

import click

from countersign.cli.server import Server, server_options


@click.command("eval")
@click.argument("suite", default="crm")
@click.option("--version", help="Of a published suite.  [default: the newest]")
@click.option("--agent", default="units", show_default=True)
@click.option(
    "--skill-version", metavar="VERSION", help="Of a deployed agent.  [default: the one that it has]"
)
@click.option("--case", "cases", multiple=True, metavar="ID", help="Only this case, or those with this tag.")
@click.option("--max-cost-cents", type=int, metavar="N", help="For the whole run.")
@click.option("--certify", is_flag=True, help="If the run passes, certify the agent's skill version.")
@click.option(
    "--revoke", is_flag=True, help="If the run does not pass, revoke the agent's certifications of it."
)
@click.option("--json", "as_json", is_flag=True, help="Print the run as JSON.")
@server_options
def command(
    server: Server,
    suite: str,
    cases: tuple[str, ...],
    certify: bool,
    revoke: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run a suite against the configured model. It exits with 1 unless the run passes.

    SUITE is a published suite's name, or a .json file, which is published first.
    """
    from countersign.cli.remote import evaluations, screen
    from countersign.cli.remote.client import Client, Refused
    from countersign.text import check_text

    if certify and cases:
        raise click.UsageError("--certify needs the whole suite, so it cannot go with --case.")
    check_text(" ".join([suite, *cases, *map(str, options.values())]))
    client = Client(server)
    if suite.endswith(".json"):
        if options["version"]:
            raise click.UsageError("A file names its own version, so it cannot go with --version.")
        published = evaluations.publish(client, Path(suite))
        suite, options["version"] = published["name"], published["version"]
    run = client.request("POST", "/eval-runs", json={**options, "suite": suite, "cases": cases or None})
    run = evaluations.follow(client, run, quietly=as_json)
    click.echo(json.dumps(run, indent=2) if as_json else evaluations.summary(run))
    if run["error"]:
        raise Refused(run["error"])
    changed = []
    if certify and run["passed"]:
        changed = [client.request("POST", "/certifications", json={"run": run["id"]})]
    if revoke and run["passed"] is False:
        changed = evaluations.revoke_after(client, run)
    for certification in changed:
        click.echo(screen.line(evaluations.describe(certification)), err=as_json)
    if not run["passed"]:
        raise SystemExit(1)
