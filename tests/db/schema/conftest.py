import psycopg
import pytest
from psycopg.rows import dict_row

from tests.db.schema.scenes import Scene


@pytest.fixture
def scene(team):
    """One transaction in a fresh workspace. It is rolled back, so the shared catalog is left as it was."""
    with psycopg.connect(team.stack.postgres.url(), row_factory=dict_row) as connection:
        yield Scene(connection, team.id)
        connection.rollback()
