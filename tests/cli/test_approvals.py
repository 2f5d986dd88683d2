import pytest
from click.testing import CliRunner

from countersign.cli import approvals, chat, imports, why
from tests.support.model import call
from tests.support.rules import discount, inbox, rule, with_discounts


@pytest.fixture
def run(crm):
    rule(with_discounts(crm))
    tokens = {"admin": crm.admin.token, "sales": crm.sales.token, "boss": crm.boss.token}

    def invoke(user, module, *args, typed=""):
        runner = CliRunner(env={"COUNTERSIGN_URL": None, "COUNTERSIGN_TOKEN": None}, catch_exceptions=False)
        server = ["--url", crm.admin.http_url, "--token", tokens[user]]
        return runner.invoke(module.command, [*args, *server], input=typed)

    return invoke


def test_a_discount_goes_from_the_reps_terminal_to_the_managers(crm, model, run):
    model.will(call("update_record", object="Deals", record="Pilot", values={"Discount": 45}), "Hello.")
    asked = run("sales", chat, typed="discount it\ny\nthanks\n").output
    assert asked.count("Big discount: needs 1 signature, from boss.") == 2
    assert "Sent for approval" in asked and "Hello." in asked

    [card] = inbox(crm.boss)  # the later message has not superseded it
    assert f"Asked by sales. Card {card['confirmation_id']}" in run("boss", approvals, "list").output
    signed = run("boss", approvals, "approve", card["confirmation_id"], "--comment", "Once only").output

    assert (signed.startswith("✓"), discount(crm)) == (True, 45)
    explained = run("admin", why, signed.split()[-1].rstrip(")")).output
    assert "Held by   Big discount" in explained and ": Once only" in explained


def test_a_held_import_says_so_and_can_be_withdrawn(crm, run, tmp_path):
    (file := tmp_path / "deals.csv").write_text("Name,Discount\nBig,50\n")
    held = run("sales", imports, str(file), "--object", "Deals")
    assert (held.exit_code, "Sent for approval" in held.output) == (3, True)

    withdrawn = run("sales", approvals, "decline", inbox(crm.sales)[0]["confirmation_id"]).output

    assert (withdrawn, inbox(crm.boss)) == ("The turn is canceled.\n", [])
