-- A task's status changes in three functions only: lease_task, release_task and end_task.

CREATE FUNCTION agents.log_task_event(task uuid, its_type text, its_payload jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO agents.agent_event_log (tenant_id, agent_task_id, event_type, payload, created_at)
    SELECT tenant_id, id, its_type, its_payload, clock_timestamp() FROM agents.agent_task WHERE id = task;
END $$;

-- To in_progress. A lease with no worker is an offer: it holds a place under the caps until a worker takes it or
-- it runs out. Only a worker's lapse counts against the task.
CREATE OR REPLACE FUNCTION agents.lease_task(task uuid, lease interval, worker text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    lapsed boolean;
BEGIN
    SELECT status = 'in_progress' AND lease_owner IS NOT NULL INTO lapsed FROM agents.agent_task WHERE id = task;
    UPDATE agents.agent_task
    SET status = 'in_progress', lease_owner = worker, lease_expires_at = clock_timestamp() + lease,
        fencing_token = fencing_token + 1, expired_leases = expired_leases + lapsed::int,
        claim_attempts = claim_attempts + (worker IS NOT NULL)::int,
        started_at = coalesce(started_at, CASE WHEN worker IS NOT NULL THEN now() END)
    WHERE id = task;
    RETURN CASE WHEN lapsed THEN 'reclaimed' ELSE 'leased' END;
END $$;

-- To pending or awaiting_human. With no delay the task keeps its place in the queue.
-- The new token fences out a worker that is still running it.
CREATE FUNCTION agents.release_task(task uuid, its_status text, delay interval DEFAULT NULL, reason json DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE agents.agent_task
    SET status = its_status, lease_owner = NULL, lease_expires_at = NULL, fencing_token = fencing_token + 1,
        expired_leases = 0, error = reason, run_after = coalesce(now() + delay, run_after)
    WHERE id = task AND completed_at IS NULL;
END $$;

-- To completed, failed or canceled. The first ending stands.
CREATE FUNCTION agents.end_task(task uuid, ending text, its_reply text, its_result json, its_error json) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE agents.agent_task
    SET status = ending, reply = its_reply, result = its_result, error = its_error, completed_at = clock_timestamp(),
        lease_owner = NULL, lease_expires_at = NULL, fencing_token = fencing_token + 1
    WHERE id = task AND completed_at IS NULL;
    IF FOUND THEN
        -- Postgres reads no key of a document that holds a NUL, and an error's message may quote one.
        PERFORM agents.log_task_event(task, ending, jsonb_strip_nulls(
            jsonb_build_object('code', replace(its_error::text, '\u0000', '\ufffd')::json ->> 'code')));
    END IF;
END $$;

-- Release 1's functions call this, and they go on serving while a deployment migrates.
CREATE OR REPLACE FUNCTION agents.end_job(job uuid, ending text, its_result json, its_error json) RETURNS void
LANGUAGE sql RETURN agents.end_task(job, ending, NULL, its_result, its_error);

-- A killed task is marked for canceling, and a suspended one is requeued. Both lose their worker.
-- It goes by the scopes' state alone, so a later call catches a row that this one skips as locked.
CREATE OR REPLACE FUNCTION agents.fence_stopped_tasks(model uuid DEFAULT NULL) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    UPDATE agents.agent_task SET cancellation_requested_at = now(), fencing_token = fencing_token + 1
    WHERE id IN (
        SELECT id FROM agents.agent_task
        WHERE completed_at IS NULL AND id IN (SELECT id FROM agents.stopped_tasks(model) WHERE directive = 'kill')
        FOR NO KEY UPDATE SKIP LOCKED);

    WITH suspended AS MATERIALIZED (
        SELECT id FROM agents.agent_task
        WHERE status = 'in_progress' AND id IN (SELECT id FROM agents.stopped_tasks(model) WHERE directive = 'suspend')
        FOR NO KEY UPDATE SKIP LOCKED
    ), requeued AS MATERIALIZED (
        SELECT agents.release_task(id, 'pending'), agents.log_task_event(id, 'paused', '{"code": "agent_suspended"}')
        FROM suspended)
    SELECT count(*) FROM requeued;
$$;

-- Lease a task that a worker was sent for, if it may start.
CREATE FUNCTION agents.claim_task(task uuid, lease interval, worker text) RETURNS SETOF agents.agent_task
LANGUAGE plpgsql AS $$
BEGIN
    IF agents.may_claim(task) THEN
        PERFORM agents.lease_task(task, lease, worker);
        RETURN QUERY SELECT * FROM agents.agent_task WHERE id = task;
    END IF;
END $$;

-- A task that cannot be leased is put off, so that the rest of the queue goes on. The reason is the error's
-- SQLSTATE and the name of its guard or constraint. Its message is left out, since that could quote a record.
CREATE FUNCTION agents.try_lease(task uuid, lease interval, worker text, OUT outcome text, OUT reason text)
LANGUAGE plpgsql AS $$
BEGIN
    outcome := agents.lease_task(task, lease, worker);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS reason = CONSTRAINT_NAME;
    reason := trim(SQLSTATE || ' ' || reason);
    outcome := 'refused';
    UPDATE agents.agent_task SET run_after = now() + lease WHERE id = task AND status = 'pending';
END $$;

DROP FUNCTION agents.take_next, agents.claim_tasks;

-- Claims a batch: classes by priority, lapsed leases first, then one task for each tenant in turn.
CREATE FUNCTION agents.claim_tasks(most integer, lease interval, worker text DEFAULT NULL)
RETURNS TABLE (tenant uuid, task uuid, outcome text, reason text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    class agents.workload_class;
    room integer;
    passed uuid[];  -- the tenants that had nothing to start since the last one that did
BEGIN
    PERFORM agents.lock_queue();
    FOR class IN
        SELECT * FROM agents.workload_class its
        WHERE (SELECT true FROM agents.agent_task
               WHERE status = 'pending' AND cancellation_requested_at IS NULL AND workload_class_id = its.id
               ORDER BY tenant_id LIMIT 1)
            OR id = ANY (ARRAY(
                SELECT workload_class_id FROM agents.agent_task WHERE status = 'in_progress' AND lease_expires_at < now()))
        ORDER BY queue_priority DESC, code
    LOOP
        FOR tenant, task IN
            SELECT tenant_id, id FROM agents.agent_task
            WHERE status = 'in_progress' AND workload_class_id = class.id AND lease_expires_at < now()
                AND cancellation_requested_at IS NULL AND NOT agents.is_stopped(tenant_id, agent_identity_id, kind)
            ORDER BY lease_expires_at LIMIT most FOR NO KEY UPDATE SKIP LOCKED
        LOOP
            SELECT * INTO outcome, reason FROM agents.try_lease(task, lease, worker);
            most := most - (outcome <> 'refused')::int;
            RETURN NEXT;
        END LOOP;

        SELECT class.max_concurrency - count(*) INTO room FROM agents.agent_task
        WHERE status = 'in_progress' AND workload_class_id = class.id;
        SELECT last_served INTO tenant FROM platform.queue_turn WHERE workload_class_id = class.id;
        passed := '{}';
        WHILE least(most, room) > 0 LOOP
            tenant := agents.next_tenant(class.id, tenant);
            EXIT WHEN tenant IS NULL OR tenant = ANY (passed);
            task := agents.next_task(class, tenant);
            IF task IS NULL THEN
                passed := passed || tenant;
                CONTINUE;
            END IF;
            SELECT * INTO outcome, reason FROM agents.try_lease(task, lease, worker);
            RETURN NEXT;
            CONTINUE WHEN outcome = 'refused';
            most := most - 1;
            room := room - 1;
            passed := '{}';
            INSERT INTO platform.queue_turn VALUES (class.id, tenant)
            ON CONFLICT (workload_class_id) DO UPDATE SET last_served = excluded.last_served;
        END LOOP;
        EXIT WHEN most = 0;
    END LOOP;
END $$;

-- Leases the next task to this worker, and moves the transaction into its tenant, as which the caller reads it.
-- Any that were refused on the way come first.
CREATE FUNCTION agents.take_next(worker text, lease interval) RETURNS TABLE (task uuid, outcome text, reason text)
LANGUAGE plpgsql AS $$
DECLARE
    tenant uuid;
BEGIN
    FOR tenant, task, outcome, reason IN SELECT * FROM agents.claim_tasks(1, lease, worker) LOOP
        IF outcome <> 'refused' THEN
            PERFORM set_config('app.current_tenant_id', tenant::text, true), set_config('app.taken_task_id', task::text, true);
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

-- What the application reads of a task besides its row.
CREATE FUNCTION agents.task_details(
    task agents.agent_task, OUT agent text, OUT skill json, OUT timeout_ms integer, OUT too_old boolean
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    too_old := (coalesce(task.started_at, now()) AT TIME ZONE 'UTC' > agents.start_by(task.created_at, task.max_age)) IS TRUE;
    IF task.kind <> 'job' THEN
        SELECT code, agents.skill_content(skill_version_id) INTO agent, skill
        FROM identity.agent_identity WHERE id = task.agent_identity_id;
        SELECT class.timeout_ms INTO timeout_ms FROM agents.workload_class class WHERE id = task.workload_class_id;
    END IF;
END $$;

-- All that a run starts from, in one consistent reading. It has no row unless this worker holds the task.
CREATE FUNCTION agents.run_state(its_id uuid, worker text, earlier_turns integer, most_members integer)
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
            SELECT *, CASE task.kind WHEN 'background' THEN task.goal_description END AS goal
            FROM approvals.approval_request WHERE agent_task_id = task.id) card),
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

-- The conditional update that decides a card once. It fails if the card is not waiting.
CREATE FUNCTION approvals.decide_card(card uuid, its_status text, its_decision json, calls json, actor uuid)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    task uuid;
BEGIN
    UPDATE approvals.approval_request
    SET status = its_status, decision = its_decision, approved = calls, decided_by_actor_id = actor, decided_at = now()
    WHERE id = card AND status = 'pending' RETURNING agent_task_id INTO STRICT task;
    PERFORM agents.log_task_event(task, 'approval_resolved', jsonb_build_object('confirmation_id', card, 'status', its_status));
END $$;

DROP FUNCTION ai.try_execution;

-- Record an execution, or give the refusal of the guard that stops it.
CREATE FUNCTION ai.try_execution(
    agent uuid, task uuid, given json, OUT status integer, OUT code text, OUT message text, OUT details json
) LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    PERFORM ai.record_execution(agent, task, given);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS code = CONSTRAINT_NAME, message = MESSAGE_TEXT, detail = PG_EXCEPTION_DETAIL;
    IF SQLSTATE !~ '^CS4' OR code = 'agent_inactive' THEN
        RAISE;
    END IF;
    status := right(SQLSTATE, 3);
    details := nullif(detail, '');
END $$;
