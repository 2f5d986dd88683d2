import os

import pytest
from hypothesis import settings as hypothesis_settings

from countersign import installation, models
from countersign.agent import registry
from countersign.db import transaction
from countersign.local import demo
from countersign.local import stack as local_stack
from countersign.local.postgres import OWNER
from countersign.settings import Settings, settings
from tests.support import iam, loopback
from tests.support.model import ScriptedModel
from tests.support.receivers import Helpdesk
from tests.support.workspaces import Team

# What `make test` leaves to `make test-slow`: browsers, other processes, walks of every tool, and long scenarios.
SLOW = (
    "administration/",
    "agent/test_registry",
    "agent/test_tool_modules.py::test_a_module_in",
    "api/mcp/",
    "api/test_files",
    "api/test_rest_routes",
    "approvals/rules/",
    "approvals/test_card_life.py::test_l5",
    "approvals/test_card_property",
    "archives/",
    "automations/",
    "autonomy/",
    "chaos/",
    "cli/",
    "console/",
    "conversations/test_proposals",
    "conversations/test_streaming",
    "conversations/test_watchers",
    "db/schema/test_skills",
    "db/test_pgbouncer",
    "db/test_rotation",
    "db/test_tls",
    "deliveries/",
    "deployment/",
    "erasure/",
    "evaluations/",
    "evidence/",
    "governance/",
    "local/",
    "manual/test_examples",
    "marketplace/",
    "models/test_families",
    "models/test_offline.py::test_every_example",
    "models/test_providers",
    "models/test_slow_and_broken",
    "notifications/",
    "reports/",
    "tasks/",
    "worker/",
    "workspace/computed/",
    "workspace/concurrency/",
    "workspace/history/test_search",
    "workspace/query/test_search",
    "workspace/records/test_duplicates",
    "workspace/schema/test_conversions",
    "workspace/schema/test_field_rules",
    "workspace/test_hidden_marks",
    "workspace/test_large_values",
    "workspace/transfer/test_attachments",
    "workspace/transfer/test_foreign_files",
    "workspace/transfer/test_moving_in",
    "workspace/transfer/test_real_files",
    "workspace/transfer/test_round_trip",
    "workspace/undo/test_undo_property",
    "workspace/undo/test_undo_structure",
    "workspace/values/test_matching",
    "workspace/views/test_charts",
)

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis_settings.load_profile("seeded")


def pytest_configure():
    """No test may pick up a developer's own model, database or AWS account."""
    for name in [*map(str.upper, Settings.model_fields), "AWS_PROFILE", "AWS_SESSION_TOKEN"]:
        os.environ.pop(name, None)
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def refused_by_iam():
    with pytest.MonkeyPatch.context() as patch:
        refused = iam.watch(patch)
        yield refused
    assert not refused, "template.yaml does not allow these calls"


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Real PostgreSQL and the gateway emulator over the production handlers. The scheduler does not tick."""
    with local_stack.running(tmp_path_factory.mktemp("stack"), port=0, durable=False) as running:
        installation.add_operator(running.postgres.url(OWNER), demo.OPERATOR)
        yield running


@pytest.fixture
def new_team(stack):
    teams = []

    def create():
        teams.append(Team(stack))
        return teams[-1]

    yield create
    # So that a later test's scheduler tick finds none of this test's work.
    for team in teams[:1]:
        team.tamper(
            """UPDATE agents.agent_task SET status = 'canceled', completed_at = now()
            WHERE tenant_id = ANY (%(tenants)s) AND completed_at IS NULL""",
            tenants=[one.id for one in teams],
        )
        team.tamper(
            """WITH dropped AS (DELETE FROM platform.outbox WHERE tenant_id = ANY (%(tenants)s)),
                unsent AS (DELETE FROM platform.delivery WHERE tenant_id = ANY (%(tenants)s)),
                unarchived AS (DELETE FROM agents.evidence_envelope WHERE tenant_id = ANY (%(tenants)s))
            UPDATE agents.agent_schedule SET is_active = false WHERE tenant_id = ANY (%(tenants)s)""",
            tenants=[one.id for one in teams],
        )


@pytest.fixture
def team(new_team):
    """An empty workspace."""
    return new_team()


@pytest.fixture
def crm(team):
    """The same workspace, with the demo's objects and records."""
    return team.with_demo_data()


@pytest.fixture
def linked_crm(crm):
    """The same again, with the demo's relations and links."""
    with transaction(crm.id) as tx:
        demo.connect(tx)
    return crm


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setattr(models, "configured_model", lambda: scripted)
    yield scripted
    assert not scripted.refused


@pytest.fixture
def configure():
    """Change settings for one test: configure(MAX_LISTED_OBJECTS=2)."""
    with pytest.MonkeyPatch.context() as patch:

        def change(**variables):
            for name, value in variables.items():
                patch.setenv(name, str(value))
            settings.cache_clear()

        yield change
    settings.cache_clear()


@pytest.fixture
def deployed(stack, configure):
    """Deploy custom tools for one test: deployed("examples.discount_tools")."""

    def deploy(modules):
        configure(TOOL_MODULES=modules)
        registry.all_tools.cache_clear()
        stack.functions.call("migrate", {})

    yield deploy
    deploy("")


@pytest.fixture
def helpdesk(monkeypatch):
    """The outside service of examples/helpdesk_tools.py, with ticket 7 open."""
    service = Helpdesk()
    service.edit(7, "open")
    with loopback.serving(service) as url:
        monkeypatch.setenv("HELPDESK_URL", url)
        yield service


class Invocations:
    """Holds back Lambda's asynchronous invocations, so that a test can drop, repeat or run them itself."""

    def __init__(self, functions):
        self.functions = functions
        self.held = []

    def run(self):
        """Run what is held, and what that starts, in this thread."""
        while self.held:
            self.functions.call(*self.held.pop(0))

    def tick(self):
        return self.functions.call("scheduler", {"source": "aws.scheduler"})


@pytest.fixture
def invocations(stack, monkeypatch, configure):
    """With this, REST answers 202 at once, and nothing runs until the test says so."""
    held = Invocations(stack.functions)
    monkeypatch.setattr(stack.functions, "notify", lambda name, event: held.held.append((name, event)))
    configure(REST_WAIT_SECONDS=0.001)
    return held
