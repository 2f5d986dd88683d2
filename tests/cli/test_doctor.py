import pytest
from click.testing import CliRunner

from countersign import cli
from countersign.logs import logger
from countersign.models.checkup import COUNT
from tests.support.fake_bedrock import FakeBedrock
from tests.support.fake_openai import KEY, FakeOpenAI
from tests.support.fake_provider import REQUEST_ID
from tests.support.providers import serving

FIRST = {"reasoning": "Count first.", "calls": [["count_records", {"object": "Deals"}]]}
SECOND = {"calls": [["save_count", {"count": COUNT}]]}


def doctor():
    level = logger.log_level
    result = CliRunner(catch_exceptions=False).invoke(cli.program(), ["doctor"])
    logger.setLevel(level)
    return result.exit_code, result.output


@pytest.mark.parametrize(("kind", "family"), [(FakeBedrock, "claude"), (FakeOpenAI, "gemini")])
def test_a_model_that_makes_both_calls_works(configure, kind, family):
    with serving(kind, configure, family=family) as fake:
        fake.will(FIRST, SECOND)
        status, output = doctor()
    assert (status, output.count("✓")) == (0, 2)


@pytest.mark.parametrize(("context", "expected"), [(4096, 1), (16384, 0)])
def test_m7_a_context_that_silently_cuts_an_ordinary_request_is_found(configure, context, expected):
    with serving(FakeOpenAI, configure, family="ollama") as fake:
        fake.context = context
        fake.will(FIRST, SECOND)
        status, output = doctor()
    assert (status, "OLLAMA_CONTEXT_LENGTH" in output) == (expected, bool(expected))


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        (["There are many."], "--jinja"),
        ([{"calls": [["count_records", "{object"]]}], "could not be read"),
        ([FIRST, {"calls": [["save_count", {"count": 1}]]}], "did not use the first call's result"),
        ([FIRST, {"status": 400, "message": "request exceeds the available context size"}], "-c 16384"),
        ([{"status": 408}], "MODEL_TIMEOUT_SECONDS, which is 120"),
        ([{"status": 401, "message": KEY}], "OPENAI_API_KEY"),
        ([{"status": 400, "error": "odd"}], f"status 400, code odd and request id {REQUEST_ID}"),
    ],
)
def test_a_fault_is_explained(configure, script, advice):
    with serving(FakeOpenAI, configure) as fake:
        fake.will(*script)
        status, output = doctor()
    assert status == 1 and advice in output and KEY not in output


@pytest.mark.parametrize("setting", ["MODEL", "MODEL_OPTIONS", "MODEL_TIMEOUT_SECONDS", "OPENAI_BASE_URL"])
def test_a_bad_setting_is_named(configure, setting):
    with serving(FakeOpenAI, configure):
        configure(**{setting: "oops"})
        status, output = doctor()
    assert status == 1 and f"{setting}" in output.partition("Error:")[2]


def test_offline_is_no_fault_and_no_language_model():
    status, output = doctor()
    assert status == 0 and "not a language model" in output
