import threading
import time

import psycopg
import pytest
from aws_lambda_powertools.utilities.parameters import GetParameterError
from werkzeug import Response

from countersign import handlers, installation
from countersign.api.cloudformation import SECONDS_TO_ANSWER
from countersign.errors import Conflict
from countersign.local.functions import Context
from countersign.local.postgres import APPLICATION, OWNER
from tests.support.loopback import serving

IDS = {"StackId": "stack", "RequestId": "request", "LogicalResourceId": "Migration"}


class CloudFormation:
    def __init__(self):
        self.answers, self.outages, self.answered = [], 0, threading.Event()

    def respond(self, request):
        if self.outages:
            self.outages -= 1
            return Response(status=503)
        as_signed = (request.method, request.content_type or "", request.query_string) == (
            "PUT",
            "",
            b"Signature=a%2Fb",
        )
        if not as_signed or request.content_length > 4096:
            return Response(status=403)
        self.answers.append(request.get_json(force=True))
        self.answered.set()
        return Response()

    def ask(self, kind, seconds=900, **fields):
        event = {"RequestType": kind, "ResponseURL": f"{self.url}/answer?Signature=a%2Fb", **IDS, **fields}
        handlers.migrate(event, Context("migrate", time.monotonic() + seconds))
        [answer] = self.answers
        return answer


@pytest.fixture
def cloudformation():
    fake = CloudFormation()
    with serving(fake.respond) as fake.url:
        yield fake


def failing(monkeypatch, error):
    def install(*urls):
        raise error

    monkeypatch.setattr(installation, "install", install)


def test_an_update_migrates_and_keeps_the_physical_id(team, cloudformation):
    team.tamper("UPDATE identity.agent_type_catalog SET skill_version_id = NULL WHERE code = 'units'")
    answer = cloudformation.ask("Update", PhysicalResourceId="first")
    assert answer == {**IDS, "Status": "SUCCESS", "Reason": "", "PhysicalResourceId": "first"}
    assert (
        team.count("identity.agent_type_catalog WHERE code = 'units' AND skill_version_id IS NOT NULL") == 1
    )


def test_a_database_that_cannot_be_verified_fails_the_stack_with_the_cause(stack, cloudformation, configure):
    url = stack.postgres.url(OWNER)
    configure(OWNER_DATABASE_URL=f"{url}?sslmode=verify-full")
    answer = cloudformation.ask("Create")
    assert (answer["Status"], answer["PhysicalResourceId"]) == ("FAILED", "schema")
    assert "SSL was required" in answer["Reason"]
    assert url.split(":")[2].partition("@")[0] not in answer["Reason"]


def test_an_owner_without_a_right_is_told_which(stack, cloudformation, configure):
    configure(OWNER_DATABASE_URL=stack.postgres.url(APPLICATION))
    assert cloudformation.ask("Create")["Reason"].startswith(
        "The database refused: permission denied for database"
    )


def test_settings_that_do_not_load_are_answered_too(cloudformation, configure):
    configure(DATABASE_POOL_SIZE=1)
    assert cloudformation.ask("Create")["Reason"].startswith("ValidationError. See request")


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (Conflict("migration_changed", "تغيّر " * 2000), "تغيّر"),
        (ValueError("Salary 9100"), "ValueError."),
        (psycopg.errors.ProgramLimitExceeded("Salary 9100"), "ProgramLimitExceeded."),
        (psycopg.OperationalError("failed to resolve host 'db.example'"), "failed"),
        (psycopg.errors.ConnectionTimeout("connection timeout expired"), "connection"),
        (GetParameterError("Access to KMS is not allowed"), "Access"),
    ],
    ids=["ours", "another's", "a statement's", "no such host", "no route", "secret"],
)
def test_a_failure_gives_a_short_reason_with_no_data(cloudformation, monkeypatch, error, reason):
    failing(monkeypatch, error)
    answer = cloudformation.ask("Create")
    assert (answer["Status"], answer["Reason"].split()[0]) == ("FAILED", reason)
    assert "Salary" not in answer["Reason"]


def test_delete_touches_nothing_and_its_answer_outlasts_an_outage(cloudformation, monkeypatch):
    failing(monkeypatch, AssertionError())
    cloudformation.outages = 1
    assert cloudformation.ask("Delete", PhysicalResourceId="schema")["Status"] == "SUCCESS"


def test_work_that_nears_the_timeout_is_answered_once_as_failed(cloudformation, monkeypatch):
    monkeypatch.setattr(installation, "install", lambda *urls: cloudformation.answered.wait(30))
    answer = cloudformation.ask("Create", seconds=SECONDS_TO_ANSWER + 0.05)
    assert (answer["Status"], "timeout" in answer["Reason"]) == ("FAILED", True)
