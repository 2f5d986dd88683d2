import logging
import time

import click
from pydantic import ValidationError


@click.command("doctor")
def command() -> None:
    """Try the model that this environment configures, and say what is wrong. It needs no server or database."""
    from countersign import models
    from countersign.logs import logger
    from countersign.models import checkup

    logger.setLevel(logging.ERROR)  # a refusal is part of the report
    try:
        model = models.configured_model()
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])).upper()}: {fault['msg']}." for fault in error.errors())
        raise click.ClickException(" ".join(faults)) from None
    if model.name == "offline":
        click.echo(
            "MODEL is offline, which is not a language model. Set it to bedrock:<model id> or openai:<name>."
        )
        return
    click.echo(f"Trying {model.name} with two requests. A local model can take minutes over the second.")
    began = time.monotonic()
    try:
        for passed in checkup.run(model):
            click.secho(f"✓ {passed} ({time.monotonic() - began:.1f} s)", fg="green")
            began = time.monotonic()
    except checkup.Fault as fault:
        raise click.ClickException(str(fault)) from None
    click.echo("The model works.")
