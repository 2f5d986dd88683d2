from tests.conftest import configure, crm, new_team, pytest_configure, stack, team  # noqa: F401
