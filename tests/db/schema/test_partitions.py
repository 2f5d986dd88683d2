import psycopg
import pytest

from countersign.local.postgres import OWNER

MAINTAIN = "SELECT platform.maintain_partitions() AS strays"
LAST_MONTH = "date_trunc('month', now() AT TIME ZONE 'UTC') + interval '3 months'"


@pytest.fixture
def strays(team):
    """Those that other tests have left, by moving evidence into the past."""
    return team.sql(MAINTAIN)[0]["strays"]


@pytest.fixture
def missing(team):
    """The name of the furthest partition of manifests, which has been dropped."""
    [month] = team.sql(f"SELECT to_char({LAST_MONTH}, 'YYYY_MM') AS suffix")
    name = f"agents.decision_context_manifest_{month['suffix']}"
    team.tamper(f"ALTER TABLE agents.decision_context_manifest DETACH PARTITION {name}")
    team.tamper(f"DROP TABLE {name}")
    yield name
    team.sql(MAINTAIN)


def exists(team, table):
    return team.sql("SELECT to_regclass(%(table)s) AS oid", table=table) != [{"oid": None}]


def test_erratum_18_months_are_made_ahead_and_a_busy_table_waits_for_the_next_call(team, missing):
    with psycopg.connect(team.stack.postgres.url(OWNER)) as reader:
        reader.execute("SELECT FROM agents.decision_context_manifest")
        team.sql(MAINTAIN)
        assert not exists(team, missing)
    team.sql(MAINTAIN)
    assert exists(team, missing)


def test_erratum_18_rows_in_the_default_are_counted_and_do_not_stop_maintenance(strays, missing, scene):
    scene.manifest(created_at=scene.value(f"SELECT ({LAST_MONTH}) AT TIME ZONE 'UTC'"))
    scene.snapshot(created_at="2001-01-01")

    assert scene.value(MAINTAIN) == strays + 2
    assert scene.value("SELECT to_regclass(%s)", missing) is None
