import json
import tomllib
from typing import Any, BinaryIO
from urllib.parse import quote

import click

from countersign.cli.server import Server, server_options

KIND = click.Choice(["tools", "toolsets", "skills"])
SECTIONS = ("toolsets", "skills", "marketplace")


@click.group("catalog")
def command() -> None:
    """Read and publish the tools, toolsets, skills and agents that all workspaces share."""


@command.command("list")
@click.argument("kind", type=click.Choice([*KIND.choices, "marketplace"]))
@server_options
def list_all(server: Server, kind: str) -> None:
    """List versions or marketplace entries, newest first."""
    from countersign.cli.remote import screen
    from countersign.cli.remote.client import Client

    for item in Client(server).every("/marketplace" if kind == "marketplace" else f"/catalog/{kind}"):
        click.echo(screen.line(_describe(item)))


@command.command()
@click.argument("file", type=click.File("rb"))
@server_options
def publish(server: Server, file: BinaryIO) -> None:
    """Publish the toolsets, skills and marketplace entries of a TOML file. It is safe to repeat."""
    from countersign.cli.remote.client import Client

    client = Client(server)

    def send(section: str, method: str, path: str, body: dict[str, Any]) -> str:
        plain = json.loads(json.dumps(body, default=str), parse_constant=str)  # TOML has dates and nan
        item = client.request(method, f"/operator/{path}", json=plain)
        click.echo(f"{section}: {_describe(item)}")
        return _name(item)

    # A code that the file defines means the file's version, which need not be the newest.
    toolsets, skills, entries = _read(file)
    published = {
        code: send("toolsets", "POST", "catalog/toolsets", {**toolset, "code": code})
        for code, toolset in toolsets.items()
    }
    for skill in skills.values():
        if isinstance(named := skill.get("toolsets"), list):
            skill["toolsets"] = [published.get(str(code), code) for code in named]
    published = {
        code: send("skills", "POST", "catalog/skills", {**skill, "code": code})
        for code, skill in skills.items()
    }
    for agent, entry in entries.items():
        code = entry.get("skill", agent)
        listing = {**entry, "skill": published.get(str(code), code)}
        send("marketplace", "PUT", f"marketplace/{quote(agent, safe='')}", listing)


@command.command()
@click.argument("kind", type=KIND)
@click.argument("reference", metavar="CODE@VERSION")
@click.argument("status", type=click.Choice(["published", "deprecated", "retired"]))
@click.option("--force", is_flag=True, help="Retire it although agents run it.")
@server_options
def mark(server: Server, kind: str, reference: str, status: str, force: bool) -> None:
    """Deprecate a version, publish it again, or retire it for good."""
    from countersign.cli.remote.client import Client
    from countersign.text import check_text

    check_text(reference)
    code, _, version = reference.partition("@")
    if not (code and version):
        raise click.BadParameter("name one version, as `catalog list` does.", param_hint="CODE@VERSION")
    path = f"/operator/catalog/{kind}/{quote(code, safe='')}/{quote(version, safe='')}"
    click.echo(_describe(Client(server).request("PUT", path, json={"status": status, "force": force})))


def _read(file: BinaryIO) -> list[dict[str, dict[str, Any]]]:
    try:
        document = tomllib.load(file)
    except (ValueError, RecursionError) as error:
        raise click.ClickException(f"The file is not TOML: {error}") from None
    sections = [document.pop(name, {}) for name in SECTIONS]
    tables = all(
        isinstance(section, dict) and all(isinstance(table, dict) for table in section.values())
        for section in sections
    )
    if document or not tables or not any(sections):
        expected = ", ".join(f"[{name}.CODE]" for name in SECTIONS)
        raise click.ClickException(f"The file must have tables of these kinds, and no others: {expected}.")
    return sections


def _name(item: dict[str, Any]) -> str:
    return f"{item['agent']} ({item['skill']})" if "agent" in item else f"{item['code']}@{item['version']}"


def _describe(item: dict[str, Any]) -> str:
    return f"{_name(item)} {item['status']}"
