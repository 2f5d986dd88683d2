-- API keys. Only a key's SHA-256 is kept: the key is 256 random bits, so a slow hash would add nothing.

CREATE TABLE identity.api_key (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    actor_id uuid NOT NULL,
    name text NOT NULL,
    access text NOT NULL CHECK (access IN ('read', 'propose', 'write')),
    hash bytea NOT NULL UNIQUE,
    ending text NOT NULL,  -- its last characters, by which its owner can tell it from others
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    last_used_at timestamptz,
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CREATE INDEX ON identity.api_key (actor_id);
CALL platform.isolate('identity.api_key', 'SELECT, INSERT, DELETE');

-- Finds a key before its workspace is known. A use is noted once a minute, and no request waits for that.
CREATE FUNCTION identity.use_key(its_hash bytea) RETURNS SETOF identity.api_key
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    UPDATE identity.api_key SET last_used_at = now() WHERE id = (
        SELECT id FROM identity.api_key
        WHERE hash = its_hash AND coalesce(expires_at > now(), true)
            AND coalesce(last_used_at < now() - interval '1 minute', true)
        FOR NO KEY UPDATE SKIP LOCKED);
    SELECT * FROM identity.api_key WHERE hash = its_hash
$$;
