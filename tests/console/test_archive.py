from playwright.sync_api import expect

from tests.support.browser import press


def test_an_admin_downloads_an_archive_and_another_restores_it_in_arabic(
    new_console, crm, new_team, tmp_path
):
    source = new_console().open(crm.admin)
    source.go("Archive")
    with source.page.expect_download() as download:
        press(source.main, "Download an archive")
    download.value.save_as(file := tmp_path / "crm.zip")
    source.open(path="#/activity/admin")
    expect(source.main.locator(".admin-change").first).to_contain_text("Exported the workspace to")

    team = new_team()
    target = new_console(locale="ar").open(team.admin, "#/archive")
    chooser = target.main.locator("input[type=file]")
    chooser.set_input_files(
        {"name": "cut.zip", "mimeType": "application/zip", "buffer": file.read_bytes()[:-9]}
    )
    expect(target.main.get_by_role("alert")).to_contain_text("الملف ليس أرشيفًا")
    chooser.set_input_files(file)
    expect(target.dialog.get_by_role("row").filter(has_text="السجلات")).to_contain_text("15")
    expect(target.dialog.locator(".note")).to_contain_text("sales")
    assert team.count("workspace.object") == 0
    press(target.dialog, "استعادة")
    expect(target.page.get_by_role("link", name="Deals")).to_be_visible()
