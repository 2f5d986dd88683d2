-- Sockets that hear of changes to the workspace as well as to their inbox, and whether an undo still stands.

ALTER TABLE ai.inbox_subscription ADD COLUMN watches_changes_since timestamptz;
CREATE INDEX ON ai.inbox_subscription (tenant_id) WHERE watches_changes_since IS NOT NULL;

-- The redo that has brought a change back, unless that is undone in its turn. Null if there is none.
CREATE FUNCTION workspace.redone_by(original uuid) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH RECURSIVE chain AS (
            SELECT id, 1 AS depth FROM workspace.change WHERE undoes = original
            UNION ALL
            SELECT change.id, depth + 1 FROM chain JOIN workspace.change ON change.undoes = chain.id)
        SELECT CASE WHEN depth % 2 = 0 THEN id END FROM chain ORDER BY depth DESC LIMIT 1);
END $$;
