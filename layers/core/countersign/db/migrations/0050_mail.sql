-- Email about cards: each member's choices, and an outbox that is written in the card's own transaction.

-- A member with no row gets every kind.
CREATE TABLE identity.mail_choices (
    actor_id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    waiting boolean NOT NULL DEFAULT true,
    expiring boolean NOT NULL DEFAULT true,
    decided boolean NOT NULL DEFAULT true,
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CALL platform.isolate('identity.mail_choices', 'SELECT, INSERT, UPDATE');

-- A mail holds no text. It is judged and written when it is sent, and its row then keeps it from being sent again.
CREATE TABLE approvals.mail (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    card_id uuid NOT NULL,
    reader_id uuid NOT NULL,
    event text NOT NULL CHECK (event IN ('raised', 'asked', 'expiring', 'approved', 'declined', 'stale', 'expired')),
    revision integer NOT NULL DEFAULT 0,  -- for 'asked', since an edit starts the signatures again
    status text NOT NULL DEFAULT 'queued' CHECK (status IN ('queued', 'sent', 'skipped', 'failed')),
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (card_id, reader_id, event, revision),
    FOREIGN KEY (card_id, tenant_id) REFERENCES approvals.approval_request (id, tenant_id),
    FOREIGN KEY (reader_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CREATE INDEX ON approvals.mail (due_at) WHERE status = 'queued';
CREATE INDEX ON approvals.mail (created_at) WHERE status <> 'queued';
CALL platform.isolate('approvals.mail', 'SELECT, INSERT, UPDATE');

-- Those of the members who may have an address. The application has the last word.
CREATE FUNCTION identity.with_addresses(members uuid[]) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT id FROM identity.actor WHERE id = ANY (members) AND strpos(coalesce(email, external_id), '@') > 0
$$;

CREATE FUNCTION approvals.queue_mail() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    its_event text := NEW.status;
    readers uuid[] := ARRAY[NEW.approver_id];
BEGIN
    IF TG_OP = 'INSERT' THEN
        its_event := 'raised';
        IF NOT EXISTS (SELECT FROM agents.agent_task WHERE id = NEW.agent_task_id AND kind = 'background') THEN
            RETURN NULL;
        END IF;
    ELSIF NEW.status = 'pending' THEN
        its_event := 'asked';
        readers := NEW.asked;
    END IF;
    -- A card can wait again after it was approved. A mail that was not true the first time may be true now.
    INSERT INTO approvals.mail (tenant_id, card_id, reader_id, event, revision)
    SELECT NEW.tenant_id, NEW.id, reader, its_event, CASE its_event WHEN 'asked' THEN NEW.revision ELSE 0 END
    FROM identity.with_addresses(readers) reader
    ON CONFLICT (card_id, reader_id, event, revision) DO UPDATE
    SET status = 'queued', attempts = 0, due_at = now(), created_at = now() WHERE mail.status = 'skipped';
    RETURN NULL;
END $$;

CREATE TRIGGER trg_approval_request_mail_raised AFTER INSERT ON approvals.approval_request
    FOR EACH ROW EXECUTE FUNCTION approvals.queue_mail();
CREATE TRIGGER trg_approval_request_mail_asked AFTER UPDATE OF asked ON approvals.approval_request
    FOR EACH ROW WHEN (NEW.status = 'pending' AND NEW.submitted_at IS NOT NULL)
    EXECUTE FUNCTION approvals.queue_mail();
-- Only what the requester did not do themselves: they were there to see the rest.
CREATE TRIGGER trg_approval_request_mail_decided AFTER UPDATE OF status ON approvals.approval_request
    FOR EACH ROW WHEN (NEW.agent_task_id IS NOT NULL AND NEW.status <> OLD.status AND (
        NEW.status = 'expired'
        OR NEW.status = 'declined' AND NEW.decided_by_actor_id <> NEW.approver_id
        OR NEW.status IN ('approved', 'stale') AND NEW.submitted_at < now()))
    EXECUTE FUNCTION approvals.queue_mail();

-- Queues up to `most` reminders of the cards that expire within `notice`, one for each card and person.
CREATE FUNCTION approvals.queue_reminders(notice interval, most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH queued AS (
        INSERT INTO approvals.mail (tenant_id, card_id, reader_id, event)
        SELECT card.tenant_id, card.id, reader, 'expiring'
        FROM approvals.approval_request card, identity.with_addresses(card.asked || card.approver_id) reader
        WHERE card.status = 'pending' AND card.expires_at > now() AND card.expires_at <= now() + notice
            AND card.agent_task_id IS NOT NULL AND NOT EXISTS (
                SELECT FROM approvals.mail WHERE card_id = card.id AND reader_id = reader AND event = 'expiring')
        ORDER BY card.expires_at, card.id, reader LIMIT most
        ON CONFLICT DO NOTHING RETURNING id)
    SELECT count(*) FROM queued
$$;

-- Takes up to `most` of the mails that are due, and hides them from other ticks for `lease`. Workspaces take turns.
CREATE FUNCTION approvals.claim_mail(most integer, lease interval) RETURNS TABLE (tenant uuid, card uuid, ids uuid[])
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH due AS (
        SELECT id FROM approvals.mail WHERE status = 'queued' AND due_at <= now()
        ORDER BY row_number() OVER (PARTITION BY tenant_id ORDER BY due_at, card_id), due_at LIMIT most
    ), free AS MATERIALIZED (
        SELECT id FROM approvals.mail WHERE id IN (SELECT id FROM due) AND status = 'queued' AND due_at <= now()
        FOR NO KEY UPDATE SKIP LOCKED
    ), claimed AS (
        UPDATE approvals.mail SET due_at = now() + lease, attempts = attempts + 1
        WHERE id IN (SELECT id FROM free) RETURNING id, tenant_id, card_id, created_at)
    SELECT tenant_id, card_id, array_agg(id) FROM claimed GROUP BY tenant_id, card_id ORDER BY min(created_at)
$$;

-- Deletes up to `most` finished mails that are older than `kept`, unless their card still waits.
CREATE FUNCTION approvals.drop_old_mail(kept interval, most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH dropped AS (
        DELETE FROM approvals.mail WHERE id = ANY (ARRAY(
            SELECT mail.id FROM approvals.mail JOIN approvals.approval_request card ON card.id = card_id
            WHERE mail.status <> 'queued' AND mail.created_at < now() - kept AND card.status <> 'pending'
            LIMIT most FOR UPDATE OF mail SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;
