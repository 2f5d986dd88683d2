-- One outbox for all that is sent outside: the effects of tools, and the events of webhooks.

-- A deleted webhook keeps its row, so that deleting one cannot fail a write that is queueing an event for it.
CREATE TABLE platform.webhook (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    owner_id uuid NOT NULL,
    url text NOT NULL,
    events text[] NOT NULL,
    secret text NOT NULL,
    deleted boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (owner_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CREATE INDEX ON platform.webhook (tenant_id) WHERE NOT deleted;
CALL platform.isolate('platform.webhook', 'SELECT, INSERT, UPDATE');

-- Its id is the idempotency key. An effect has the id of its change.
CREATE TABLE platform.delivery (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant() REFERENCES platform.tenant,
    event text NOT NULL CHECK (event IN ('effect', 'card.raised', 'card.decided', 'change.made')),
    subject_id uuid NOT NULL,  -- the change or the card
    webhook_id uuid,
    receiver text NOT NULL,  -- a webhook, or a workspace's tool. Each is sent one delivery at a time
    content json NOT NULL DEFAULT '{}',
    progress text NOT NULL DEFAULT 'queued' CHECK (progress IN ('queued', 'retrying', 'delivered', 'failed', 'stopped')),
    stopped_by text CHECK (stopped_by IN ('kill', 'undo', 'evaluation')),
    error json,
    attempts integer NOT NULL DEFAULT 0,
    in_doubt boolean NOT NULL DEFAULT false,  -- an attempt ended without saying whether it had arrived
    due_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    leased_until timestamptz,  -- set while an attempt is under way, and left set if its sender dies
    queued_at timestamptz NOT NULL DEFAULT now(),  -- a kill after this stops it, and a person's retry moves it
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    status text NOT NULL GENERATED ALWAYS AS (CASE
        WHEN progress IN ('failed', 'stopped') AND (in_doubt OR leased_until IS NOT NULL) THEN 'unknown'
        ELSE progress END) STORED,
    CONSTRAINT only_an_effect_has_no_webhook CHECK ((event = 'effect') = (webhook_id IS NULL)),
    FOREIGN KEY (webhook_id, tenant_id) REFERENCES platform.webhook (id, tenant_id)
);
CREATE INDEX ON platform.delivery (receiver, due_at) WHERE progress IN ('queued', 'retrying');
CREATE INDEX ON platform.delivery (receiver) WHERE leased_until IS NOT NULL;
CREATE INDEX ON platform.delivery (webhook_id, created_at, id) WHERE webhook_id IS NOT NULL;
CREATE INDEX ON platform.delivery (created_at) WHERE webhook_id IS NOT NULL;
CALL platform.isolate('platform.delivery', 'SELECT, INSERT, UPDATE, DELETE');

-- An evaluation's approvals are scripted, so nothing leaves its workspace. Any other delivery is noted in a setting
-- that ends with the transaction, and that a savepoint's rollback takes back.
CREATE FUNCTION platform.admit_delivery() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM platform.tenant WHERE id = NEW.tenant_id AND eval_run_id IS NOT NULL) THEN
        NEW.progress := 'stopped';
        NEW.stopped_by := 'evaluation';
    ELSIF current_setting('app.deliveries', true) IS DISTINCT FROM 'reported' THEN
        PERFORM set_config('app.deliveries', 'queued', true);
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER trg_delivery_admit BEFORE INSERT ON platform.delivery
    FOR EACH ROW EXECUTE FUNCTION platform.admit_delivery();

-- True the first time that a transaction asks after it has queued a delivery.
CREATE FUNCTION platform.needs_sender() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('app.deliveries', true) = 'queued' THEN
        PERFORM set_config('app.deliveries', 'reported', true);
        RETURN true;
    END IF;
    RETURN false;
END $$;

-- The agent's action that made a change. A person's own change has none.
CREATE FUNCTION agents.action_of(change uuid) RETURNS SETOF agents.agent_action LANGUAGE sql STABLE AS $$
    SELECT action.* FROM workspace.change its JOIN agents.agent_action action
        ON (action.tenant_id, action.source_type, action.source_ref) = (its.tenant_id, 'change', its.id)
    WHERE its.id = change AND source_module_id = (SELECT id FROM platform.module_catalog WHERE code = 'workspace')
$$;

-- An agent's effect commits only with an action that names a card, which guard 4 has found approved.
CREATE FUNCTION platform.require_approved_effect() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM workspace.change WHERE id = NEW.id AND source_type = 'ai')
        AND NOT EXISTS (SELECT FROM agents.action_of(NEW.id) WHERE approval_request_id IS NOT NULL)
    THEN
        PERFORM platform.refuse(403, 'not_approved', 'An outside effect needs a person to approve it.');
    END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER trg_delivery_require_approval AFTER INSERT ON platform.delivery
    INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.event = 'effect') EXECUTE FUNCTION platform.require_approved_effect();

-- The kill switch's scopes that a change was made in. A person's own is in none.
CREATE FUNCTION agents.scopes_of_change(change uuid) RETURNS uuid[] LANGUAGE sql STABLE AS $$
    SELECT agents.scopes_of(execution.tenant_id, agent_identity_id, skill_version_id, tool_version_id, model_version_id)
    FROM agents.action_of(change) action JOIN ai.agent_execution execution
        ON (execution.id, execution.created_at) = (action.agent_execution_id, action.agent_execution_created_at)
$$;

-- It fires after the trigger that resolves the scope's state. A row that it skips is stopped by its sender.
CREATE FUNCTION platform.stop_killed_effects() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE platform.delivery SET progress = 'stopped', stopped_by = 'kill'
    WHERE id IN (
        SELECT id FROM platform.delivery
        WHERE progress IN ('queued', 'retrying') AND event = 'effect'
            AND (agents.stop_on(agents.scopes_of_change(id), queued_at)).directive = 'kill'
        FOR NO KEY UPDATE SKIP LOCKED);
    RETURN NULL;
END $$;
CREATE TRIGGER trg_kill_switch_event_stop_effects AFTER INSERT ON agents.kill_switch_event
    FOR EACH ROW WHEN (NEW.directive = 'kill') EXECUTE FUNCTION platform.stop_killed_effects();

-- Queues an event for the webhooks of these members, or of all. What each may read is judged when it is sent.
CREATE FUNCTION platform.queue_event(tenant uuid, its_event text, subject uuid, members uuid[], facts json DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO platform.delivery (tenant_id, event, subject_id, webhook_id, receiver, content)
    SELECT tenant, its_event, subject, id, id::text, facts FROM platform.webhook
    WHERE tenant_id = tenant AND NOT deleted AND its_event = ANY (events)
        AND (members IS NULL OR owner_id = ANY (members));
END $$;

CREATE FUNCTION workspace.queue_change_event() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM platform.queue_event(NEW.tenant_id, 'change.made', NEW.id, NULL);
    RETURN NULL;
END $$;
CREATE TRIGGER trg_change_queue_event AFTER INSERT ON workspace.change
    FOR EACH ROW EXECUTE FUNCTION workspace.queue_change_event();

-- A card is raised for its requester when it is stored, and for an approver when they are first asked.
CREATE FUNCTION approvals.queue_card_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        PERFORM platform.queue_event(NEW.tenant_id, 'card.raised', NEW.id, ARRAY[NEW.approver_id]);
    ELSIF NEW.status = 'pending' THEN
        PERFORM platform.queue_event(NEW.tenant_id, 'card.raised', NEW.id,
            ARRAY(SELECT unnest(NEW.asked) EXCEPT SELECT unnest(OLD.asked)));
    ELSIF NEW.status <> OLD.status THEN
        PERFORM platform.queue_event(NEW.tenant_id, 'card.decided', NEW.id, NEW.asked || NEW.approver_id,
            json_build_object('status', NEW.status));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER trg_approval_request_queue_events AFTER INSERT OR UPDATE OF status, asked ON approvals.approval_request
    FOR EACH ROW WHEN (NEW.agent_task_id IS NOT NULL) EXECUTE FUNCTION approvals.queue_card_events();

-- The next delivery of each receiver that has one due and none under way. It steps from receiver to receiver along
-- the index, so that one's backlog costs the others nothing.
CREATE FUNCTION platform.due_deliveries() RETURNS TABLE (id uuid, tenant_id uuid, due_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE head AS (
        (SELECT id, tenant_id, due_at, receiver FROM platform.delivery
        WHERE progress IN ('queued', 'retrying') ORDER BY receiver, due_at LIMIT 1)
        UNION ALL
        SELECT next.* FROM head, LATERAL (
            SELECT id, tenant_id, due_at, receiver FROM platform.delivery
            WHERE progress IN ('queued', 'retrying') AND receiver > head.receiver ORDER BY receiver, due_at LIMIT 1) next)
    SELECT id, tenant_id, due_at FROM head
    WHERE due_at <= now()
        AND NOT EXISTS (SELECT FROM platform.delivery WHERE receiver = head.receiver AND leased_until > now())
$$;

-- Leases up to `most` of them. Workspaces take turns. `interrupted` says that the last attempt's sender was lost.
CREATE FUNCTION platform.claim_deliveries(most integer, lease interval)
RETURNS TABLE (id uuid, tenant_id uuid, leased_until timestamptz, interrupted boolean)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH free AS MATERIALIZED (
        SELECT id, leased_until IS NOT NULL AS interrupted FROM platform.delivery
        WHERE id = ANY (ARRAY(
                SELECT id FROM platform.due_deliveries()
                ORDER BY row_number() OVER (PARTITION BY tenant_id ORDER BY due_at), due_at LIMIT most))
            AND progress IN ('queued', 'retrying') AND due_at <= now() AND (leased_until > now()) IS NOT TRUE
        FOR NO KEY UPDATE SKIP LOCKED)
    UPDATE platform.delivery
    SET leased_until = now() + lease, attempts = attempts + 1, in_doubt = in_doubt OR interrupted
    FROM free WHERE delivery.id = free.id
    RETURNING delivery.id, tenant_id, leased_until, interrupted
$$;

-- Deletes up to `most` of the webhooks' deliveries that are older than `kept`, sent or not. Effects are history.
CREATE FUNCTION platform.drop_old_events(kept interval, most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH dropped AS (
        DELETE FROM platform.delivery WHERE id = ANY (ARRAY(
            SELECT id FROM platform.delivery WHERE webhook_id IS NOT NULL AND created_at < now() - kept
            LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;
