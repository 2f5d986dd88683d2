-- A whole workspace can be written to an archive, and restored from one.

-- An archive is reached only through its own routes, and goes into no later archive.
ALTER TABLE files.file ADD is_archive boolean NOT NULL DEFAULT false;

-- A restored change has no task to name its agent, and is no news to a webhook.
ALTER TABLE workspace.change
    ADD restored boolean NOT NULL DEFAULT false,
    ADD restored_agent text;
DROP TRIGGER trg_change_queue_event ON workspace.change;
CREATE TRIGGER trg_change_queue_event AFTER INSERT ON workspace.change
    FOR EACH ROW WHEN (NOT NEW.restored) EXECUTE FUNCTION workspace.queue_change_event();

ALTER TABLE identity.admin_change
    DROP CONSTRAINT admin_change_kind_check,
    ADD CHECK (kind IN ('rule', 'member', 'role', 'archive'));
