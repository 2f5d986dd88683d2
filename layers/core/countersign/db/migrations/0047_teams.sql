-- The level "team": a member's own records, and those of all who report to them.

-- All who report to this member, at any depth. UNION ends the walk even if the rows hold a cycle.
CREATE FUNCTION identity.reports(manager uuid) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE below AS (
            SELECT id FROM identity.actor WHERE manager_id = manager
            UNION SELECT actor.id FROM below JOIN identity.actor ON actor.manager_id = below.id)
        SELECT id FROM below ORDER BY id);
END $$;

-- The reports come with the caller, so they cost no round trip. They are read only for a role that has the level.
DROP FUNCTION identity.caller;
CREATE FUNCTION identity.caller(actor_id uuid)
RETURNS TABLE (id uuid, name text, status text, role json, tenant json, language text, time_zone text, reports uuid[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT actor.id, actor.name, actor.status, to_json(its_role), to_json(its_tenant),
        coalesce(actor.language, its_tenant.language), coalesce(actor.time_zone, its_tenant.time_zone),
        CASE WHEN concat(its_role.levels, its_role.object_levels) LIKE '%"team"%'
            THEN identity.reports(actor.id) ELSE '{}' END
    FROM identity.actor
    JOIN identity.role its_role ON its_role.id = actor.role_id
    JOIN platform.tenant its_tenant ON its_tenant.id = actor.tenant_id
    WHERE actor.id = actor_id;
END $$;
