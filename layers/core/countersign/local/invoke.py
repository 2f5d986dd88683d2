"""`make invoke`: hand one of events/ to `sam local invoke`, with the dev stack's settings and a demo user."""

import json
import os
import shlex
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import click
import httpx2

from countersign.errors import Problem
from countersign.handlers import Event
from countersign.local import sample_events
from countersign.local.private_files import write_private
from countersign.settings import Settings

EVENTS = Path("events")
FROM_THE_SHELL = ("MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY")


def _json_object(text: str) -> dict[str, Any]:
    fields = json.loads(text)
    if not isinstance(fields, dict):
        raise ValueError("it must be a JSON object")
    return fields


@click.command()
@click.argument("name", metavar="EVENT")
@click.option("--as", "user", default="admin", show_default=True, help="A demo user.")
@click.option("--message", help="What to say, in a chat event.")
@click.option("--route", metavar='"METHOD /PATH"', help="Another route, in a REST event.")
@click.option("--body", type=_json_object, metavar="JSON", help="Fields to add to the body, or to replace.")
@click.option(
    "--data-dir", default=".countersign", type=Path, show_default=True, help="The dev stack's folder."
)
@click.option("--sam", default="sam", show_default=True, help="The SAM CLI's command.")
def main(
    name: str,
    user: str,
    message: str | None,
    route: str | None,
    body: dict[str, Any] | None,
    data_dir: Path,
    sam: str,
) -> None:
    """Invoke a built function with events/EVENT.json. The ids in its answer go into the next event."""
    event, access, ids_file = _load(name), _dev_stack(data_dir), data_dir / "invoke.json"
    ids = json.loads(ids_file.read_bytes()) if ids_file.exists() else {}
    fields = {**(body or {}), **({} if message is None else {"message": message})}
    try:
        event = sample_events.with_route(event, route) if route else event
        event = sample_events.with_fields(event, fields) if fields else event
        event = sample_events.filled(event, {**ids, **_identity(access, user)})
    except Problem as problem:
        raise click.ClickException(problem.message) from None
    answer = _invoke(sam, sample_events.function_of(name), event, access["container_settings"])
    click.echo(json.dumps(answer, indent=2, ensure_ascii=False))
    if turn := sample_events.turn_in(answer):
        write_private(ids_file, json.dumps(sample_events.ids_of(turn)))
    if isinstance(answer, dict) and "errorMessage" in answer:
        raise click.ClickException("The function failed.")


def _load(name: str) -> Event:
    names = sorted(file.stem for file in EVENTS.glob("*.json"))
    if name not in names:
        raise click.ClickException(f"There is no event {name}. There are: {', '.join(names)}.")
    event: Event = json.loads((EVENTS / f"{name}.json").read_bytes())
    return event


def _dev_stack(folder: Path) -> dict[str, Any]:
    file = folder / "dev.json"
    access: dict[str, Any] = json.loads(file.read_bytes()) if file.exists() else {}
    if not access.get("container_settings"):
        raise click.ClickException(
            f"No dev stack in {folder} is open to containers. Start one with `make dev CONTAINER_ADDRESS=IP`."
        )
    return access


def _identity(access: dict[str, Any], user: str) -> dict[str, str]:
    """Give the user's token, and what the authorizer would tell a socket's later events about them."""
    if not (token := access["tokens"].get(user)):
        raise click.ClickException(f"There is no demo user {user}. There are: {', '.join(access['tokens'])}.")
    headers = {"Authorization": f"Bearer {token}"}
    try:
        answer = httpx2.get(f"{access['http_url']}/me", headers=headers, trust_env=False, timeout=30)
    except httpx2.TransportError:
        raise click.ClickException(f"The dev stack at {access['http_url']} does not answer.") from None
    if answer.is_error:  # the operator is in no workspace
        return {"token": token}
    me = answer.json()
    return {
        "token": token,
        "actor_id": me["id"],
        "tenant_id": me["workspace"]["id"],
        "expires_at": str(int(datetime.fromisoformat(me["token_expires_at"]).timestamp())),
    }


def environment(container_settings: dict[str, str]) -> dict[str, str]:
    """Give the functions these settings and blank the rest, whose values name resources that exist only on AWS."""
    ours = [name.upper() for name in Settings.model_fields if not name.startswith("aws_")]
    chosen = {name: os.environ[name] for name in FROM_THE_SHELL if name in os.environ}
    return {**dict.fromkeys(ours, ""), **chosen, **container_settings}


def _invoke(sam: str, function: str, event: Event, container_settings: dict[str, str]) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as variables:  # private: it holds passwords
        json.dump({"Parameters": environment(container_settings)}, variables)
        variables.flush()
        command = [
            *shlex.split(sam),
            "local",
            "invoke",
            function,
            "--env-vars",
            variables.name,
            "--event",
            "-",
        ]
        try:
            done = subprocess.run(
                command, input=json.dumps(event).encode(), stdout=subprocess.PIPE, check=False
            )
        except FileNotFoundError:
            raise click.ClickException(f"Cannot run {sam}. Install the AWS SAM CLI.") from None
    if done.returncode or not done.stdout.strip():
        raise click.ClickException("`sam local invoke` gave no answer.")
    return sample_events.readable(json.loads(done.stdout.splitlines()[-1]))


if __name__ == "__main__":
    main(prog_name="make invoke")
