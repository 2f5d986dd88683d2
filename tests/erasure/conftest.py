import pytest

from tests.support.erasures import add_contact


@pytest.fixture
def nadira(crm):
    """A contact of `sales` in the demo's Contacts. Gives the change that created her, as #4."""
    crm.tamper("DELETE FROM agents.evidence_envelope")  # the archive's stages work across workspaces
    return add_contact(crm.sales, "Nadira Qahwaji", Email="nq@zephyr.example", Phone="055 731 9246")
