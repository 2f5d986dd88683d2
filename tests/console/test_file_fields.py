from playwright.sync_api import expect

from tests.support.browser import page_of, press


def choose(console, name, content):
    chosen = {"name": name, "mimeType": "application/pdf", "buffer": content}
    with console.page.expect_file_chooser() as picker:
        press(console.dialog.get_by_role("group", name="Contract"), "Choose a file")
    picker.value.set_files(chosen)
    expect(console.dialog.get_by_role("button", name=name)).to_be_visible()


def downloaded(console, within, name):
    with console.page.expect_download() as download:
        press(within, name)
    return download.value.path().read_bytes()


def test_a_file_is_uploaded_replaced_downloaded_and_cleared(console, crm):
    crm.admin.tool("create_field", object="Deals", name="Contract", type="file")
    console.open(crm.admin, page_of(crm.admin, "Deals"))
    press(console.main, "New record")
    console.dialog.get_by_label("Name").fill("Depot")
    choose(console, "draft.pdf", b"draft")
    press(console.dialog, "Save")
    row = console.row("Depot")
    expect(console.page.locator("dialog")).to_have_count(0)
    assert downloaded(console, row, "draft.pdf") == b"draft"

    press(row, "Set Contract")
    choose(console, "signed.pdf", large := b"x" * 5_000_000)
    press(console.dialog, "Save")
    expect(row).to_contain_text("signed.pdf")
    console.go("Open #6")
    assert downloaded(console, console.main.locator("dl"), "signed.pdf") == large

    press(console.main, "Edit")
    form = console.page.locator("dialog").last
    press(form, "Remove the file")
    press(form, "Save")
    expect(console.main.locator("dl")).not_to_contain_text("signed.pdf")
    assert crm.admin.tool("get_record", object="Deals", record="Depot")["values"]["Contract"] is None
