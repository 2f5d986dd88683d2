-- An automation may have fixed calls in place of a goal. They are kept in its task's template.

CREATE OR REPLACE VIEW workspace.automation WITH (security_invoker) AS
SELECT id, tenant_id, 0::bigint AS position, name, is_active AS active, deleted_at IS NOT NULL AS deleted,
    version, paused_reason, created_by_actor_id AS owner_id, cron, time_zone, object_id, event, condition,
    task_template ->> 'goal_description' AS goal, task_template ->> 'target_object_id' AS target_id,
    task_template ->> 'approver_id' AS approver_id, task_template ->> 'autonomy_mode' AS autonomy_mode,
    task_template -> 'max_steps' AS max_steps, task_template -> 'max_cost_cents' AS max_cost_cents,
    task_template -> 'calls' AS calls
FROM (
    SELECT id, tenant_id, name, is_active, deleted_at, version, paused_reason, created_by_actor_id, task_template,
        cron_expression AS cron, timezone AS time_zone, NULL AS object_id, NULL AS event, NULL::jsonb AS condition
    FROM agents.agent_schedule
    UNION ALL
    SELECT id, tenant_id, name, is_active, deleted_at, version, paused_reason, created_by_actor_id, task_template,
        NULL, NULL, aggregate_type, event_type, condition
    FROM agents.agent_trigger) either
WHERE task_template ? 'target_object_id';

CREATE OR REPLACE FUNCTION workspace.put_automation(it workspace.automation) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    agent uuid := (SELECT id FROM identity.agent_identity WHERE code = 'units');
    gone timestamptz := CASE WHEN it.deleted THEN now() END;
    template jsonb := jsonb_build_object(
        'goal_description', it.goal, 'target_object_id', it.target_id, 'approver_id', it.approver_id,
        'autonomy_mode', it.autonomy_mode, 'max_steps', it.max_steps, 'max_cost_cents', it.max_cost_cents,
        'calls', it.calls);
BEGIN
    IF it.cron IS NOT NULL THEN
        INSERT INTO agents.agent_schedule AS was
            (id, agent_identity_id, name, is_active, deleted_at, version, paused_reason, created_by_actor_id,
             task_template, cron_expression, timezone)
        VALUES (it.id, agent, it.name, it.active, gone, it.version, it.paused_reason, it.owner_id,
            template, it.cron, it.time_zone)
        ON CONFLICT (id) DO UPDATE
        SET name = it.name, is_active = it.active, deleted_at = gone, version = it.version,
            paused_reason = it.paused_reason, created_by_actor_id = it.owner_id, task_template = template,
            cron_expression = it.cron, timezone = it.time_zone,
            -- With none, the next tick plans it from the moment of this write.
            next_run_at = CASE WHEN (was.cron_expression, was.timezone, was.is_active, was.deleted_at IS NOT NULL)
                = (it.cron, it.time_zone, it.active, it.deleted) THEN was.next_run_at END;
    ELSE
        INSERT INTO agents.agent_trigger
            (id, agent_identity_id, name, is_active, deleted_at, version, paused_reason, created_by_actor_id,
             task_template, aggregate_type, event_type, condition)
        VALUES (it.id, agent, it.name, it.active, gone, it.version, it.paused_reason, it.owner_id,
            template, it.object_id, it.event, it.condition)
        ON CONFLICT (id) DO UPDATE
        SET name = it.name, is_active = it.active, deleted_at = gone, version = it.version,
            paused_reason = it.paused_reason, created_by_actor_id = it.owner_id, task_template = template,
            aggregate_type = it.object_id, event_type = it.event, condition = it.condition;
    END IF;
END $$;
