-- The erasure of a person: its receipt, and the one way in which history may be rewritten.

-- The receipt. It names the record by number, and holds none of its values.
CREATE TABLE workspace.erasure (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    object_id uuid NOT NULL,
    number bigint NOT NULL,
    record_ids uuid[] NOT NULL,  -- the record, and those that were merged into it
    actor_id uuid NOT NULL,
    outcome jsonb NOT NULL,
    files_left text[] NOT NULL,  -- the keys that are still to be deleted from the bucket
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (id, tenant_id),
    UNIQUE (object_id, number),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object (id, tenant_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CREATE INDEX ON workspace.erasure (tenant_id, created_at, id);
CREATE INDEX erasure_has_files_left ON workspace.erasure (created_at) WHERE files_left <> '{}';
CALL platform.isolate('workspace.erasure', 'SELECT, INSERT, UPDATE (files_left)');

CREATE FUNCTION workspace.erasures_with_files_left(most integer) RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tenant_id, id FROM workspace.erasure WHERE files_left <> '{}' ORDER BY created_at LIMIT most
$$;

-- An envelope that an erasure reaches is stored again, from the redacted transcript, under a new manifest.
ALTER TABLE agents.evidence_envelope
    ADD erasure_id uuid,  -- the latest that reached it
    ADD FOREIGN KEY (erasure_id, tenant_id) REFERENCES workspace.erasure (id, tenant_id),
    DROP CONSTRAINT evidence_envelope_status_check,
    ADD CHECK (status IN ('pending', 'verified', 'redacted', 'hash_mismatch', 'unreachable', 'deleted'));
CREATE INDEX ON agents.evidence_envelope (erasure_id) WHERE erasure_id IS NOT NULL;

ALTER TABLE agents.manifest_verification
    DROP CONSTRAINT manifest_verification_status_check,
    ADD CHECK (status IN ('verified', 'redacted', 'hash_mismatch', 'unreachable', 'deleted'));

ALTER TABLE platform.delivery
    DROP CONSTRAINT delivery_stopped_by_check,
    ADD CHECK (stopped_by IN ('kill', 'undo', 'evaluation', 'erasure'));

-- The tables that hold a workspace's rows. It reads the catalog, so that none can be forgotten.
CREATE FUNCTION platform.tenant_tables() RETURNS SETOF regclass LANGUAGE sql STABLE AS $$
    SELECT attrelid::regclass FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class ON oid = attrelid
    WHERE attname = 'tenant_id' AND relkind = 'r' ORDER BY oid
$$;

-- Any role can change the setting, so it counts only in a function that runs as the table's owner.
CREATE FUNCTION platform.is_erasing(target regclass) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(current_setting('app.erasing', true) = 'on', false) AND pg_get_userbyid(relowner) = current_user
    FROM pg_catalog.pg_class WHERE oid = target
$$;

CREATE OR REPLACE FUNCTION platform.reject_append_only_mutation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_LEVEL = 'ROW' AND platform.is_erasing(TG_RELID) THEN
        RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    END IF;
    RAISE EXCEPTION '%.% is append-only', TG_TABLE_SCHEMA, TG_TABLE_NAME
        USING ERRCODE = 'insufficient_privilege';
END $$;

-- The lock keeps the answer true until the commit.
CREATE FUNCTION agents.require_no_legal_hold(tenant uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT bool_or(legal_hold) FROM (
        SELECT legal_hold FROM agents.evidence_retention_policy WHERE tenant_id = tenant
        ORDER BY applies_to FOR SHARE) policy)
    THEN
        PERFORM platform.refuse(409, 'legal_hold', 'This workspace is on legal hold, so nothing can be erased from it.');
    END IF;
END $$;

-- No rewrite without a receipt from the same transaction, and none by an agent's worker or under a legal hold.
CREATE FUNCTION workspace.require_erasure() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('app.held_task_id', true) <> '' OR NOT EXISTS (
        SELECT FROM workspace.erasure WHERE tenant_id = platform.current_tenant() AND created_at = now())
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'no erasure is under way in this transaction';
    END IF;
    PERFORM agents.require_no_legal_hold(platform.current_tenant());
END $$;

-- Rewrites text and JSON columns in rows of the current workspace. `edits` is {ctid: {column: its new text}}.
-- A row that has changed since it was read has another ctid, and is left for the next search.
CREATE FUNCTION workspace.redact(target regclass, edits jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    assignments text;
BEGIN
    PERFORM workspace.require_erasure();
    IF target = 'workspace.erasure'::regclass OR target NOT IN (SELECT platform.tenant_tables()) THEN
        RAISE insufficient_privilege USING MESSAGE = format('%s cannot be redacted', target);
    END IF;
    SELECT string_agg(format('%1$I = coalesce(($1 -> ctid::text ->> %1$L)::%2$s, %1$I)', attname, atttypid::regtype), ', ')
    INTO assignments FROM pg_attribute
    WHERE attrelid = target AND atttypid = ANY ('{text, json, jsonb}'::regtype[])
        AND attname IN (SELECT jsonb_object_keys(value) FROM jsonb_each(edits));
    IF assignments IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'only text and JSON can be redacted';
    END IF;
    PERFORM set_config('app.erasing', 'on', true);
    EXECUTE format('UPDATE %s SET %s WHERE ctid = ANY ($2) AND tenant_id = $3', target, assignments)
        USING edits, ARRAY(SELECT jsonb_object_keys(edits)::tid), platform.current_tenant();
    PERFORM set_config('app.erasing', '', true);
END $$;

CREATE FUNCTION files.erase(ids uuid[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM workspace.require_erasure();
    DELETE FROM files.file WHERE id = ANY (ids) AND tenant_id = platform.current_tenant();
END $$;
