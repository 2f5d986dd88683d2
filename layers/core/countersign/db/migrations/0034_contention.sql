-- What lets writers lock objects instead of the workspace, and keeps a late request from committing.

-- A writer reads the structure before it knows which objects to lock, so it calls this once it has each lock.
-- Every change of structure raises a version, so the sum of the versions tells whether one has committed since.
CREATE FUNCTION workspace.require_structure(versions bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF versions <> (
        SELECT coalesce(sum(version), 0) FROM (
            SELECT version FROM workspace.object
            UNION ALL SELECT version FROM workspace.field
            UNION ALL SELECT version FROM workspace.relation
            UNION ALL SELECT version FROM workspace.view
            UNION ALL SELECT version FROM workspace.automation) entities)
    THEN
        RAISE serialization_failure USING MESSAGE = 'The structure has changed since it was read.';
    END IF;
END $$;

-- Long work takes its record numbers in a transaction of their own, so that the counter's row stays free.
-- set_aside counts those numbers, and number_block counts the ones whose records were then committed.
ALTER TABLE workspace.record_counter ADD set_aside bigint NOT NULL DEFAULT 0;

CREATE TABLE workspace.number_block (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    object_id uuid NOT NULL,
    last_number bigint NOT NULL,
    size integer NOT NULL,
    PRIMARY KEY (object_id, last_number),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object (id, tenant_id)
);
CALL platform.isolate('workspace.number_block', 'SELECT, INSERT');

-- The last statement before a request's COMMIT. The time counts from when its statements arrived together.
CREATE FUNCTION platform.require_time(milliseconds integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF clock_timestamp() > statement_timestamp() + milliseconds * interval '1 millisecond' THEN
        RAISE query_canceled USING MESSAGE = 'The request is past its deadline.';
    END IF;
END $$;
