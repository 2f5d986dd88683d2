"""Real Chromium, which can reach only loopback, and the console in one of its tabs."""

import json
import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome"]
# The first two build an address bar's pop-ups for each window, which costs more than loading the console. Naming any
# replaces Playwright's list, so the rest are those of its own that bear on these tests.
FEATURES_OFF = [
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "AimEnabled",
    "DestroyProfileOnBrowserClose",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
]
FLAGS = [
    f"--disable-features={','.join(FEATURES_OFF)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def find_chromium():
    chosen = os.environ.get("CHROMIUM")
    return next(filter(None, map(shutil.which, [chosen] if chosen else NAMES)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        yield browser
        browser.close()


class Console:
    """One browser tab. Every error that it logs is a fault, which covers each breach of the page's policy."""

    def __init__(self, context, url):
        self.page, self.url, self.faults = context.new_page(), url, []
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.chat = self.page.locator(".chat")
        self.card = self.chat.locator(".card")
        self.receipt = self.chat.locator(".receipt")
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog").last

    def open(self, person=None, path=""):
        """Signed in, as if `person` had just been chosen on the sign-in screen."""
        if person:
            session = json.dumps({"token": person.token})
            self.page.add_init_script(f"sessionStorage.session ??= {json.dumps(session)}")
        self.page.goto(f"{self.url}/{path}")
        return self

    def go(self, link):
        self.page.get_by_role("link", name=link).first.click()

    def say(self, message):
        self.chat.locator("textarea").fill(message)
        self.page.keyboard.press("Enter")

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def was_refused(self, status):
        """Chromium logs each refused request as an error. Here the test wanted some with this status."""
        self.page.evaluate("0")  # lets the events that are on their way arrive
        wanted = (f"responded with a status of {status}", f"Unexpected response code: {status}")
        others = [fault for fault in self.faults if not any(words in fault for words in wanted)]
        assert others != self.faults
        self.faults[:] = others


class Line:
    """Stands between the page and the gateway's WebSocket, and can be cut."""

    def __init__(self, page):
        self.up, self._open = True, []
        page.route_web_socket("**/ws?*", self._connect)

    def _connect(self, socket):
        if self.up:
            self._open += [socket, socket.connect_to_server()]
        else:
            self._open.append(socket)
            socket.close()

    def cut(self):
        self.up = False
        while self._open:
            self._open.pop().close()


def press(within, button):
    within.get_by_role("button", name=button, exact=True).click()


def pick(combobox, typed, name):
    combobox.fill(typed)
    combobox.page.get_by_role("listbox").get_by_role("option", name=name).first.click()


def preview_and_save(console, shown):
    """Save the open form, once its preview has these words."""
    press(console.dialog, "Preview")
    expect(console.dialog.get_by_role("status")).to_contain_text(shown)
    press(console.dialog, "Save")
    expect(console.page.get_by_role("dialog")).to_have_count(0)


def page_of(person, object_name):
    [slug] = [one["slug"] for one in person.get("/objects")["items"] if one["name"] == object_name]
    return f"#/objects/{slug}"
