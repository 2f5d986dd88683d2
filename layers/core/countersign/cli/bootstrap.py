import json
from typing import Any

import click

from countersign.cli.remote.screen import line, with_advice
from countersign.messages import LANGUAGES


@click.command("bootstrap")
@click.option("--stack", default="countersign", show_default=True, help="The CloudFormation stack's name.")
@click.option("--workspace", required=True, help="The workspace's id, as tokens will name it.")
@click.option("--admin", required=True, metavar="USER", help="Its admin. With Cognito, an email address.")
@click.option("--operator", required=True, metavar="USER", help="The platform's operator, best no member.")
@click.option("--name", help="The workspace's display name.")
@click.option(
    "--region", help="The workspace's country, such as SA. AWS_DEFAULT_REGION says where the stack is."
)
@click.option("--time-zone", help="Such as Asia/Riyadh.")
@click.option("--language", type=click.Choice(LANGUAGES))
def command(stack: str, workspace: str, admin: str, operator: str, **changes: str | None) -> None:
    """Create a deployed stack's operator, first workspace and admin, with your AWS credentials."""
    request = {"workspace": workspace, "admin": admin, "operator": operator, "changes": changes}
    answer = _invoke(f"{stack}-migrate", {"bootstrap": request})
    if error := answer.get("error"):
        raise click.ClickException(
            with_advice(line(f"{error['message']} [{error['code']}]"), error.get("advice"))
        )
    click.echo(f"{admin} is an admin of {workspace}, and {operator} is an operator.")
    if answer["logins"]:
        click.echo(
            "Whoever has not signed in yet was emailed the console's address and a temporary password."
        )


def _invoke(function: str, event: dict[str, Any]) -> Any:
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    from countersign import aws

    # A retry would send a second email.
    no_retries = Config(read_timeout=120, retries={"total_max_attempts": 1})
    try:
        client = aws.session().client("lambda", config=no_retries)
        response = client.invoke(FunctionName=function, Payload=json.dumps(event))
    except (BotoCoreError, ClientError) as error:
        raise click.ClickException(f"Cannot invoke {function}: {error}") from None
    if "FunctionError" in response:
        raise click.ClickException(f"{function} failed. Its log says why.")
    return json.load(response["Payload"])
