-- A proposal's card names its proposer and gives its reason, and its member is mailed, since they were not there.

DROP FUNCTION approvals.card_details;
CREATE FUNCTION approvals.card_details(
    card approvals.approval_request, OUT goal text, OUT proposer json, OUT requested_by json, OUT signatures json)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT nullif(goal_description, ''), input -> 'proposer' INTO goal, proposer FROM agents.agent_task
    WHERE id = card.agent_task_id AND (kind = 'background' OR input ->> 'proposer' IS NOT NULL);
    SELECT json_build_object('id', id, 'user', external_id, 'name', name) INTO requested_by
    FROM identity.actor WHERE id = card.approver_id;
    signatures := '[]';
    IF card.submitted_at IS NOT NULL THEN
        SELECT coalesce(json_agg(json_build_object(
            'by', json_build_object('id', actor.id, 'user', external_id, 'name', name),
            'approved', signed.approved, 'comment', comment, 'at', signed.created_at) ORDER BY signed.created_at), '[]')
        INTO signatures FROM approvals.signature signed JOIN identity.actor ON actor.id = actor_id
        WHERE card_id = card.id AND signed.revision = card.revision;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION approvals.queue_mail() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    its_event text := NEW.status;
    readers uuid[] := ARRAY[NEW.approver_id];
BEGIN
    IF TG_OP = 'INSERT' THEN
        its_event := 'raised';
        IF NOT EXISTS (SELECT FROM agents.agent_task
                WHERE id = NEW.agent_task_id AND (kind = 'background' OR input ->> 'proposer' IS NOT NULL)) THEN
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

CREATE INDEX agent_task_proposals ON agents.agent_task (principal_actor_id, created_at)
    WHERE input ->> 'proposer' IS NOT NULL;
