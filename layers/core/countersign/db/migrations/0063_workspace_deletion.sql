-- An operator asks for a workspace to be deleted, which suspends it. The scheduler then removes all that it holds.

ALTER TABLE platform.tenant
    ADD deletion_requested_at timestamptz,
    ADD CONSTRAINT tenant_being_deleted_is_suspended CHECK (deletion_requested_at IS NULL OR status = 'suspended');

-- Each comes with the workspaces in which it ran evaluations.
CREATE FUNCTION platform.tenants_to_delete() RETURNS TABLE (tenant_id uuid, with_guests uuid[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT id, id || ARRAY(SELECT guest.id FROM platform.tenant guest WHERE guest.host_id = tenant.id)
    FROM platform.tenant WHERE deletion_requested_at IS NOT NULL ORDER BY deletion_requested_at
$$;

DROP TRIGGER trg_agent_eval_suite_version_frozen ON agents.agent_eval_suite_version;
CREATE TRIGGER trg_agent_eval_suite_version_frozen BEFORE DELETE OR UPDATE ON agents.agent_eval_suite_version
    FOR EACH ROW WHEN (OLD.status <> 'draft' AND NOT platform.is_erasing('agents.agent_eval_suite_version'))
    EXECUTE FUNCTION agents.freeze_published_version();

-- Deletes the current workspace, if that has been asked for. One statement empties every table, so that foreign
-- keys are checked only at its end, and no order has to be kept by hand.
CREATE FUNCTION platform.delete_tenant() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tenants uuid[] := (SELECT with_guests FROM platform.tenants_to_delete() WHERE tenant_id = platform.current_tenant());
    scopes uuid[] := tenants || ARRAY(SELECT id FROM identity.agent_identity WHERE tenant_id = ANY (tenants));
    deletions text;
BEGIN
    IF tenants IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'nobody has asked for this workspace to be deleted';
    END IF;
    PERFORM agents.require_no_legal_hold(platform.current_tenant());
    PERFORM FROM platform.tenant WHERE id = ANY (tenants) FOR UPDATE;  -- waits for those who are adding rows

    WITH owned (target, condition) AS (
        SELECT target, 'tenant_id = ANY ($1)' FROM platform.tenant_tables() target
        UNION ALL  -- a table with no tenant of its own, through the rows that it refers to
        SELECT conrelid, format('%I IN (SELECT %I FROM %s WHERE tenant_id = ANY ($1))',
            child.attname, parent.attname, confrelid::regclass)
        FROM pg_constraint
        JOIN pg_attribute child ON (child.attrelid, child.attnum) = (conrelid, conkey[1])
        JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (confrelid, confkey[1])
        WHERE confrelid IN (SELECT platform.tenant_tables()) AND cardinality(conkey) = 1
            AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = conrelid AND attname = 'tenant_id')
        UNION ALL VALUES  -- an operator's stop belongs to no workspace, and would outlive this one
            ('agents.kill_switch_event'::regclass, 'scope_ref = ANY ($2)'),
            ('agents.kill_switch_scope_state', 'scope_ref = ANY ($2)')
    ), deletion AS (
        SELECT format('from_%s AS (DELETE FROM %s WHERE %s)', target::oid, target, string_agg(condition, ' OR ')) AS sql
        FROM owned GROUP BY target)
    SELECT string_agg(sql, ', ') INTO deletions FROM deletion;

    PERFORM set_config('app.erasing', 'on', true);
    EXECUTE format('WITH %s DELETE FROM platform.tenant WHERE id = ANY ($1)', deletions) USING tenants, scopes;
    PERFORM set_config('app.erasing', '', true);
END $$;
