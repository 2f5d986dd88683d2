"""A large table in Chromium: from a person's action until its rows are on the page."""

import statistics

from playwright.sync_api import expect

from benchmarks import accounts
from benchmarks.figures import Figure, milliseconds
from tests.support.browser import Console, chromium, page_of, press
from tests.support.workspaces import Team

ROUNDS = 7
STALL_MS = 1000
FOLLOW_MS = 2000


def measure(stack, scale):
    team, size = Team(stack), round(100_000 * scale)
    accounts.create(team.id)
    file = accounts.upload(team.id, accounts.csv(range(size)))
    accounts.call(team.id, "import_records", object="Accounts", file=file)
    team.tamper("VACUUM ANALYZE")  # as autovacuum soon would
    with chromium() as browser:
        rounds = [_round(browser, team, size, number) for number in range(ROUNDS)]
    for work in rounds[0]:
        median = statistics.median(one[work] for one in rounds)
        most = FOLLOW_MS if work == "a colleague's edit" else STALL_MS
        yield Figure(f"Table of {size:,}: {work}", median, "ms", at_most=most)


def _round(browser, team, size, number):
    with browser.new_context(locale="en", bypass_csp=True) as context:
        console = Console(context, team.stack.gateway.http_url)
        main = console.main

        def until_rows_change(action):
            before = console.page.evaluate("document.querySelector('tbody')?.textContent ?? ''")
            changed = "before => (document.querySelector('tbody')?.textContent ?? '') !== before"
            return milliseconds(lambda: (action(), console.page.wait_for_function(changed, arg=before)))

        times = {
            "a first visit": until_rows_change(
                lambda: console.open(team.admin, page_of(team.admin, "Accounts"))
            )
        }
        edit = {"object": "Accounts", "record": "#1", "values": {"Amount": number}}
        times["a colleague's edit"] = until_rows_change(lambda: team.admin.tool("update_record", **edit))
        times["the next page"] = until_rows_change(lambda: press(main, "Next page"))
        times["a sort"] = until_rows_change(lambda: press(main.locator("thead"), "Amount"))

        press(main, "Filter")
        console.dialog.get_by_label("Field", exact=True).select_option("Stage")
        console.dialog.get_by_label("Value", exact=True).select_option("Won")
        times["a filter"] = until_rows_change(lambda: press(console.dialog, "Apply"))
        expect(console.dialog).to_have_count(0)

        word = accounts.name(size - 1).split()[0]
        times["a search"] = until_rows_change(lambda: main.get_by_role("searchbox").fill(word))
        assert not console.faults, console.faults
        return times
