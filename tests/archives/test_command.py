import os

from countersign.cli import archive
from countersign.workspace.limits import MAX_DIRECT_BYTES
from tests.support.archives import as_read
from tests.support.commands import command


def test_a_workspace_too_large_for_a_reply_moves_by_the_two_commands(crm, new_team, tmp_path):
    crm.admin.upload(os.urandom(MAX_DIRECT_BYTES))
    target, file = new_team(), tmp_path / "crm.zip"
    contents = "5 objects, 15 records, 3 members, 1 file, 20 changes"

    assert f"Exported {contents} to {file}" in command(crm.admin, archive, "export", str(file))
    assert file.stat().st_size > MAX_DIRECT_BYTES and file.stat().st_mode & 0o077 == 0
    preview = command(target.admin, archive, "restore", str(file), "--dry-run")
    assert f"Would restore {contents} from {crm.name}\n! These roles take" in preview
    assert f"Restored {contents}" in command(target.admin, archive, "restore", str(file))
    assert as_read(target.admin) == as_read(crm.admin)
    assert "[workspace_not_empty]" in command(target.admin, archive, "restore", str(file))


def test_a_failed_export_leaves_the_old_file_as_it_was(crm, tmp_path):
    file = tmp_path / "crm.zip"
    file.write_text("old")
    assert "Pass --force" in command(crm.admin, archive, "export", str(file))
    assert "[forbidden]" in command(crm.sales, archive, "export", str(file), "--force")
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")
    assert "Cannot write" in command(crm.admin, archive, "export", str(tmp_path / "missing" / "crm.zip"))
    command(crm.admin, archive, "export", str(file), "--force")
    assert file.read_bytes().startswith(b"PK")


def test_a_missing_or_empty_file_is_not_uploaded(team, tmp_path):
    file = tmp_path / "crm.zip"
    assert "Cannot read" in command(team.admin, archive, "restore", str(file))
    file.touch()
    assert "is empty" in command(team.admin, archive, "restore", str(file))
    assert team.count("files.file") == 0
