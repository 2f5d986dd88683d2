import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

MANUAL = Path(__file__).parents[2] / "docs/how-to/embed-the-chat.md"
LABEL = "Add the field Budget to Deals"


@pytest.mark.parametrize("approved", [True, False])
def test_the_manuals_example_runs_on_another_origin(console, crm, approved):
    given = f"const [wsUrl, token] = {json.dumps([crm.admin.ws_url, crm.admin.token])};"
    example = "\n".join(re.findall(r"```js\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    asked = []

    def answer(dialog):
        asked.append(dialog.message)
        (dialog.accept if approved else dialog.dismiss)()

    console.page.on("dialog", answer)
    console.page.add_script_tag(type="module", content=f"{given}\n{example}\ndocument.title = turn.status;")
    expect(console.page).to_have_title("completed")
    assert asked == [LABEL]
    assert console.page.inner_text("body") == (LABEL if approved else "")
    assert ("Budget" in crm.admin.field_names("Deals")) == approved
