"""The `countersign` command. Each module here that has a `command` adds it."""

import importlib
import pkgutil
from typing import Any

import click

from countersign.cli.remote.screen import with_advice
from countersign.errors import Problem


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Problem as problem:
            raise click.ClickException(
                with_advice(f"{problem.message} [{problem.code}]", problem.advice)
            ) from None


def main() -> None:
    program()()


def program() -> click.Group:
    modules = [
        importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")
    ]
    commands = [module.command for module in modules if hasattr(module, "command")]
    group = _Commands(
        "countersign", commands, help="A chat agent that changes a CRM only with a person's sign-off."
    )
    with_version = click.version_option(package_name="countersign", message="%(package)s %(version)s")
    return with_version(group)
