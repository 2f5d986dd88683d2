import pytest
from playwright.sync_api import expect

from countersign import models
from countersign.models.offline import OfflineModel


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(models, "configured_model", OfflineModel)


def test_c11_a_field_with_no_name_is_asked_about_and_a_singular_finds_its_object(deals):
    deals.say("add a new field to Deals")
    expect(deals.chat).to_contain_text("What should the field be called?")
    expect(deals.card).to_have_count(0)
    deals.say("add a Budget field to deal")
    expect(deals.card).to_contain_text("Add the field Budget to Deals")


def test_c11_a_forbidden_build_gets_the_refusal(console, crm):
    console.open(crm.sales).say("build me a real-estate system")
    expect(console.chat).to_contain_text("Your role")
    expect(console.chat).not_to_contain_text("I follow a few fixed commands")
    expect(console.card).to_have_count(0)
