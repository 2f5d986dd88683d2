-- A refusal gives its names and numbers as details too, so that the application can say it in any language.

CREATE OR REPLACE FUNCTION agents.admit_kill_switch_event() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    its_scope uuid := agents.scope_of(NEW.scope_type, NEW.scope_ref);
BEGIN
    IF NEW.tenant_id IS DISTINCT FROM platform.current_tenant() OR NOT (
        NEW.tenant_id IS NULL AND EXISTS (SELECT FROM identity.operator WHERE id = NEW.issued_by_actor_id)
        OR EXISTS (SELECT FROM identity.actor WHERE id = NEW.issued_by_actor_id AND tenant_id = NEW.tenant_id))
    THEN
        PERFORM platform.refuse(403, 'forbidden', 'A directive comes from an operator or from a member of the workspace.');
    END IF;
    IF NEW.tenant_id IS NOT NULL AND NEW.scope_type NOT IN ('tenant', 'agent_identity') THEN
        PERFORM platform.refuse(403, 'forbidden', 'Only an operator of the platform may use this scope.');
    END IF;
    IF its_scope IS NULL OR NEW.tenant_id <> its_scope AND NOT EXISTS (
        SELECT FROM identity.agent_identity WHERE id = its_scope AND tenant_id = NEW.tenant_id)
    THEN
        PERFORM platform.refuse(404, 'scope_not_found', format('There is no such %s.', NEW.scope_type),
            json_build_object('scope_type', NEW.scope_type));
    END IF;

    PERFORM pg_advisory_xact_lock(agents.scope_lock(its_scope));
    IF NEW.tenant_id IS NOT NULL AND EXISTS (
        SELECT FROM agents.kill_switch_scope_state state
        JOIN agents.kill_switch_event last ON last.id = state.last_event_id
        WHERE state.scope = its_scope AND state.current_directive <> 'resume' AND last.tenant_id IS NULL)
    THEN
        PERFORM platform.refuse(403, 'operator_stop', 'An operator stopped this scope, and only an operator can change that.');
    END IF;
    NEW.scope_name := (SELECT name FROM agents.named_scope WHERE scope_type = NEW.scope_type AND scope_ref = NEW.scope_ref);
    NEW.fencing_generation := nextval('agents.kill_switch_generation');
    NEW.issued_at := clock_timestamp();
    RETURN NEW;
END $$;

CREATE OR REPLACE FUNCTION agents.require_running(scopes uuid[]) RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    stop record := agents.stop_on(scopes);
BEGIN
    IF stop.directive IS NOT NULL THEN
        PERFORM platform.refuse(409, 'agent_stopped', format(
            'The kill switch has stopped the agent (scope: %s). Try again once it is resumed. Direct edits still work.',
            stop.scope_type), json_build_object('scope_type', stop.scope_type));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION agents.enforce_task_runaway_ceiling() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    skill_cents bigint := (SELECT max_cost_cents FROM agents.skill_execution_policy
        WHERE tenant_id = NEW.tenant_id AND skill_version_id = NEW.skill_version_id);
    task record;
BEGIN
    NEW.cost_microcents := greatest(NEW.cost_microcents, NEW.cost_cents * 1000000);
    UPDATE agents.agent_task
    SET step_count = step_count + 1, cost_microcents = cost_microcents + NEW.cost_microcents,
        cost_cents_accrued = ceil((cost_microcents + NEW.cost_microcents) / 1e6)
    WHERE id = NEW.agent_task_id AND (step_count < max_steps) IS NOT FALSE
        AND (cost_microcents + NEW.cost_microcents <= least(max_cost_cents, skill_cents) * 1e6) IS NOT FALSE;
    IF FOUND THEN
        RETURN NEW;
    END IF;
    SELECT step_count, max_steps, max_cost_cents INTO task FROM agents.agent_task WHERE id = NEW.agent_task_id;
    IF task.step_count >= task.max_steps THEN
        PERFORM platform.refuse(403, 'step_ceiling', format('The task may take %s steps at most.', task.max_steps),
            json_build_object('max_steps', task.max_steps));
    ELSIF FOUND THEN
        PERFORM platform.refuse(402, 'cost_ceiling', format('This call could take the task past its ceiling of %s cents.',
            least(task.max_cost_cents, skill_cents)),
            json_build_object('max_cost_cents', least(task.max_cost_cents, skill_cents)));
    END IF;
    RETURN NEW;  -- it names no task, or one that its foreign key refuses
END $$;

CREATE OR REPLACE FUNCTION agents.enforce_grant_limits() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    month timestamptz := date_trunc('month', now(), 'UTC');
    version agents.tool_version;
    tool agents.agent_tool_grant;
    duty identity.agent_duty_grant;
    period_start timestamptz;
    used record;
BEGIN
    SELECT * INTO version FROM agents.tool_version WHERE id = NEW.tool_version_id;
    SELECT * INTO tool FROM agents.agent_tool_grant
    WHERE agent_identity_id = NEW.agent_identity_id AND tool_version_id = version.id;
    SELECT * INTO duty FROM identity.agent_duty_grant
    WHERE agent_identity_id = NEW.agent_identity_id AND permission_id = version.permission_id;
    NEW.permission_id := version.permission_id;
    IF num_nonnulls(tool.rate_limit_per_period, tool.max_spend_cents, duty.spend_limit_cents) = 0 THEN
        RETURN NEW;
    END IF;

    -- An agent's limited calls commit one at a time, so each counts all those before it.
    PERFORM pg_advisory_xact_lock(hashtextextended('limits:' || NEW.agent_identity_id::text, 0));
    period_start := now() - make_interval(mins => tool.rate_limit_period_minutes);
    SELECT count(*) FILTER (WHERE same_tool AND created_at > period_start) AS calls,
        coalesce(sum(spend_microcents) FILTER (WHERE same_tool AND created_at >= month), 0) AS on_tool,
        coalesce(sum(spend_microcents) FILTER (WHERE same_duty AND created_at >= month), 0) AS on_duty
    INTO used
    FROM (
        SELECT past.created_at, past.spend_microcents, past.permission_id = version.permission_id AS same_duty,
            its.tool_definition_id = version.tool_definition_id AS same_tool
        FROM ai.agent_execution past JOIN agents.tool_version its ON its.id = past.tool_version_id
        WHERE past.tenant_id = NEW.tenant_id AND past.agent_identity_id = NEW.agent_identity_id
            AND past.created_at >= least(
                period_start, CASE WHEN num_nonnulls(tool.max_spend_cents, duty.spend_limit_cents) > 0 THEN month END)
    ) calls;
    IF used.calls >= tool.rate_limit_per_period THEN
        PERFORM platform.refuse(429, 'tool_rate_limit', format('The agent may call this tool %s times in %s minutes.',
            tool.rate_limit_per_period, tool.rate_limit_period_minutes),
            json_build_object('limit', tool.rate_limit_per_period, 'minutes', tool.rate_limit_period_minutes));
    END IF;
    -- A limit that is used up refuses a free call too.
    IF used.on_tool + greatest(NEW.spend_microcents, 1) > tool.max_spend_cents * 1e6
        OR used.on_duty + greatest(NEW.spend_microcents, 1) > duty.spend_limit_cents * 1e6
    THEN
        PERFORM platform.refuse(402, 'spend_limit', 'This month''s spend limit for this tool or its duty is reached.');
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE FUNCTION agents.edit_catalog(operator_id uuid, action text, given jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    its_id uuid := given ->> 'id';
    running bigint;
BEGIN
    IF platform.current_tenant() IS NOT NULL OR NOT EXISTS (SELECT FROM identity.operator WHERE id = operator_id) THEN
        PERFORM platform.refuse(403, 'forbidden', 'Only an operator of the platform may do this.');
    END IF;
    CASE action
        WHEN 'publish_toolset' THEN CALL agents.publish_toolset(given);
        WHEN 'publish_skill' THEN CALL agents.publish_skill(given);
        WHEN 'list_entry' THEN CALL agents.list_entry(given);
        WHEN 'delist_entry' THEN UPDATE agents.agent_catalog_entry SET deleted_at = now() WHERE id = its_id;
        WHEN 'set_status' THEN
            IF given @> '{"status": "retired", "force": false}' THEN
                running := agents.agents_running(its_id);
            END IF;
            IF running > 0 THEN
                PERFORM platform.refuse(409, 'version_in_use', format(
                    'Agents that run this version: %s. Retiring is final. Use force to retire it all the same.', running),
                    json_build_object('agents', running));
            END IF;
            CALL agents.set_version_status(given ->> 'kind', its_id, given ->> 'status');
    END CASE;
END $$;

CREATE OR REPLACE FUNCTION agents.require_tools(deployment agents.tenant_agent_deployment) RETURNS void LANGUAGE sql AS $$
    SELECT platform.refuse(409, 'required_tool_unavailable',
        format('The agent cannot call a tool that it requires: %s.', array_to_string(missing, ', ')),
        json_build_object('tools', missing))
    FROM agents.missing_tools(deployment) missing WHERE missing <> '{}'
$$;

CREATE OR REPLACE FUNCTION agents.require_within_cap(deployment agents.tenant_agent_deployment, microcents bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF deployment.spend_cap_cents IS NOT NULL THEN
        -- Reservations commit one at a time, so each counts all those before it.
        PERFORM pg_advisory_xact_lock(hashtextextended('spend:' || deployment.id::text, 0));
        IF agents.spent_this_month(deployment.id) + greatest(microcents, 1) > deployment.spend_cap_cents * 1e6 THEN
            PERFORM platform.refuse(402, 'spend_cap', format(
                'This call could take the agent past its cap of %s cents a month.', deployment.spend_cap_cents),
                json_build_object('spend_cap_cents', deployment.spend_cap_cents));
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION platform.count_request(task_id uuid, most integer, minutes integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    member uuid;
    its_number bigint;
    wait integer;
BEGIN
    SELECT principal_actor_id INTO member FROM agents.agent_task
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
            'A member may make %s requests to the agents in %s minutes. Try again in %s seconds. Direct edits and waiting cards still work.',
            most, minutes, wait), json_build_object('limit', most, 'minutes', minutes, 'retry_after', wait));
    END IF;
    UPDATE platform.ai_credit_transaction SET requester_id = member, request_number = its_number
    WHERE agent_task_id = task_id;
END $$;

-- Both guards that ask whether a skill has a retired toolset ask it here.
CREATE FUNCTION agents.has_retired_toolset(skill uuid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM agents.skill_version_toolset JOIN agents.toolset_version ON id = toolset_version_id
    WHERE skill_version_id = skill AND status = 'retired');

CREATE OR REPLACE FUNCTION agents.skill_obstacle(agent uuid, skill uuid) RETURNS text LANGUAGE sql STABLE
RETURN CASE
    WHEN NOT agents.is_certified(agent, skill) THEN
        CASE WHEN agents.has_retired_toolset(skill)
            OR EXISTS (SELECT FROM agents.skill_version WHERE id = skill AND status = 'retired')
        THEN 'The skill, or one of its toolsets, is retired.'
        ELSE 'The skill has no valid certification for this agent.' END
    WHEN NOT agents.holds_required_duties(agent, skill) THEN 'The agent lacks a duty that the skill requires.'
    WHEN NOT agents.within_duty_limits(agent, skill) THEN 'The skill''s cost ceiling is above a duty''s spend limit.'
END;

CREATE OR REPLACE FUNCTION ai.check_deployed_execution() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    deployment agents.tenant_agent_deployment := agents.hold_deployment(NEW.tenant_id, NEW.agent_identity_id);
BEGIN
    IF deployment.id IS NULL THEN
        RETURN NEW;
    ELSIF deployment.status = 'paused' THEN  -- as the kill switch suspends: the call waits, and keeps its approval
        RAISE EXCEPTION USING ERRCODE = 'KSTOP', CONSTRAINT = 'suspend', MESSAGE = 'The agent is paused.';
    END IF;
    PERFORM agents.require_deployed(deployment);
    IF agents.has_retired_toolset(NEW.skill_version_id) THEN
        PERFORM platform.refuse(403, 'version_retired', 'A toolset of this agent''s skill is retired.');
    END IF;
    IF NEW.tool_version_id IS NOT NULL THEN
        RETURN NEW;
    END IF;

    PERFORM agents.require_tools(deployment), agents.require_within_cap(deployment, NEW.cost_microcents);
    RETURN NEW;
END $$;
