-- A second signature: rules that hold a write, and the signatures that release it.

ALTER TABLE identity.actor
    ADD manager_id uuid,
    ADD FOREIGN KEY (manager_id, tenant_id) REFERENCES identity.actor (id, tenant_id),
    ADD CONSTRAINT chk_actor_not_own_manager CHECK (manager_id <> id);
CREATE INDEX ON identity.actor (manager_id) WHERE manager_id IS NOT NULL;

-- Rules are read with the structure, so that judging a write costs no round trip. No tool can save one.
CREATE TABLE workspace.rule (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant() REFERENCES platform.tenant,
    position bigint GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL,
    deleted boolean NOT NULL,
    version integer NOT NULL,
    object_id uuid,
    filters json NOT NULL,
    match text NOT NULL CHECK (match IN ('all', 'any')),
    tools text[] NOT NULL,
    approver_role_id uuid,  -- no foreign key: a rule whose role is deleted stays, and holds with no approver
    approver_ids uuid[] NOT NULL,
    manager boolean NOT NULL,
    count integer NOT NULL CHECK (count > 0),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object (id, tenant_id)
);
CREATE INDEX ON workspace.rule (tenant_id);
CALL platform.isolate('workspace.rule', 'SELECT, INSERT, UPDATE');

CREATE OR REPLACE FUNCTION workspace.entities() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT coalesce(json_agg(json_build_array(kind, entity) ORDER BY position), '[]') FROM (
            SELECT 'object' AS kind, position, to_json(one) AS entity FROM workspace.object one
            UNION ALL SELECT 'field', position, to_json(one) FROM workspace.field one
            UNION ALL SELECT 'relation', position, to_json(one) FROM workspace.relation one
            UNION ALL SELECT 'view', position, to_json(one) FROM workspace.view one
            UNION ALL SELECT 'automation', position, to_json(one) FROM workspace.automation one
            UNION ALL SELECT 'rule', position, to_json(one) FROM workspace.rule one) entities);
END $$;

-- A writer reads the structure before it knows which objects to lock, so it calls this once it has each lock.
-- Every change of structure raises a version, so the sum of the versions tells whether one has committed since.
CREATE OR REPLACE FUNCTION workspace.require_structure(versions bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF versions <> (
        SELECT coalesce(sum(version), 0) FROM (
            SELECT version FROM workspace.object
            UNION ALL SELECT version FROM workspace.field
            UNION ALL SELECT version FROM workspace.relation
            UNION ALL SELECT version FROM workspace.view
            UNION ALL SELECT version FROM workspace.automation
            UNION ALL SELECT version FROM workspace.rule) entities)
    THEN
        RAISE serialization_failure USING MESSAGE = 'The structure has changed since it was read.';
    END IF;
END $$;

-- approver_id is the person whom the task runs for, who is asked first. A card that a rule holds stays pending
-- after their approval, and is then submitted.
ALTER TABLE approvals.approval_request
    ADD submitted_at timestamptz,
    ADD held_by uuid[] NOT NULL DEFAULT '{}',  -- the rules that held it when it was submitted
    ADD asked uuid[] NOT NULL DEFAULT '{}';  -- all who have been asked to sign it
CREATE INDEX approval_request_submitted ON approvals.approval_request (tenant_id, created_at, id)
    WHERE status = 'pending' AND submitted_at IS NOT NULL;

-- A signature counts only for the revision that it was given on.
CREATE TABLE approvals.signature (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    card_id uuid NOT NULL,
    revision integer NOT NULL,
    actor_id uuid NOT NULL,
    approved boolean NOT NULL,
    comment text,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (card_id, revision, actor_id),
    FOREIGN KEY (card_id, tenant_id) REFERENCES approvals.approval_request (id, tenant_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CALL platform.isolate('approvals.signature', 'SELECT, INSERT');

-- The edited revisions that an approver has been sent, for a client that does not say which one it signs.
CREATE TABLE approvals.revision_seen (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    card_id uuid NOT NULL,
    revision integer NOT NULL,
    actor_id uuid NOT NULL,
    PRIMARY KEY (card_id, revision, actor_id),
    FOREIGN KEY (card_id, tenant_id) REFERENCES approvals.approval_request (id, tenant_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CALL platform.isolate('approvals.revision_seen', 'SELECT, INSERT');

-- What the application reads of a card besides its row.
CREATE FUNCTION approvals.card_details(
    card approvals.approval_request, OUT goal text, OUT requested_by json, OUT signatures json
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT goal_description INTO goal FROM agents.agent_task WHERE id = card.agent_task_id AND kind = 'background';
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

-- A direct call that a rule holds is a job with a conversation, so that it has a turn and a card like any other.
CREATE OR REPLACE FUNCTION agents.task_details(
    task agents.agent_task, OUT agent text, OUT skill json, OUT timeout_ms integer, OUT too_old boolean
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    too_old := (coalesce(task.started_at, now()) AT TIME ZONE 'UTC' > agents.start_by(task.created_at, task.max_age)) IS TRUE;
    IF task.conversation_id IS NOT NULL THEN
        SELECT code, agents.skill_content(skill_version_id) INTO agent, skill
        FROM identity.agent_identity WHERE id = task.agent_identity_id;
        SELECT class.timeout_ms INTO timeout_ms FROM agents.workload_class class WHERE id = task.workload_class_id;
    END IF;
END $$;

-- All that a run starts from, in one consistent reading. It has no row unless this worker holds the task.
CREATE OR REPLACE FUNCTION agents.run_state(its_id uuid, worker text, earlier_turns integer, most_members integer)
RETURNS TABLE (
    caller json, entities text, members json, messages json, cards json, focus text, listeners text[], checkpoint json
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT
        (SELECT to_json(person) FROM identity.caller(task.principal_actor_id) person),
        workspace.entities(),
        (SELECT json_agg(member) FROM (
            SELECT name, status FROM identity.actor ORDER BY name, id LIMIT most_members) member),
        (SELECT json_agg(message) FROM (
            SELECT turn, step, position, content FROM ai.message
            WHERE conversation_id = task.conversation_id AND turn BETWEEN task.turn - earlier_turns AND task.turn
            ORDER BY turn, step, position) message),
        (SELECT coalesce(json_agg(card ORDER BY step), '[]') FROM (
            SELECT * FROM approvals.approval_request request, approvals.card_details(request)
            WHERE agent_task_id = task.id) card),
        (SELECT recipe ->> 'focus' FROM agents.decision_context_snapshot
            WHERE agent_task_id = task.id ORDER BY step LIMIT 1),
        ARRAY(SELECT connection_id FROM ai.listener WHERE conversation_id = task.conversation_id),
        (SELECT json_build_object(
            'id', last.checkpoint_id, 'checkpoint', last.checkpoint, 'metadata', last.metadata,
            'writes', ARRAY(
                SELECT ARRAY[task_id, channel, type, encode(blob, 'hex')] FROM langgraph.checkpoint_writes
                WHERE thread_id = last.thread_id AND checkpoint_id = last.checkpoint_id ORDER BY task_id, idx))
            FROM langgraph.checkpoints last WHERE thread_id = task.id::text ORDER BY checkpoint_id DESC LIMIT 1)
    FROM agents.agent_task task WHERE task.id = its_id AND task.lease_owner = worker AND task.kind <> 'job';
END $$;

-- Whom a rule lets sign for this requester. They must also be able to read the card, which the application judges.
-- With no requester, it gives all who could sign for anyone.
CREATE FUNCTION approvals.signers(rule workspace.rule, requester uuid) RETURNS SETOF identity.actor
LANGUAGE sql STABLE AS $$
    SELECT * FROM identity.actor
    WHERE status = 'active' AND id IS DISTINCT FROM requester AND NOT rule.deleted
        AND (role_id = rule.approver_role_id OR id = ANY (rule.approver_ids)
            OR rule.manager AND id IN (
                SELECT manager_id FROM identity.actor report WHERE report.id = requester OR requester IS NULL))
$$;
