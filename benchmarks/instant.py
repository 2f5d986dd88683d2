"""A model and an AWS that answer at once, so that what is left is Countersign's own time."""

import json
from contextlib import contextmanager
from unittest.mock import patch
from uuid import uuid4

from botocore.awsrequest import AWSResponse

from countersign import aws, models
from countersign.models.messages import Reply, ToolCall, UserMessage
from countersign.settings import settings


class InstantModel:
    """It answers each message by creating one deal of that name."""

    name = "instant"

    def reply(self, request, on_text):
        if isinstance(last := request.messages[-1], UserMessage):
            arguments = {"object": "Deals", "values": {"Name": last.text}}
            return Reply(calls=[ToolCall(id=uuid4().hex, name="create_record", arguments=arguments)])
        on_text("Done.")
        return Reply(text="Done.")


def model():
    return patch.object(models, "configured_model", InstantModel)


def signed_in(team):
    """What API Gateway passes on to a socket's events, once the authorizer has checked the admin's token."""
    asking = {"type": "REQUEST", "methodArn": "arn", "queryStringParameters": {"token": team.admin.token}}
    allowed = team.stack.functions.call("chat", asking)
    return {**allowed["context"], "principalId": allowed["principalId"]}


def message_event(granted, connection_id, **frame):
    context = {"eventType": "MESSAGE", "connectionId": connection_id, "authorizer": granted}
    return {"requestContext": context, "body": json.dumps(frame)}


class _NoBody:
    def stream(self):
        return iter(())


@contextmanager
def answering_aws():
    """The SDK builds and signs each request as usual, and is answered without a network. Gives what it sent."""
    invoked, posted = [], []
    hooks = [
        (aws.client("lambda"), invoked, 202),
        (aws.client("apigatewaymanagementapi", settings().websocket_endpoint), posted, 200),
    ]
    for client, sent, status in hooks:

        def answer(request, sent=sent, status=status, **_):
            sent.append(json.loads(request.body))
            return AWSResponse(request.url, status, {}, _NoBody())

        client.meta.events.register("before-send", answer, unique_id="instant")
    try:
        yield invoked, posted
    finally:
        for client, _, _ in hooks:
            client.meta.events.unregister("before-send", unique_id="instant")
