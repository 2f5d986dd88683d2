"""Follows docs/tutorial.md on a fresh dev stack. To remake its pictures: python -m tests.manual.tutorial"""

import email.policy
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.support.browser import Console, chromium, press
from tests.support.clients import eventually
from tests.support.dev_process import DevProcess, clean_environment
from tests.support.manual import ROOT, examples

WINDOW = {"viewport": {"width": 1345, "height": 700}, "locale": "en", "reduced_motion": "reduce"}


def follow(browser, folder, picture):
    """Do each step as a reader would, check what the page promises, and call `picture` where it shows one."""
    question, change, overtaken, automation, win, discount = (
        example.text.strip() for example in examples("text", on="tutorial.md")
    )
    add_field, count_as_sales = (
        example.text for example in examples("sh", on="tutorial.md") if example.mark == "tutorial"
    )
    with DevProcess(folder / ".countersign") as dev, browser.new_context(**WINDOW) as context:
        console = Console(context, dev.access["http_url"]).open()
        page, clinic, fleet = console.page, console.row("Clinic renewal"), console.row("Fleet tracking")
        page.get_by_role("button", name="Demo Admin").click()
        console.go("Deals")
        expect(console.main.get_by_role("rowheader")).to_have_count(5)

        console.say(question)
        expect(console.chat).to_contain_text("Negotiation")

        console.say(change)
        expect(console.card).to_contain_text("50,000")
        expect(clinic).to_contain_text("45,000")
        expect(page.get_by_role("link", name="Inbox 1")).to_be_visible()
        picture("card", page)
        press(console.card, "Approve")
        expect(clinic).to_contain_text("50,000")

        console.go("Activity")
        console.main.get_by_role("button", name="Why?").first.click()
        expect(console.dialog).to_contain_text(change)
        picture("why", console.dialog)
        press(console.dialog, "Close")
        console.go("Deals")
        press(console.receipt, "Undo")
        press(console.dialog, "Undo")
        expect(clinic).to_contain_text("45,000")

        console.say(overtaken)
        expect(console.card).to_contain_text("130,000")
        fleet.get_by_text("120,000").click()
        fleet.get_by_role("textbox").fill("125000")
        page.keyboard.press("Enter")
        expect(fleet).to_contain_text("125,000")
        press(console.card, "Approve")
        expect(console.card).to_contain_text("Nothing ran")
        picture("stale", console.card)
        assert dev.person("admin").values("Deals")[0]["Amount"] == "125000.00"

        for receipts, message in enumerate([automation, win], start=2):
            console.say(message)
            press(console.chat, "Approve")
            expect(console.receipt).to_have_count(receipts)
        console.go("Inbox")
        expect(console.main).to_contain_text("Background task")
        picture("inbox", console.main.get_by_role("article"))
        press(console.main, "Approve")
        expect(console.main).to_contain_text("Receipt")
        console.go("Tasks")
        expect(console.main.get_by_role("rowheader")).to_have_count(1)

        (folder / ".venv").symlink_to(sys.prefix)
        printed = in_terminal(add_field + count_as_sales, folder)
        assert "  2 records." in printed.splitlines(), printed
        console.go("Deals")
        expect(console.main.get_by_role("columnheader", name="Budget")).to_be_visible()

        with browser.new_context(**WINDOW) as managers_window:
            get_a_signature(dev, console, Console(managers_window, console.url), discount, picture)
        assert console.faults == []


def get_a_signature(dev, rep, manager, request, picture):
    def discount():
        [deal] = [deal for deal in dev.person("admin").values("Deals") if deal["Name"] == "Store rollout"]
        return deal.get("Discount")

    press(rep.page, "Sign out")
    rep.page.get_by_role("button", name="Demo Sales").click()
    rep.go("Deals")
    rep.say(request)
    press(rep.card, "Approve and send to approvers")
    expect(rep.card).to_contain_text("Waiting for approval")

    manager.page.goto(eventually(lambda: link_mailed_to("manager@demo.example", dev.folder), 30))
    manager.page.get_by_role("button", name="Demo Manager").click()
    card = manager.main.locator(".card")
    expect(card).to_contain_text("Requested by Demo Sales")
    expect(card.locator("ins")).to_have_text("45%")
    card.get_by_label("Comment").fill("Agreed, for a three-year term.")
    picture("signature", card)
    assert discount() is None
    assert [waiting["signatures"] for waiting in dev.person("sales").get("/approvals")["items"]] == [[]]

    press(card, "Approve")
    expect(manager.main.locator(".receipt")).to_contain_text("Store rollout")
    expect(rep.page.locator(".toast")).to_contain_text("Agreed, for a three-year term.")
    expect(rep.receipt).to_contain_text("Store rollout")
    expect(rep.row("Store rollout")).to_contain_text("45%")
    assert manager.faults == []


def link_mailed_to(address, data_folder):
    for path in data_folder.glob("mail/*.eml"):
        mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        if address in mail["To"]:
            return re.search(r"http\S+/#/inbox/[\w-]+", mail.get_body(["plain"]).get_content())[0]
    return None


def in_terminal(script, folder):
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, env=clean_environment(), text=True)


def save(name, part):
    part.screenshot(path=ROOT / f"docs/images/{name}.png")


if __name__ == "__main__":
    expect.set_options(timeout=30_000)
    with TemporaryDirectory() as temporary, chromium() as running:
        follow(running, Path(temporary), save)
