"""Remakes docs/images/card.png: python -m tests.console.picture"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from countersign.local import demo
from countersign.local import stack as local_stack
from tests.support.browser import Console, chromium, page_of
from tests.support.workspaces import sign_in

PICTURE = Path(__file__).parents[2] / "docs/images/card.png"


def main():
    os.environ["MODEL"] = "offline"
    with TemporaryDirectory() as folder, local_stack.running(Path(folder), port=0, durable=False) as stack:
        demo.seed()
        admin = sign_in(stack, "admin", "demo")
        with chromium() as browser:
            context = browser.new_context(viewport={"width": 1310, "height": 640}, reduced_motion="reduce")
            console = Console(context, stack.gateway.http_url).open(admin, page_of(admin, "Deals"))
            console.row("Clinic renewal").wait_for()
            console.say("Set Amount of Clinic renewal to 50000")
            console.card.wait_for()
            console.page.get_by_role("link", name="Inbox 1").wait_for()
            console.main.focus()
            console.page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
