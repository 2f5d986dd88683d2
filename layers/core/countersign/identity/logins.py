"""Logins in the stack's own Cognito user pool.

A login's name is the address that its password is sent to, so nobody can make a login under another's name.
"""

import re

from botocore.exceptions import BotoCoreError, ClientError

from countersign import aws
from countersign.errors import Conflict, Invalid, Unavailable
from countersign.logs import log_failure
from countersign.messages import _
from countersign.settings import settings

WORKSPACE = "custom:workspace"  # set at creation, and never writable
ADDRESS = re.compile(r"[a-z0-9._%+'-]+@[a-z0-9-]+(\.[a-z0-9-]+)+")
MAX_CHARACTERS = 128


def check_address(user: str) -> None:
    # Cognito puts the name in tokens in lower case, so a member spelled otherwise could never sign in.
    if len(user) > MAX_CHARACTERS or not ADDRESS.fullmatch(user):
        raise Invalid(
            "invalid_request",
            _(
                "The user id must be an email address in lower case, of at most {limit} characters.",
                limit=MAX_CHARACTERS,
            ),
            limit=MAX_CHARACTERS,
        )


def provide(user: str, workspace: str | None) -> None:
    """Create the login, which emails a temporary password. One that was never used gets a new password."""
    check_address(user)
    try:
        _provide(user, workspace)
    except (BotoCoreError, ClientError) as error:
        log_failure("The user pool failed", error)
        raise Unavailable("sign_in_unavailable", _("The login could not be created. Try again.")) from None


def _provide(user: str, workspace: str | None) -> None:
    pool = aws.client("cognito-idp")
    login = {"UserPoolId": settings().user_pool_id, "Username": user}
    try:
        found = pool.admin_get_user(**login)
    except pool.exceptions.UserNotFoundException:
        wanted = {"email": user, "email_verified": "true", WORKSPACE: workspace}
        attributes = [{"Name": name, "Value": value} for name, value in wanted.items() if value]
        pool.admin_create_user(**login, UserAttributes=attributes, DesiredDeliveryMediums=["EMAIL"])
        return
    if workspace and {"Name": WORKSPACE, "Value": workspace} not in found["UserAttributes"]:
        raise Conflict(
            "login_taken", _("This address has a login that is not for this workspace. Use another.")
        )
    if found["UserStatus"] == "FORCE_CHANGE_PASSWORD":
        pool.admin_create_user(**login, MessageAction="RESEND", DesiredDeliveryMediums=["EMAIL"])
