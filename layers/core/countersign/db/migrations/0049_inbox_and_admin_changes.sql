-- An inbox that updates over the socket, and the record of changes to rules, members and roles.

CREATE TABLE ai.inbox_subscription (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    actor_id uuid NOT NULL,
    connection_id text NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (actor_id, connection_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CREATE INDEX ON ai.inbox_subscription (connection_id);
CREATE INDEX ON ai.inbox_subscription (expires_at);
CALL platform.isolate('ai.inbox_subscription', 'SELECT, INSERT, UPDATE, DELETE');

-- Notes a changed card's id in a setting that ends with the transaction, and that a savepoint's rollback takes back.
CREATE FUNCTION approvals.note_changed_card() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    card uuid;
BEGIN
    IF TG_TABLE_NAME = 'signature' THEN
        card := NEW.card_id;
    ELSE
        card := NEW.id;
    END IF;
    PERFORM set_config('app.changed_cards', concat_ws(',', nullif(current_setting('app.changed_cards', true), ''), card), true);
    RETURN NULL;
END $$;

CREATE TRIGGER trg_approval_request_raised AFTER INSERT ON approvals.approval_request
    FOR EACH ROW EXECUTE FUNCTION approvals.note_changed_card();
CREATE TRIGGER trg_approval_request_changed AFTER UPDATE OF status, revision, submitted_at, held_by, asked
    ON approvals.approval_request FOR EACH ROW EXECUTE FUNCTION approvals.note_changed_card();
CREATE TRIGGER trg_signature_given AFTER INSERT ON approvals.signature
    FOR EACH ROW EXECUTE FUNCTION approvals.note_changed_card();

-- The cards that this transaction has changed since it last asked, each with the sockets to tell. Null if there are none.
CREATE FUNCTION approvals.take_inbox_news() RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    changed uuid[] := string_to_array(nullif(current_setting('app.changed_cards', true), ''), ',');
BEGIN
    IF changed IS NULL THEN
        RETURN NULL;
    END IF;
    PERFORM set_config('app.changed_cards', '', true);
    RETURN (
        SELECT json_object_agg(id, sockets) FROM (
            SELECT card.id, array_agg(connection_id) AS sockets
            FROM approvals.approval_request card
            JOIN ai.inbox_subscription subscription ON actor_id = ANY (card.asked || card.approver_id)
            JOIN identity.actor ON actor.id = actor_id AND actor.status = 'active'
            JOIN platform.tenant ON tenant.id = actor.tenant_id AND tenant.status = 'active'
            WHERE card.id = ANY (changed) AND card.agent_task_id IS NOT NULL AND subscription.expires_at > now()
            GROUP BY card.id) news);
END $$;

-- Deletes up to `most` rows from each table, and returns how many went in all.
CREATE OR REPLACE FUNCTION platform.drop_leftovers(most integer) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    task_is_over text := $sql$NOT EXISTS (
        SELECT FROM agents.agent_task WHERE completed_at IS NULL
            AND id = substring(thread_id FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid)$sql$;
    target regclass;
    condition text;
    dropped integer;
    total integer := 0;
BEGIN
    FOR target, condition IN VALUES
        ('ai.subscription', 'expires_at < now()'),
        ('ai.inbox_subscription', 'expires_at < now()'),
        ('workspace.direct_call', $sql$created_at < now() - interval '7 days'$sql$),
        ('langgraph.checkpoints', task_is_over),
        ('langgraph.checkpoint_blobs', task_is_over),
        ('langgraph.checkpoint_writes', task_is_over)
    LOOP
        EXECUTE format('DELETE FROM %1$s WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM %1$s WHERE %2$s LIMIT $1 FOR UPDATE SKIP LOCKED))', target, condition) USING most;
        GET DIAGNOSTICS dropped = ROW_COUNT;
        total := total + dropped;
    END LOOP;
    RETURN total;
END $$;

-- A change to an approval rule, a member or a role. It is apart from workspace.change, so no undo can reach it.
CREATE TABLE identity.admin_change (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant() REFERENCES platform.tenant,
    kind text NOT NULL CHECK (kind IN ('rule', 'member', 'role')),
    name text NOT NULL,
    author_id uuid,  -- a member or an operator; null for a bootstrap, which comes before its operator exists
    author_name text NOT NULL,
    by_operator boolean NOT NULL,
    before json,
    after json,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON identity.admin_change (tenant_id, created_at, id);
CALL platform.isolate('identity.admin_change', 'SELECT, INSERT');
CALL platform.make_append_only('identity.admin_change');
