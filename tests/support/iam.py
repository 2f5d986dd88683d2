"""IAM for the whole suite: each AWS call that a handler makes is held against its function's policy."""

import sys
from functools import cache

from botocore.client import BaseClient

from countersign.settings import settings
from countersign.tasks import invocations
from tests.support.template import Deployment

# Where IAM's action is not "<signing name>:<operation>".
ACTIONS = {
    "lambda:Invoke": "lambda:InvokeFunction",
    "execute-api:PostToConnection": "execute-api:ManageConnections",
    "bedrock:Converse": "bedrock:InvokeModel",
    "bedrock:ConverseStream": "bedrock:InvokeModelWithResponseStream",
    "s3:HeadObject": "s3:GetObject",
    "s3:ListObjectsV2": "s3:ListBucket",
}


def action_of(service_model, operation):
    named = f"{service_model.signing_name}:{operation}"
    return ACTIONS.get(named, named)


@cache
def _grants(function):
    return Deployment(MailSender="cards@acme.example").grants(function)


def _allowed(function, action, params):
    resources = [resource for granted, resource in _grants(function) if granted == action]
    if "Bucket" not in params:
        return bool(resources)
    bucket = "FilesBucket" if params["Bucket"] == settings().files_bucket else "EvidenceBucket"
    if "Key" not in params:
        return f"<{bucket}.Arn>" in resources
    key = f"<{bucket}.Arn>/{params['Key']}"
    return any(key.startswith(resource.removesuffix("*")) for resource in resources if resource.endswith("*"))


def watch(monkeypatch):
    """Returns a list that gains each call which a deployed function would be refused."""
    refused, call = [], BaseClient._make_api_call

    def checked(client, operation, params):
        function = getattr(invocations.current.get(None), "function_name", None)
        action = action_of(client.meta.service_model, operation)
        # A scripted model's line, or a custom tool's delivery, whose rights come from ToolPolicyArn.
        not_ours = sys._getframe(2).f_globals["__name__"].startswith(("tests.", "examples."))
        if function and not not_ours and not _allowed(function, action, params):
            refused.append((function, action))
        return call(client, operation, params)

    monkeypatch.setattr(BaseClient, "_make_api_call", checked)
    return refused
