-- A file that a record holds, or once held, never expires, because an undo can bring it back.
ALTER TABLE files.file
    ADD is_attached boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT an_attachment_is_an_upload_that_stays
        CHECK (NOT is_attached OR (expires_at IS NULL AND sources = '{}' AND NOT is_archive));
GRANT UPDATE (is_attached) ON files.file TO authenticated;

-- Deletes up to `most` expired files, except those that a card of an unfinished task names.
-- One that is yet to be measured stays too, because the measuring removes its spare copy from the bucket.
CREATE OR REPLACE FUNCTION files.drop_expired(most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH dropped AS (
        DELETE FROM files.file WHERE id = ANY (ARRAY(
            SELECT id FROM files.file
            WHERE expires_at <= now() AND measure_at IS NULL AND NOT EXISTS (
                SELECT FROM agents.agent_task task JOIN approvals.approval_request card ON card.agent_task_id = task.id
                WHERE task.completed_at IS NULL AND task.principal_actor_id = file.owner_id
                    AND strpos(card::text, file.id::text) > 0)
            ORDER BY expires_at LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;
