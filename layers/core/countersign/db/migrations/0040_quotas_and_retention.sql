-- Quotas for a member's requests and files, and the retention of files, frames and closed cards.

-- A refusal with details for the client.
CREATE FUNCTION platform.refuse(status integer, code text, message text, details json) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'CS' || status, CONSTRAINT = code, MESSAGE = message, DETAIL = details::text;
END $$;

-- Each member's requests are numbered, so the quota costs two probes of an index however high it is.
ALTER TABLE platform.ai_credit_transaction ADD requester_id uuid, ADD request_number bigint;
CREATE UNIQUE INDEX one_request_for_each_number ON platform.ai_credit_transaction (requester_id, request_number)
    WHERE requester_id IS NOT NULL;

-- Counts a task against its member's quota, unless it is a job or an automation's run.
-- The caller has just reserved its credits, and so holds the account's row: that makes the count exact.
CREATE FUNCTION platform.count_request(task_id uuid, most integer, minutes integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    member uuid;
    arabic boolean;
    its_number bigint;
    wait integer;
BEGIN
    SELECT principal_actor_id, input ->> 'language' = 'ar' INTO member, arabic FROM agents.agent_task
    WHERE id = task_id AND kind <> 'job' AND occurrence IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT coalesce(max(request_number), 0) + 1 INTO its_number FROM platform.ai_credit_transaction
    WHERE requester_id = member;
    SELECT ceil(extract(epoch FROM created_at + make_interval(mins => minutes) - clock_timestamp())) INTO wait
    FROM platform.ai_credit_transaction WHERE requester_id = member AND request_number = its_number - most;
    IF wait > 0 THEN
        PERFORM platform.refuse(429, 'request_quota', format(
            CASE WHEN arabic
                THEN 'بلغت حدّك من الطلبات إلى الوكلاء، وهو %s كل %s دقيقة. حاول مجددًا بعد %s ثانية. التعديل المباشر والبطاقات المنتظرة ما زالت متاحة.'
                ELSE 'A member may make %s requests to the agents in %s minutes. Try again in %s seconds. Direct edits and waiting cards still work.'
            END, most, minutes, wait), json_build_object('retry_after', wait));
    END IF;
    UPDATE platform.ai_credit_transaction SET requester_id = member, request_number = its_number
    WHERE agent_task_id = task_id;
END $$;

-- A file counts for its bytes until it expires. One that was stored before there were quotas does neither.
-- A presigned upload counts for the most that its form allows, until the tick measures it at measure_at.
ALTER TABLE files.file ADD bytes bigint, ADD expires_at timestamptz, ADD measure_at timestamptz;
GRANT UPDATE (bytes, expires_at, measure_at) ON files.file TO authenticated;
CREATE INDEX ON files.file (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX ON files.file (measure_at) WHERE measure_at IS NOT NULL;

CREATE FUNCTION files.due_for_measuring(most integer) RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tenant_id, id FROM files.file WHERE measure_at <= now() ORDER BY measure_at LIMIT most
$$;

-- Deletes up to `most` expired files, except those that a card of an unfinished task names.
CREATE FUNCTION files.drop_expired(most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH dropped AS (
        DELETE FROM files.file WHERE id = ANY (ARRAY(
            SELECT id FROM files.file
            WHERE expires_at <= now() AND NOT EXISTS (
                SELECT FROM agents.agent_task task JOIN approvals.approval_request card ON card.agent_task_id = task.id
                WHERE task.completed_at IS NULL AND task.principal_actor_id = file.owner_id
                    AND strpos(card::text, file.id::text) > 0)
            ORDER BY expires_at LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;

-- Frames that are stored already count their age from now. A new one takes the clock's time under its
-- conversation's lock, so that age follows seq. The marker that stands for expired frames has no time.
ALTER TABLE ai.frame ADD created_at timestamptz DEFAULT now();
ALTER TABLE ai.frame ALTER created_at SET DEFAULT clock_timestamp();
CREATE INDEX ON ai.frame (created_at, seq) WHERE created_at IS NOT NULL;

-- Expires up to `most` old frames of idle conversations. In each, the last to expire becomes the marker and all
-- before it go, so a replay from an earlier seq begins with the marker and has no gap after it.
CREATE FUNCTION ai.expire_frames(kept interval, most integer, marker json) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH expired AS (
        SELECT conversation_id, max(seq) AS last, count(*) AS frames FROM (
            SELECT conversation_id, seq FROM ai.frame
            WHERE created_at < now() - kept AND NOT EXISTS (
                SELECT FROM agents.agent_task WHERE conversation_id = frame.conversation_id AND completed_at IS NULL)
            ORDER BY created_at, seq LIMIT most) oldest
        GROUP BY conversation_id
    ), dropped AS (
        DELETE FROM ai.frame USING expired WHERE frame.conversation_id = expired.conversation_id AND seq < last
    ), marked AS (
        UPDATE ai.frame
        SET created_at = NULL,
            content = (marker::jsonb || jsonb_build_object('conversation_id', frame.conversation_id))::json
        FROM expired WHERE frame.conversation_id = expired.conversation_id AND seq = last)
    SELECT coalesce(sum(frames), 0)::bigint FROM expired
$$;

-- A closed card keeps its row, which the ledger points to. Trimming takes out the values that it holds.
ALTER TABLE approvals.approval_request ADD trimmed_at timestamptz;
CREATE INDEX ON approvals.approval_request (decided_at)
    WHERE trimmed_at IS NULL AND status <> 'pending' AND agent_task_id IS NOT NULL;

-- The calls without their arguments, pins and previews. Tools, labels, positions and digests stay.
CREATE FUNCTION approvals.trimmed_calls(calls json, notice text) RETURNS json LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(json_agg(call || jsonb_build_object('pins', '{}'::jsonb, 'intent', (call -> 'intent') ||
        jsonb_build_object('args', '{}'::jsonb, 'preview', jsonb_build_object(
            'affected_records', call #> '{intent,preview,affected_records}', 'warnings', jsonb_build_array(notice))))
        ORDER BY place), '[]')
    FROM jsonb_array_elements(calls::jsonb) WITH ORDINALITY AS calls (call, place)
$$;

-- Trims up to `most` cards of ended tasks, in workspaces that are not on legal hold. Which calls were edited stays.
CREATE FUNCTION approvals.trim_cards(kept interval, most integer, notices json) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH due AS MATERIALIZED (
        SELECT card.id, notices ->> coalesce(task.input ->> 'language', 'en') AS notice
        FROM approvals.approval_request card JOIN agents.agent_task task ON task.id = card.agent_task_id
        WHERE card.trimmed_at IS NULL AND card.status <> 'pending' AND card.decided_at < now() - kept
            AND task.completed_at IS NOT NULL AND NOT EXISTS (
                SELECT FROM agents.evidence_retention_policy WHERE tenant_id = card.tenant_id AND legal_hold)
        ORDER BY card.decided_at LIMIT most FOR NO KEY UPDATE OF card SKIP LOCKED
    ), trimmed AS (
        UPDATE approvals.approval_request card
        SET trimmed_at = now(),
            proposed = approvals.trimmed_calls(proposed, notice),
            revised = approvals.trimmed_calls(revised, notice),
            edits = '{}',
            approved = approvals.trimmed_calls(approved, notice),
            decision = (decision::jsonb || jsonb_build_object('edits', (
                SELECT coalesce(jsonb_object_agg(call_id, '{}'::jsonb), '{}')
                FROM json_object_keys(decision -> 'edits') call_id)))::json
        FROM due WHERE card.id = due.id RETURNING card.id)
    SELECT count(*) FROM trimmed
$$;
