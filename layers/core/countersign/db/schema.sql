-- The schema as the migrations leave it, for reading. `make schema` writes this file, and nothing runs it.
-- Each schema has its tables, with their indexes, policies, triggers and grants, then its views and functions.
-- Left out: rows, the monthly partitions of partitioned tables, what extensions bring,
-- and the names that PostgreSQL made up for constraints.

-- ======================================================= agents ======================================================

CREATE SCHEMA agents;

CREATE TABLE agents.agent_action (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_execution_id uuid NOT NULL,
    agent_execution_created_at timestamp with time zone NOT NULL,
    agent_decision_id uuid NOT NULL,
    agent_decision_created_at timestamp with time zone NOT NULL,
    source_module_id uuid NOT NULL,
    source_type text NOT NULL,
    source_ref uuid NOT NULL,
    action_type text NOT NULL,
    approval_request_id uuid,
    orchestration_id uuid,
    claimed_effect jsonb,
    claimed_value_cents bigint,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_decision_id, tenant_id, agent_decision_created_at) REFERENCES agents.agent_decision(id, tenant_id, created_at),
    FOREIGN KEY (agent_execution_id, tenant_id, agent_execution_created_at) REFERENCES ai.agent_execution(id, tenant_id, created_at),
    FOREIGN KEY (approval_request_id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id),
    FOREIGN KEY (source_module_id) REFERENCES platform.module_catalog(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX agent_action_agent_decision_id_idx ON agents.agent_action (agent_decision_id);
CREATE INDEX agent_action_agent_execution_id_idx ON agents.agent_action (agent_execution_id);
CREATE INDEX agent_action_approval_request_id_idx ON agents.agent_action (approval_request_id) WHERE approval_request_id IS NOT NULL;
CREATE INDEX agent_action_tenant_id_source_module_id_source_type_source__idx ON agents.agent_action (tenant_id, source_module_id, source_type, source_ref);
ALTER TABLE agents.agent_action ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_action_owner ON agents.agent_action TO CURRENT_USER USING (true);
CREATE POLICY agent_action_tenant_isolation ON agents.agent_action TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_action_append_only BEFORE DELETE OR UPDATE ON agents.agent_action FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_agent_action_enforce_single_module BEFORE INSERT ON agents.agent_action FOR EACH ROW EXECUTE FUNCTION agents.enforce_single_module_autonomy();
CREATE TRIGGER trg_agent_action_no_truncate BEFORE TRUNCATE ON agents.agent_action FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_agent_action_validate_execution_consistency BEFORE INSERT ON agents.agent_action FOR EACH ROW EXECUTE FUNCTION agents.validate_action_decision_execution_consistency();
GRANT INSERT, SELECT ON agents.agent_action TO authenticated;

CREATE TABLE agents.agent_autonomy_profile (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    domain text NOT NULL,
    current_mode text NOT NULL,
    min_eval_score numeric(5,4),
    rolling_window_days integer NOT NULL DEFAULT 30,
    rolling_window_min_samples integer NOT NULL DEFAULT 10,
    last_promoted_at timestamp with time zone,
    last_promotion_approval_request_id uuid,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, agent_identity_id, domain),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (last_promotion_approval_request_id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_autonomy_profile_current_mode CHECK (current_mode = ANY (ARRAY['draft_only'::text, 'needs_approval'::text, 'may_act_alone'::text])),
    CONSTRAINT chk_agent_autonomy_profile_min_eval_score CHECK (min_eval_score >= 0::numeric AND min_eval_score <= 1::numeric)
);
ALTER TABLE agents.agent_autonomy_profile ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_autonomy_profile_owner ON agents.agent_autonomy_profile TO CURRENT_USER USING (true);
CREATE POLICY agent_autonomy_profile_tenant_isolation ON agents.agent_autonomy_profile TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_autonomy_profile_no_self_promotion BEFORE INSERT OR UPDATE ON agents.agent_autonomy_profile FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_agent_autonomy_profile_updated_at BEFORE UPDATE ON agents.agent_autonomy_profile FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_autonomy_profile TO authenticated;

CREATE TABLE agents.agent_catalog_entry (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    name text NOT NULL,
    description text NOT NULL,
    domain text,
    use_case text,
    publisher text NOT NULL,
    version text NOT NULL,
    status text NOT NULL DEFAULT 'active'::text,
    pricing_model text NOT NULL,
    estimated_credits_per_task integer,
    min_autonomy_mode text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    deleted_at timestamp with time zone,
    agent_type_id uuid NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (agent_type_id),
    FOREIGN KEY (agent_type_id) REFERENCES identity.agent_type_catalog(id),
    CONSTRAINT chk_agent_catalog_entry_min_autonomy_mode CHECK (min_autonomy_mode = ANY (ARRAY['draft_only'::text, 'needs_approval'::text, 'may_act_alone'::text])),
    CONSTRAINT chk_agent_catalog_entry_pricing_model CHECK (pricing_model = ANY (ARRAY['credits_per_task'::text, 'subscription'::text, 'hybrid'::text])),
    CONSTRAINT chk_agent_catalog_entry_publisher CHECK (publisher = ANY (ARRAY['vrida'::text, 'partner'::text])),
    CONSTRAINT chk_agent_catalog_entry_status CHECK (status = ANY (ARRAY['active'::text, 'deprecated'::text, 'beta'::text]))
);
CREATE TRIGGER trg_agent_catalog_entry_updated_at BEFORE UPDATE ON agents.agent_catalog_entry FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT SELECT ON agents.agent_catalog_entry TO authenticated;

CREATE TABLE agents.agent_catalog_entry_required_tool (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    catalog_entry_id uuid NOT NULL,
    tool_version_id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (catalog_entry_id, tool_version_id),
    FOREIGN KEY (catalog_entry_id) REFERENCES agents.agent_catalog_entry(id),
    FOREIGN KEY (tool_version_id) REFERENCES agents.tool_version(id)
);
GRANT SELECT ON agents.agent_catalog_entry_required_tool TO authenticated;

CREATE TABLE agents.agent_decision (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_execution_id uuid NOT NULL,
    agent_execution_created_at timestamp with time zone NOT NULL,
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    decision_type text,
    rationale_summary text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    duty_grant jsonb,
    PRIMARY KEY (id, created_at),
    UNIQUE (id, tenant_id, created_at),
    FOREIGN KEY (agent_execution_id, tenant_id, agent_execution_created_at) REFERENCES ai.agent_execution(id, tenant_id, created_at),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_decision_decision_type CHECK (decision_type = ANY (ARRAY['action_selection'::text, 'escalation'::text, 'no_action'::text]))
) PARTITION BY RANGE (created_at);
CREATE INDEX agent_decision_agent_execution_id_idx ON agents.agent_decision (agent_execution_id);
CREATE INDEX agent_decision_decision_context_snapshot_id_idx ON agents.agent_decision (decision_context_snapshot_id);
CREATE INDEX agent_decision_tenant_id_idx ON agents.agent_decision (tenant_id);
ALTER TABLE agents.agent_decision ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_decision_owner ON agents.agent_decision TO CURRENT_USER USING (true);
CREATE POLICY agent_decision_tenant_isolation ON agents.agent_decision TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_decision_append_only BEFORE DELETE OR UPDATE ON agents.agent_decision FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_agent_decision_no_truncate BEFORE TRUNCATE ON agents.agent_decision FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.agent_decision TO authenticated;

CREATE TABLE agents.agent_eval_case (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    eval_run_id uuid NOT NULL,
    case_reference text NOT NULL,
    passed boolean NOT NULL,
    actual_trajectory jsonb,
    expected_trajectory jsonb,
    notes text,
    reply text,
    right_tools boolean,
    right_trajectory boolean,
    goal_completed boolean,
    needed_a_person boolean,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (eval_run_id, case_reference),
    FOREIGN KEY (eval_run_id, tenant_id) REFERENCES agents.agent_eval_run(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX agent_eval_case_eval_run_id_idx ON agents.agent_eval_case (eval_run_id);
CREATE INDEX agent_eval_case_tenant_id_idx ON agents.agent_eval_case (tenant_id);
ALTER TABLE agents.agent_eval_case ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_eval_case_owner ON agents.agent_eval_case TO CURRENT_USER USING (true);
CREATE POLICY agent_eval_case_tenant_isolation ON agents.agent_eval_case TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON agents.agent_eval_case TO authenticated;

CREATE TABLE agents.agent_eval_run (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    eval_suite_version_id uuid NOT NULL,
    eval_type text NOT NULL,
    environment text NOT NULL,
    status text NOT NULL DEFAULT 'pending'::text,
    tool_selection_accuracy numeric(5,4),
    goal_completion_rate numeric(5,4),
    trajectory_accuracy numeric(5,4),
    human_input_rate numeric(5,4),
    skill_version_id uuid,
    model_version_id uuid,
    case_references text[] NOT NULL DEFAULT '{}'::text[],
    whole_suite boolean NOT NULL DEFAULT true,
    workspace_id uuid,
    score numeric(5,4),
    passed boolean,
    started_at timestamp with time zone,
    completed_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id, agent_identity_id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (eval_suite_version_id) REFERENCES agents.agent_eval_suite_version(id),
    FOREIGN KEY (model_version_id) REFERENCES ai.model_version(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    FOREIGN KEY (workspace_id) REFERENCES platform.tenant(id),
    CHECK (passed IS NULL OR status = 'completed'::text),
    CHECK (score >= 0::numeric AND score <= 1::numeric),
    CONSTRAINT chk_agent_eval_run_environment CHECK (environment = ANY (ARRAY['staging'::text, 'prod_shadow'::text])),
    CONSTRAINT chk_agent_eval_run_eval_type CHECK (eval_type = ANY (ARRAY['pre_deploy'::text, 'periodic'::text, 'regression'::text])),
    CONSTRAINT chk_agent_eval_run_goal_completion_rate CHECK (goal_completion_rate >= 0::numeric AND goal_completion_rate <= 1::numeric),
    CONSTRAINT chk_agent_eval_run_human_input_rate CHECK (human_input_rate >= 0::numeric AND human_input_rate <= 1::numeric),
    CONSTRAINT chk_agent_eval_run_status CHECK (status = ANY (ARRAY['pending'::text, 'running'::text, 'completed'::text, 'failed'::text])),
    CONSTRAINT chk_agent_eval_run_tool_selection_accuracy CHECK (tool_selection_accuracy >= 0::numeric AND tool_selection_accuracy <= 1::numeric),
    CONSTRAINT chk_agent_eval_run_trajectory_accuracy CHECK (trajectory_accuracy >= 0::numeric AND trajectory_accuracy <= 1::numeric)
);
CREATE INDEX agent_eval_run_tenant_id_created_at_id_idx ON agents.agent_eval_run (tenant_id, created_at, id);
CREATE INDEX agent_eval_run_tenant_id_idx ON agents.agent_eval_run (tenant_id);
ALTER TABLE agents.agent_eval_run ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_eval_run_owner ON agents.agent_eval_run TO CURRENT_USER USING (true);
CREATE POLICY agent_eval_run_tenant_isolation ON agents.agent_eval_run TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_eval_run_check_suite BEFORE INSERT OR UPDATE OF eval_suite_version_id ON agents.agent_eval_run FOR EACH ROW EXECUTE FUNCTION agents.check_suite_ownership();
CREATE TRIGGER trg_agent_eval_run_close_workspace AFTER UPDATE OF workspace_id ON agents.agent_eval_run FOR EACH ROW WHEN (old.workspace_id IS NOT NULL AND new.workspace_id IS DISTINCT FROM old.workspace_id) EXECUTE FUNCTION agents.close_evaluation_workspace();
GRANT INSERT, SELECT, UPDATE ON agents.agent_eval_run TO authenticated;

CREATE TABLE agents.agent_eval_suite (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid,
    agent_type_id uuid,
    name text NOT NULL,
    description text,
    is_active boolean NOT NULL DEFAULT true,
    created_by_actor_id uuid,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    deleted_at timestamp with time zone,
    PRIMARY KEY (id),
    FOREIGN KEY (agent_type_id) REFERENCES identity.agent_type_catalog(id),
    FOREIGN KEY (created_by_actor_id) REFERENCES identity.actor(id),
    FOREIGN KEY (created_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX agent_eval_suite_tenant_id_idx ON agents.agent_eval_suite (tenant_id);
CREATE UNIQUE INDEX agent_eval_suite_agent_type_id_name_idx ON agents.agent_eval_suite (agent_type_id, name) NULLS NOT DISTINCT WHERE tenant_id IS NULL AND deleted_at IS NULL;
CREATE UNIQUE INDEX agent_eval_suite_tenant_id_agent_type_id_name_idx ON agents.agent_eval_suite (tenant_id, agent_type_id, name) NULLS NOT DISTINCT WHERE tenant_id IS NOT NULL AND deleted_at IS NULL;
ALTER TABLE agents.agent_eval_suite ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_eval_suite_owner ON agents.agent_eval_suite TO CURRENT_USER USING (true);
CREATE POLICY agent_eval_suite_select ON agents.agent_eval_suite FOR SELECT TO authenticated USING (tenant_id IS NULL);
CREATE POLICY agent_eval_suite_tenant_isolation ON agents.agent_eval_suite TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_eval_suite_updated_at BEFORE UPDATE ON agents.agent_eval_suite FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_eval_suite TO authenticated;

CREATE TABLE agents.agent_eval_suite_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    agent_eval_suite_id uuid NOT NULL,
    version text NOT NULL,
    content_hash text NOT NULL,
    scenario_definition jsonb NOT NULL,
    status text NOT NULL,
    published_at timestamp with time zone,
    deprecated_at timestamp with time zone,
    retired_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (agent_eval_suite_id, version),
    FOREIGN KEY (agent_eval_suite_id) REFERENCES agents.agent_eval_suite(id),
    CONSTRAINT chk_agent_eval_suite_version_status CHECK (status = ANY (ARRAY['draft'::text, 'published'::text, 'deprecated'::text, 'retired'::text])),
    CONSTRAINT chk_agent_eval_suite_version_status_timestamp_consistency CHECK (agents.dates_fit_status(status, published_at, deprecated_at, retired_at))
);
ALTER TABLE agents.agent_eval_suite_version ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_eval_suite_version_owner ON agents.agent_eval_suite_version TO CURRENT_USER USING (true);
CREATE POLICY agent_eval_suite_version_select ON agents.agent_eval_suite_version FOR SELECT TO authenticated USING ((agent_eval_suite_id IN ( SELECT agent_eval_suite.id FROM agents.agent_eval_suite)));
CREATE POLICY agent_eval_suite_version_write ON agents.agent_eval_suite_version TO authenticated USING ((agent_eval_suite_id IN ( SELECT agent_eval_suite.id FROM agents.agent_eval_suite WHERE agent_eval_suite.tenant_id IS NOT NULL)));
CREATE TRIGGER trg_agent_eval_suite_version_frozen BEFORE DELETE OR UPDATE ON agents.agent_eval_suite_version FOR EACH ROW WHEN (old.status <> 'draft'::text AND NOT platform.is_erasing('agents.agent_eval_suite_version'::regclass)) EXECUTE FUNCTION agents.freeze_published_version();
CREATE TRIGGER trg_agent_eval_suite_version_no_truncate BEFORE TRUNCATE ON agents.agent_eval_suite_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT, UPDATE ON agents.agent_eval_suite_version TO authenticated;

CREATE TABLE agents.agent_event_log (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_task_id uuid NOT NULL,
    agent_thread_id uuid,
    event_type text NOT NULL,
    payload jsonb,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (agent_thread_id, tenant_id) REFERENCES agents.agent_thread(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_event_log_event_type CHECK (event_type = ANY (ARRAY['task_created'::text, 'step_started'::text, 'step_completed'::text, 'step_failed'::text, 'escalated'::text, 'approval_requested'::text, 'approval_resolved'::text, 'checkpoint_saved'::text, 'resumed'::text, 'paused'::text, 'completed'::text, 'failed'::text, 'canceled'::text, 'rolled_back'::text]))
);
CREATE INDEX agent_event_log_agent_task_id_created_at_idx ON agents.agent_event_log (agent_task_id, created_at);
CREATE INDEX agent_event_log_agent_thread_id_idx ON agents.agent_event_log (agent_thread_id) WHERE agent_thread_id IS NOT NULL;
CREATE INDEX agent_event_log_tenant_id_idx ON agents.agent_event_log (tenant_id);
ALTER TABLE agents.agent_event_log ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_event_log_owner ON agents.agent_event_log TO CURRENT_USER USING (true);
CREATE POLICY agent_event_log_tenant_isolation ON agents.agent_event_log TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_event_log_append_only BEFORE DELETE OR UPDATE ON agents.agent_event_log FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_agent_event_log_no_truncate BEFORE TRUNCATE ON agents.agent_event_log FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.agent_event_log TO authenticated;

CREATE TABLE agents.agent_incident (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_execution_id uuid NOT NULL,
    agent_execution_created_at timestamp with time zone NOT NULL,
    agent_action_id uuid,
    rollback_execution_id uuid,
    severity text NOT NULL,
    description text NOT NULL,
    financial_impact_cents bigint,
    status text NOT NULL DEFAULT 'open'::text,
    reported_by_actor_id uuid,
    resolved_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    FOREIGN KEY (agent_action_id, tenant_id) REFERENCES agents.agent_action(id, tenant_id),
    FOREIGN KEY (agent_execution_id, tenant_id, agent_execution_created_at) REFERENCES ai.agent_execution(id, tenant_id, created_at),
    FOREIGN KEY (reported_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (rollback_execution_id, tenant_id) REFERENCES agents.rollback_execution(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_incident_severity CHECK (severity = ANY (ARRAY['low'::text, 'medium'::text, 'high'::text, 'critical'::text])),
    CONSTRAINT chk_agent_incident_status CHECK (status = ANY (ARRAY['open'::text, 'investigating'::text, 'resolved'::text, 'closed'::text]))
);
CREATE INDEX agent_incident_tenant_id_idx ON agents.agent_incident (tenant_id);
CREATE UNIQUE INDEX agent_incident_one_per_reporter ON agents.agent_incident (agent_action_id, reported_by_actor_id);
ALTER TABLE agents.agent_incident ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_incident_owner ON agents.agent_incident TO CURRENT_USER USING (true);
CREATE POLICY agent_incident_tenant_isolation ON agents.agent_incident TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_incident_updated_at BEFORE UPDATE ON agents.agent_incident FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_incident TO authenticated;

CREATE TABLE agents.agent_performance_profile (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    domain text,
    reliability_score numeric(5,4),
    avg_tool_selection_accuracy numeric(5,4),
    avg_goal_completion_rate numeric(5,4),
    avg_trajectory_accuracy numeric(5,4),
    avg_human_input_rate numeric(5,4),
    recommended_autonomy_mode text,
    sample_size integer NOT NULL DEFAULT 0,
    last_computed_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE NULLS NOT DISTINCT (tenant_id, agent_identity_id, domain),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_performance_profile_recommended_autonomy_mode CHECK (recommended_autonomy_mode = ANY (ARRAY['draft_only'::text, 'needs_approval'::text, 'may_act_alone'::text]))
);
ALTER TABLE agents.agent_performance_profile ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_performance_profile_owner ON agents.agent_performance_profile TO CURRENT_USER USING (true);
CREATE POLICY agent_performance_profile_tenant_isolation ON agents.agent_performance_profile TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_performance_profile_updated_at BEFORE UPDATE ON agents.agent_performance_profile FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_performance_profile TO authenticated;

CREATE TABLE agents.agent_schedule (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    name text NOT NULL,
    cron_expression text NOT NULL,
    timezone text NOT NULL DEFAULT 'UTC'::text,
    is_active boolean NOT NULL DEFAULT true,
    task_template jsonb NOT NULL,
    last_run_at timestamp with time zone,
    next_run_at timestamp with time zone,
    created_by_actor_id uuid,
    automation_source text NOT NULL DEFAULT 'human'::text,
    review_status text NOT NULL DEFAULT 'not_required'::text,
    review_reason text,
    reviewed_by_actor_id uuid,
    reviewed_at timestamp with time zone,
    decision_provenance jsonb,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    deleted_at timestamp with time zone,
    version bigint NOT NULL DEFAULT 1,
    paused_reason text,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (created_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (reviewed_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_schedule_automation_source CHECK (automation_source = ANY (ARRAY['human'::text, 'agent'::text, 'system'::text, 'seed'::text])),
    CONSTRAINT chk_agent_schedule_review_status CHECK (review_status = ANY (ARRAY['not_required'::text, 'pending'::text, 'approved'::text, 'rejected'::text]))
);
CREATE INDEX agent_schedule_next_run_at_idx ON agents.agent_schedule (next_run_at) WHERE is_active AND deleted_at IS NULL;
CREATE INDEX agent_schedule_tenant_id_idx ON agents.agent_schedule (tenant_id);
CREATE UNIQUE INDEX agent_schedule_tenant_id_name_idx ON agents.agent_schedule (tenant_id, name) WHERE deleted_at IS NULL;
ALTER TABLE agents.agent_schedule ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_schedule_owner ON agents.agent_schedule TO CURRENT_USER USING (true);
CREATE POLICY agent_schedule_tenant_isolation ON agents.agent_schedule TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_schedule_updated_at BEFORE UPDATE ON agents.agent_schedule FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_schedule TO authenticated;

CREATE TABLE agents.agent_shadow_decision (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    shadow_run_id uuid NOT NULL,
    context_reference text NOT NULL,
    agent_recommendation jsonb NOT NULL,
    human_action jsonb,
    agreement_flag boolean,
    disagreement_reason text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    agent_task_id uuid,
    compared_at timestamp with time zone,
    skip_reason text,
    erased_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (agent_task_id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (shadow_run_id, tenant_id) REFERENCES agents.agent_shadow_run(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_shadow_decision_agreement_requires_human_action CHECK (agreement_flag IS NULL OR human_action IS NOT NULL)
);
CREATE INDEX agent_shadow_decision_created_at_idx ON agents.agent_shadow_decision (created_at) WHERE compared_at IS NULL;
CREATE INDEX agent_shadow_decision_shadow_run_id_idx ON agents.agent_shadow_decision (shadow_run_id);
CREATE INDEX agent_shadow_decision_tenant_id_created_at_idx ON agents.agent_shadow_decision (tenant_id, created_at) WHERE erased_at IS NULL;
CREATE INDEX agent_shadow_decision_tenant_id_idx ON agents.agent_shadow_decision (tenant_id);
ALTER TABLE agents.agent_shadow_decision ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_shadow_decision_owner ON agents.agent_shadow_decision TO CURRENT_USER USING (true);
CREATE POLICY agent_shadow_decision_tenant_isolation ON agents.agent_shadow_decision TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON agents.agent_shadow_decision TO authenticated;

CREATE TABLE agents.agent_shadow_run (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    workflow_type text NOT NULL,
    risk_tier text NOT NULL DEFAULT 'low'::text,
    status text NOT NULL DEFAULT 'active'::text,
    started_at timestamp with time zone NOT NULL DEFAULT now(),
    ended_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_shadow_run_risk_tier CHECK (risk_tier = ANY (ARRAY['low'::text, 'medium'::text, 'high'::text])),
    CONSTRAINT chk_agent_shadow_run_status CHECK (status = ANY (ARRAY['active'::text, 'completed'::text, 'canceled'::text]))
);
CREATE INDEX agent_shadow_run_tenant_id_idx ON agents.agent_shadow_run (tenant_id);
CREATE UNIQUE INDEX agent_shadow_run_one_active ON agents.agent_shadow_run (agent_identity_id) WHERE status = 'active'::text;
ALTER TABLE agents.agent_shadow_run ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_shadow_run_owner ON agents.agent_shadow_run TO CURRENT_USER USING (true);
CREATE POLICY agent_shadow_run_tenant_isolation ON agents.agent_shadow_run TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_shadow_run_updated_at BEFORE UPDATE ON agents.agent_shadow_run FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_shadow_run TO authenticated;

-- The skills that one workspace has switched on for one of its agents.
CREATE TABLE agents.agent_skill_assignment (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    skill_version_id uuid NOT NULL,
    assigned_by text NOT NULL,
    is_enabled boolean NOT NULL DEFAULT true,
    config_override jsonb,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    deleted_at timestamp with time zone,
    PRIMARY KEY (id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_skill_assignment_assigned_by CHECK (assigned_by = ANY (ARRAY['vrida_seed'::text, 'provisioning'::text, 'admin_override'::text]))
);
CREATE INDEX agent_skill_assignment_tenant_id_idx ON agents.agent_skill_assignment (tenant_id);
CREATE UNIQUE INDEX agent_skill_assignment_agent_identity_id_skill_version_id_idx ON agents.agent_skill_assignment (agent_identity_id, skill_version_id) WHERE deleted_at IS NULL;
ALTER TABLE agents.agent_skill_assignment ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_skill_assignment_owner ON agents.agent_skill_assignment TO CURRENT_USER USING (true);
CREATE POLICY agent_skill_assignment_tenant_isolation ON agents.agent_skill_assignment TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_skill_assignment_no_self_promotion BEFORE INSERT OR UPDATE ON agents.agent_skill_assignment FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_agent_skill_assignment_updated_at BEFORE UPDATE ON agents.agent_skill_assignment FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
CREATE TRIGGER trg_agent_skill_assignment_validate_activation AFTER INSERT OR UPDATE ON agents.agent_skill_assignment FOR EACH ROW WHEN (new.is_enabled AND new.deleted_at IS NULL) EXECUTE FUNCTION agents.validate_skill_activation();
GRANT INSERT, SELECT, UPDATE ON agents.agent_skill_assignment TO authenticated;

CREATE TABLE agents.agent_task (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    principal_actor_id uuid,
    schedule_id uuid,
    trigger_id uuid,
    tenant_agent_deployment_id uuid,
    goal_description text NOT NULL,
    module_id uuid NOT NULL,
    allowed_mutating_module_id uuid,
    risk_tier text NOT NULL DEFAULT 'low'::text,
    autonomy_mode text NOT NULL,
    status text NOT NULL DEFAULT 'pending'::text,
    max_steps integer,
    max_cost_cents bigint,
    step_count integer NOT NULL DEFAULT 0,
    cost_cents_accrued bigint NOT NULL DEFAULT 0,
    lease_owner text,
    lease_expires_at timestamp with time zone,
    fencing_token bigint NOT NULL DEFAULT 0,
    claim_attempts integer NOT NULL DEFAULT 0,
    max_age integer,
    cancellation_requested_at timestamp with time zone,
    created_by_actor_id uuid,
    automation_source text NOT NULL DEFAULT 'human'::text,
    review_status text NOT NULL DEFAULT 'not_required'::text,
    review_reason text,
    reviewed_by_actor_id uuid,
    reviewed_at timestamp with time zone,
    decision_provenance jsonb,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    started_at timestamp with time zone,
    completed_at timestamp with time zone,
    kind text NOT NULL DEFAULT 'chat'::text,
    conversation_id uuid,
    turn integer,
    request_id text,
    input json NOT NULL DEFAULT '{}'::json,
    workload_class_id uuid,
    run_after timestamp with time zone NOT NULL DEFAULT now(),
    expired_leases integer NOT NULL DEFAULT 0,
    reply text,
    error json,
    progress json,
    result json,
    occurrence text,
    awaits_resume boolean NOT NULL DEFAULT false,
    cost_microcents bigint NOT NULL DEFAULT 0,
    overrun_microcents bigint NOT NULL GENERATED ALWAYS AS (GREATEST(cost_microcents - max_cost_cents * 1000000, 0::bigint)) STORED,
    failed_attempts integer NOT NULL DEFAULT 0,
    outcome text,
    PRIMARY KEY (id),
    UNIQUE (conversation_id, turn),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (allowed_mutating_module_id) REFERENCES platform.module_catalog(id),
    FOREIGN KEY (conversation_id, tenant_id) REFERENCES ai.conversation(id, tenant_id),
    FOREIGN KEY (created_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (module_id) REFERENCES platform.module_catalog(id),
    FOREIGN KEY (principal_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (reviewed_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (schedule_id, tenant_id) REFERENCES agents.agent_schedule(id, tenant_id),
    FOREIGN KEY (tenant_agent_deployment_id, tenant_id) REFERENCES agents.tenant_agent_deployment(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    FOREIGN KEY (trigger_id, tenant_id) REFERENCES agents.agent_trigger(id, tenant_id),
    FOREIGN KEY (workload_class_id) REFERENCES agents.workload_class(id),
    CHECK (cost_microcents >= 0),
    CHECK (kind = ANY (ARRAY['chat'::text, 'background'::text, 'job'::text])),
    CHECK (outcome = ANY (ARRAY['changed'::text, 'drafted'::text, 'nothing_changed'::text, 'partly_failed'::text, 'refused'::text])),
    CONSTRAINT chk_agent_task_automation_source CHECK (automation_source = ANY (ARRAY['human'::text, 'agent'::text, 'system'::text, 'seed'::text])),
    CONSTRAINT chk_agent_task_autonomy_mode CHECK (autonomy_mode = ANY (ARRAY['draft_only'::text, 'needs_approval'::text, 'may_act_alone'::text])),
    CONSTRAINT chk_agent_task_completed_requires_timestamp CHECK ((status <> ALL (ARRAY['completed'::text, 'failed'::text, 'canceled'::text])) OR completed_at IS NOT NULL),
    CONSTRAINT chk_agent_task_max_cost_bound CHECK (max_cost_cents IS NULL OR cost_cents_accrued <= max_cost_cents),
    CONSTRAINT chk_agent_task_max_steps_bound CHECK (max_steps IS NULL OR step_count <= max_steps),
    CONSTRAINT chk_agent_task_review_status CHECK (review_status = ANY (ARRAY['not_required'::text, 'pending'::text, 'approved'::text, 'rejected'::text])),
    CONSTRAINT chk_agent_task_reviewer_not_creator CHECK (reviewed_by_actor_id IS NULL OR reviewed_by_actor_id IS DISTINCT FROM created_by_actor_id),
    CONSTRAINT chk_agent_task_risk_tier CHECK (risk_tier = ANY (ARRAY['low'::text, 'medium'::text, 'high'::text])),
    CONSTRAINT chk_agent_task_status CHECK (status = ANY (ARRAY['pending'::text, 'in_progress'::text, 'awaiting_human'::text, 'completed'::text, 'failed'::text, 'canceled'::text]))
);
CREATE INDEX agent_task_agent_identity_id_idx ON agents.agent_task (agent_identity_id);
CREATE INDEX agent_task_cancellation_requested_at_idx ON agents.agent_task (cancellation_requested_at) WHERE completed_at IS NULL AND cancellation_requested_at IS NOT NULL;
CREATE INDEX agent_task_principal_actor_id_created_at_id_idx ON agents.agent_task (principal_actor_id, created_at, id);
CREATE INDEX agent_task_proposals ON agents.agent_task (principal_actor_id, created_at) WHERE (input ->> 'proposer'::text) IS NOT NULL;
CREATE INDEX agent_task_running ON agents.agent_task (workload_class_id, tenant_id) WITH (deduplicate_items=off) WHERE status = 'in_progress'::text;
CREATE INDEX agent_task_schedule_id_created_at_idx ON agents.agent_task (schedule_id, created_at) WHERE schedule_id IS NOT NULL;
CREATE INDEX agent_task_start_by_idx ON agents.agent_task (agents.start_by(created_at, max_age)) WHERE status = 'pending'::text AND started_at IS NULL AND max_age IS NOT NULL;
CREATE INDEX agent_task_tenant_agent_deployment_id_completed_at_idx ON agents.agent_task (tenant_agent_deployment_id, completed_at) WHERE tenant_agent_deployment_id IS NOT NULL;
CREATE INDEX agent_task_tenant_id_created_at_id_idx ON agents.agent_task (tenant_id, created_at, id);
CREATE INDEX agent_task_tenant_id_idx ON agents.agent_task (tenant_id);
CREATE INDEX agent_task_trigger_id_created_at_idx ON agents.agent_task (trigger_id, created_at) WHERE trigger_id IS NOT NULL;
CREATE INDEX agent_task_unfinished ON agents.agent_task (conversation_id, turn) WHERE completed_at IS NULL;
CREATE INDEX agent_task_waiting ON agents.agent_task (workload_class_id, tenant_id, agent_identity_id, kind, run_after) WITH (deduplicate_items=off) WHERE status = 'pending'::text AND cancellation_requested_at IS NULL;
CREATE UNIQUE INDEX agent_task_one_live_run ON agents.agent_task (conversation_id) WHERE status = ANY (ARRAY['in_progress'::text, 'awaiting_human'::text]);
CREATE UNIQUE INDEX agent_task_one_per_event ON agents.agent_task (trigger_id, occurrence) WHERE trigger_id IS NOT NULL;
CREATE UNIQUE INDEX agent_task_one_per_firing ON agents.agent_task (schedule_id, occurrence) WHERE schedule_id IS NOT NULL;
CREATE UNIQUE INDEX agent_task_one_per_request ON agents.agent_task (principal_actor_id, request_id) WHERE request_id IS NOT NULL;
ALTER TABLE agents.agent_task ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_task_owner ON agents.agent_task TO CURRENT_USER USING (true);
CREATE POLICY agent_task_tenant_isolation ON agents.agent_task TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_task_check_deployment BEFORE INSERT ON agents.agent_task FOR EACH ROW WHEN (new.kind <> 'job'::text) EXECUTE FUNCTION agents.admit_deployed_task();
CREATE TRIGGER trg_agent_task_check_not_blocked BEFORE INSERT OR UPDATE OF status, agent_identity_id ON agents.agent_task FOR EACH ROW EXECUTE FUNCTION agents.check_agent_task_not_blocked();
CREATE TRIGGER trg_agent_task_end_evaluation AFTER UPDATE OF completed_at ON agents.agent_task FOR EACH ROW WHEN (new.kind = 'job'::text AND old.completed_at IS NULL AND new.completed_at IS NOT NULL) EXECUTE FUNCTION agents.end_evaluation();
CREATE TRIGGER trg_agent_task_no_self_promotion BEFORE UPDATE OF max_steps, max_cost_cents, max_age, autonomy_mode ON agents.agent_task FOR EACH ROW WHEN (COALESCE(new.max_steps::numeric, 'Infinity'::numeric) > old.max_steps::numeric OR COALESCE(new.max_cost_cents::numeric, 'Infinity'::numeric) > old.max_cost_cents::numeric OR COALESCE(new.max_age::numeric, 'Infinity'::numeric) > old.max_age::numeric OR agents.authority_rank(new.autonomy_mode) > agents.authority_rank(old.autonomy_mode)) EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_agent_task_updated_at BEFORE UPDATE ON agents.agent_task FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_task TO authenticated;

CREATE TABLE agents.agent_thread (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_task_id uuid NOT NULL,
    engine text NOT NULL,
    state_blob jsonb NOT NULL DEFAULT '{}'::jsonb,
    checkpoint_index integer NOT NULL DEFAULT 0,
    last_checkpoint_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_thread_engine CHECK (engine = ANY (ARRAY['temporal'::text, 'langgraph'::text, 'internal'::text]))
);
CREATE INDEX agent_thread_agent_task_id_checkpoint_index_idx ON agents.agent_thread (agent_task_id, checkpoint_index);
CREATE INDEX agent_thread_tenant_id_idx ON agents.agent_thread (tenant_id);
ALTER TABLE agents.agent_thread ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_thread_owner ON agents.agent_thread TO CURRENT_USER USING (true);
CREATE POLICY agent_thread_tenant_isolation ON agents.agent_thread TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_thread_updated_at BEFORE UPDATE ON agents.agent_thread FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_thread TO authenticated;

CREATE TABLE agents.agent_tool_grant (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    tool_version_id uuid NOT NULL,
    max_spend_cents bigint,
    rate_limit_per_period integer,
    rate_limit_period_minutes integer,
    status text NOT NULL DEFAULT 'active'::text,
    granted_by_actor_id uuid,
    granted_at timestamp with time zone NOT NULL DEFAULT now(),
    revoked_at timestamp with time zone,
    revoked_by_actor_id uuid,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (granted_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (revoked_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    FOREIGN KEY (tool_version_id) REFERENCES agents.tool_version(id),
    CONSTRAINT chk_agent_tool_grant_rate_limit_together CHECK ((rate_limit_per_period IS NULL) = (rate_limit_period_minutes IS NULL)),
    CONSTRAINT chk_agent_tool_grant_status CHECK (status = ANY (ARRAY['active'::text, 'suspended'::text, 'revoked'::text]))
);
CREATE INDEX agent_tool_grant_tenant_id_idx ON agents.agent_tool_grant (tenant_id);
CREATE UNIQUE INDEX agent_tool_grant_agent_identity_id_tool_version_id_idx ON agents.agent_tool_grant (agent_identity_id, tool_version_id) WHERE status = 'active'::text;
CREATE UNIQUE INDEX agent_tool_grant_one_per_version ON agents.agent_tool_grant (agent_identity_id, tool_version_id);
ALTER TABLE agents.agent_tool_grant ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_tool_grant_owner ON agents.agent_tool_grant TO CURRENT_USER USING (true);
CREATE POLICY agent_tool_grant_tenant_isolation ON agents.agent_tool_grant TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_tool_grant_no_self_promotion BEFORE INSERT OR UPDATE ON agents.agent_tool_grant FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_agent_tool_grant_updated_at BEFORE UPDATE ON agents.agent_tool_grant FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_tool_grant TO authenticated;

CREATE TABLE agents.agent_trigger (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    name text NOT NULL,
    aggregate_type text NOT NULL,
    event_type text NOT NULL,
    condition jsonb,
    task_template jsonb NOT NULL,
    is_active boolean NOT NULL DEFAULT true,
    created_by_actor_id uuid,
    automation_source text NOT NULL DEFAULT 'human'::text,
    review_status text NOT NULL DEFAULT 'not_required'::text,
    review_reason text,
    reviewed_by_actor_id uuid,
    reviewed_at timestamp with time zone,
    decision_provenance jsonb,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    deleted_at timestamp with time zone,
    version bigint NOT NULL DEFAULT 1,
    paused_reason text,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (created_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (reviewed_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_agent_trigger_automation_source CHECK (automation_source = ANY (ARRAY['human'::text, 'agent'::text, 'system'::text, 'seed'::text])),
    CONSTRAINT chk_agent_trigger_review_status CHECK (review_status = ANY (ARRAY['not_required'::text, 'pending'::text, 'approved'::text, 'rejected'::text]))
);
CREATE INDEX agent_trigger_tenant_id_aggregate_type_event_type_idx ON agents.agent_trigger (tenant_id, aggregate_type, event_type) WHERE is_active;
CREATE INDEX agent_trigger_tenant_id_idx ON agents.agent_trigger (tenant_id);
CREATE UNIQUE INDEX agent_trigger_tenant_id_name_idx ON agents.agent_trigger (tenant_id, name) WHERE deleted_at IS NULL;
ALTER TABLE agents.agent_trigger ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_trigger_owner ON agents.agent_trigger TO CURRENT_USER USING (true);
CREATE POLICY agent_trigger_tenant_isolation ON agents.agent_trigger TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_trigger_updated_at BEFORE UPDATE ON agents.agent_trigger FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.agent_trigger TO authenticated;

CREATE TABLE agents.decision_context_feature (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    feature_value_id uuid NOT NULL,
    feature_value_recorded_at timestamp with time zone NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (feature_value_id, tenant_id, feature_value_recorded_at) REFERENCES signals.feature_value(id, tenant_id, recorded_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX decision_context_feature_decision_context_snapshot_id_idx ON agents.decision_context_feature (decision_context_snapshot_id);
CREATE INDEX decision_context_feature_tenant_id_idx ON agents.decision_context_feature (tenant_id);
ALTER TABLE agents.decision_context_feature ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_feature_owner ON agents.decision_context_feature TO CURRENT_USER USING (true);
CREATE POLICY decision_context_feature_tenant_isolation ON agents.decision_context_feature TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_feature_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_feature FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_feature_no_truncate BEFORE TRUNCATE ON agents.decision_context_feature FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.decision_context_feature TO authenticated;

CREATE TABLE agents.decision_context_forecast (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    forecast_id uuid NOT NULL,
    forecast_recorded_at timestamp with time zone NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (forecast_id, tenant_id, forecast_recorded_at) REFERENCES signals.forecast(id, tenant_id, recorded_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX decision_context_forecast_decision_context_snapshot_id_idx ON agents.decision_context_forecast (decision_context_snapshot_id);
CREATE INDEX decision_context_forecast_tenant_id_idx ON agents.decision_context_forecast (tenant_id);
ALTER TABLE agents.decision_context_forecast ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_forecast_owner ON agents.decision_context_forecast TO CURRENT_USER USING (true);
CREATE POLICY decision_context_forecast_tenant_isolation ON agents.decision_context_forecast TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_forecast_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_forecast FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_forecast_no_truncate BEFORE TRUNCATE ON agents.decision_context_forecast FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.decision_context_forecast TO authenticated;

CREATE TABLE agents.decision_context_knowledge_source (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    document_chunk_id uuid NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (document_chunk_id, tenant_id) REFERENCES files.document_chunk(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX decision_context_knowledge_sou_decision_context_snapshot_id_idx ON agents.decision_context_knowledge_source (decision_context_snapshot_id);
CREATE INDEX decision_context_knowledge_source_tenant_id_idx ON agents.decision_context_knowledge_source (tenant_id);
ALTER TABLE agents.decision_context_knowledge_source ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_knowledge_source_owner ON agents.decision_context_knowledge_source TO CURRENT_USER USING (true);
CREATE POLICY decision_context_knowledge_source_tenant_isolation ON agents.decision_context_knowledge_source TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_knowledge_source_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_knowledge_source FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_knowledge_source_no_truncate BEFORE TRUNCATE ON agents.decision_context_knowledge_source FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.decision_context_knowledge_source TO authenticated;

-- Where the archived copy of a snapshot is kept.
CREATE TABLE agents.decision_context_manifest (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    item_count integer NOT NULL,
    manifest_hash text NOT NULL,
    storage_reference text NOT NULL,
    storage_bucket text NOT NULL,
    compression text,
    schema_version text NOT NULL,
    item_schema_contract text NOT NULL DEFAULT 'evidence_envelope_v1'::text,
    verification_status text NOT NULL DEFAULT 'pending'::text,
    retention_policy_id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id, created_at),
    UNIQUE (id, tenant_id, created_at),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (retention_policy_id, tenant_id) REFERENCES agents.evidence_retention_policy(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_decision_context_manifest_verification_status CHECK (verification_status = ANY (ARRAY['pending'::text, 'verified'::text, 'hash_mismatch'::text, 'unreachable'::text]))
) PARTITION BY RANGE (created_at);
CREATE INDEX decision_context_manifest_decision_context_snapshot_id_idx ON agents.decision_context_manifest (decision_context_snapshot_id);
CREATE INDEX decision_context_manifest_tenant_id_idx ON agents.decision_context_manifest (tenant_id);
ALTER TABLE agents.decision_context_manifest ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_manifest_owner ON agents.decision_context_manifest TO CURRENT_USER USING (true);
CREATE POLICY decision_context_manifest_tenant_isolation ON agents.decision_context_manifest TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_manifest_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_manifest FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_manifest_no_truncate BEFORE TRUNCATE ON agents.decision_context_manifest FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.decision_context_manifest TO authenticated;

CREATE TABLE agents.decision_context_metric (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    metric_version_id uuid NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (metric_version_id) REFERENCES semantics.metric_version(id),
    FOREIGN KEY (metric_version_id, tenant_id) REFERENCES semantics.metric_version(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX decision_context_metric_decision_context_snapshot_id_idx ON agents.decision_context_metric (decision_context_snapshot_id);
CREATE INDEX decision_context_metric_tenant_id_idx ON agents.decision_context_metric (tenant_id);
ALTER TABLE agents.decision_context_metric ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_metric_owner ON agents.decision_context_metric TO CURRENT_USER USING (true);
CREATE POLICY decision_context_metric_tenant_isolation ON agents.decision_context_metric TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_metric_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_metric FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_metric_no_truncate BEFORE TRUNCATE ON agents.decision_context_metric FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.decision_context_metric TO authenticated;

CREATE TABLE agents.decision_context_policy (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    decision_context_snapshot_id uuid NOT NULL,
    decision_context_snapshot_created_at timestamp with time zone NOT NULL,
    ai_capacity_policy_id uuid NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (ai_capacity_policy_id) REFERENCES platform.ai_capacity_policy(id),
    FOREIGN KEY (ai_capacity_policy_id, tenant_id) REFERENCES platform.ai_capacity_policy(id, tenant_id),
    FOREIGN KEY (decision_context_snapshot_id, tenant_id, decision_context_snapshot_created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX decision_context_policy_decision_context_snapshot_id_idx ON agents.decision_context_policy (decision_context_snapshot_id);
CREATE INDEX decision_context_policy_tenant_id_idx ON agents.decision_context_policy (tenant_id);
ALTER TABLE agents.decision_context_policy ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_policy_owner ON agents.decision_context_policy TO CURRENT_USER USING (true);
CREATE POLICY decision_context_policy_tenant_isolation ON agents.decision_context_policy TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_policy_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_policy FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_policy_no_truncate BEFORE TRUNCATE ON agents.decision_context_policy FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.decision_context_policy TO authenticated;

CREATE TABLE agents.decision_context_snapshot (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    context_schema_version text NOT NULL,
    content_hash text NOT NULL,
    business_effective_time timestamp with time zone NOT NULL,
    knowledge_cutoff_time timestamp with time zone NOT NULL,
    model_version_id uuid,
    prompt_version_id uuid,
    skill_version_id uuid,
    toolset_version_id uuid,
    kill_switch_generation bigint,
    resolved_effective_policy jsonb,
    resolved_goal_profile jsonb,
    experiment_assignment_id uuid,
    summary text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    agent_task_id uuid,
    step integer,
    preamble_hash text,
    recipe json,
    PRIMARY KEY (id, created_at),
    UNIQUE (id, tenant_id, created_at),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (experiment_assignment_id, tenant_id) REFERENCES signals.experiment_assignment(id, tenant_id),
    FOREIGN KEY (model_version_id) REFERENCES ai.model_version(id),
    FOREIGN KEY (prompt_version_id) REFERENCES ai.prompt_version(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    FOREIGN KEY (toolset_version_id) REFERENCES agents.toolset_version(id)
) PARTITION BY RANGE (created_at);
CREATE INDEX decision_context_snapshot_agent_task_id_step_idx ON agents.decision_context_snapshot (agent_task_id, step);
CREATE INDEX decision_context_snapshot_tenant_id_idx ON agents.decision_context_snapshot (tenant_id);
ALTER TABLE agents.decision_context_snapshot ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY decision_context_snapshot_owner ON agents.decision_context_snapshot TO CURRENT_USER USING (true);
CREATE POLICY decision_context_snapshot_tenant_isolation ON agents.decision_context_snapshot TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_decision_context_snapshot_append_only BEFORE DELETE OR UPDATE ON agents.decision_context_snapshot FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_snapshot_lock_causal_basis AFTER INSERT ON agents.decision_context_snapshot FOR EACH ROW WHEN (new.experiment_assignment_id IS NOT NULL) EXECUTE FUNCTION signals.lock_experiment_causal_basis();
CREATE TRIGGER trg_decision_context_snapshot_no_truncate BEFORE TRUNCATE ON agents.decision_context_snapshot FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_decision_context_snapshot_reject_retired BEFORE INSERT ON agents.decision_context_snapshot FOR EACH ROW EXECUTE FUNCTION agents.reject_retired_decision_context_versions();
GRANT INSERT, SELECT ON agents.decision_context_snapshot TO authenticated;

-- The scheduler's worklist, a row for each snapshot. The record itself is the manifest and its verifications.
CREATE TABLE agents.evidence_envelope (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    status text NOT NULL DEFAULT 'pending'::text,
    archived_at timestamp with time zone,
    checked_at timestamp with time zone,
    check_after timestamp with time zone,
    claimed_until timestamp with time zone NOT NULL DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone,
    erasure_id uuid,
    PRIMARY KEY (id),
    FOREIGN KEY (erasure_id, tenant_id) REFERENCES workspace.erasure(id, tenant_id),
    FOREIGN KEY (id, tenant_id, created_at) REFERENCES agents.decision_context_snapshot(id, tenant_id, created_at),
    CHECK (status = ANY (ARRAY['pending'::text, 'verified'::text, 'redacted'::text, 'hash_mismatch'::text, 'unreachable'::text, 'deleted'::text]))
);
CREATE INDEX envelope_faults ON agents.evidence_envelope (tenant_id, status, created_at, id) WHERE status <> 'verified'::text;
CREATE INDEX envelope_to_delete ON agents.evidence_envelope (tenant_id, created_at) WHERE check_after IS NOT NULL;
CREATE INDEX envelope_to_store ON agents.evidence_envelope (created_at) WHERE archived_at IS NULL;
CREATE INDEX envelope_to_verify ON agents.evidence_envelope (check_after) WHERE check_after IS NOT NULL;
CREATE INDEX evidence_envelope_erasure_id_idx ON agents.evidence_envelope (erasure_id) WHERE erasure_id IS NOT NULL;
CREATE INDEX evidence_envelope_tenant_id_created_at_id_idx ON agents.evidence_envelope (tenant_id, created_at, id);
ALTER TABLE agents.evidence_envelope ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY evidence_envelope_owner ON agents.evidence_envelope TO CURRENT_USER USING (true);
CREATE POLICY evidence_envelope_tenant_isolation ON agents.evidence_envelope TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON agents.evidence_envelope TO authenticated;

CREATE TABLE agents.evidence_retention_policy (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    min_retention_days integer NOT NULL,
    legal_hold boolean NOT NULL DEFAULT false,
    applies_to text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (tenant_id, applies_to),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_evidence_retention_policy_applies_to CHECK (applies_to = ANY (ARRAY['decision_context'::text, 'shadow_decision'::text, 'outcome_observation'::text]))
);
ALTER TABLE agents.evidence_retention_policy ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY evidence_retention_policy_owner ON agents.evidence_retention_policy TO CURRENT_USER USING (true);
CREATE POLICY evidence_retention_policy_tenant_isolation ON agents.evidence_retention_policy TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_evidence_retention_policy_updated_at BEFORE UPDATE ON agents.evidence_retention_policy FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.evidence_retention_policy TO authenticated;

CREATE TABLE agents.kill_switch_event (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid,
    scope_type text NOT NULL,
    scope_ref uuid,
    scope_name text,
    directive text NOT NULL,
    issued_by_actor_id uuid NOT NULL,
    issued_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    fencing_generation bigint NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_kill_switch_event_directive CHECK (directive = ANY (ARRAY['kill'::text, 'suspend'::text, 'resume'::text])),
    CONSTRAINT chk_kill_switch_event_scope_ref CHECK ((scope_type = 'global'::text) = (scope_ref IS NULL)),
    CONSTRAINT chk_kill_switch_event_scope_type CHECK (scope_type = ANY (ARRAY['global'::text, 'tenant'::text, 'agent_identity'::text, 'skill'::text, 'tool'::text, 'model'::text]))
);
CREATE INDEX kill_switch_event_tenant_id_idx ON agents.kill_switch_event (tenant_id);
ALTER TABLE agents.kill_switch_event ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY kill_switch_event_operator ON agents.kill_switch_event FOR INSERT TO authenticated WITH CHECK (tenant_id IS NULL AND platform.current_tenant() IS NULL);
CREATE POLICY kill_switch_event_owner ON agents.kill_switch_event TO CURRENT_USER USING (true);
CREATE POLICY kill_switch_event_select ON agents.kill_switch_event FOR SELECT TO authenticated USING (tenant_id IS NULL AND (platform.current_tenant() IS NULL OR (scope_type <> ALL (ARRAY['tenant'::text, 'agent_identity'::text])) OR scope_ref = platform.current_tenant() OR (scope_ref IN ( SELECT agent_identity.id FROM identity.agent_identity))));
CREATE POLICY kill_switch_event_tenant_isolation ON agents.kill_switch_event TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE CONSTRAINT TRIGGER trg_kill_switch_event_propagate AFTER INSERT ON agents.kill_switch_event DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION agents.propagate_kill_switch_fencing();
CREATE TRIGGER trg_kill_switch_event_admit BEFORE INSERT ON agents.kill_switch_event FOR EACH ROW EXECUTE FUNCTION agents.admit_kill_switch_event();
CREATE TRIGGER trg_kill_switch_event_append_only BEFORE DELETE OR UPDATE ON agents.kill_switch_event FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_kill_switch_event_no_truncate BEFORE TRUNCATE ON agents.kill_switch_event FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_kill_switch_event_resolve_state AFTER INSERT ON agents.kill_switch_event FOR EACH ROW EXECUTE FUNCTION agents.resolve_kill_switch_state();
CREATE TRIGGER trg_kill_switch_event_stop_effects AFTER INSERT ON agents.kill_switch_event FOR EACH ROW WHEN (new.directive = 'kill'::text) EXECUTE FUNCTION platform.stop_killed_effects();
GRANT INSERT, SELECT ON agents.kill_switch_event TO authenticated;

CREATE SEQUENCE agents.kill_switch_generation;

-- The application has no right on this table. A skill's or tool's row names its definition, not a version.
CREATE TABLE agents.kill_switch_scope_state (
    scope uuid NOT NULL GENERATED ALWAYS AS (COALESCE(scope_ref, agents.global_scope())) STORED,
    scope_type text NOT NULL,
    scope_ref uuid,
    current_directive text NOT NULL,
    current_fencing_generation bigint NOT NULL DEFAULT 0,
    last_event_id uuid NOT NULL,
    killed_at timestamp with time zone,
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (scope),
    FOREIGN KEY (last_event_id) REFERENCES agents.kill_switch_event(id),
    CONSTRAINT chk_kill_switch_scope_state_current_directive CHECK (current_directive = ANY (ARRAY['kill'::text, 'suspend'::text, 'resume'::text])),
    CONSTRAINT chk_kill_switch_scope_state_scope_ref CHECK ((scope_type = 'global'::text) = (scope_ref IS NULL)),
    CONSTRAINT chk_kill_switch_scope_state_scope_type CHECK (scope_type = ANY (ARRAY['global'::text, 'tenant'::text, 'agent_identity'::text, 'skill'::text, 'tool'::text, 'model'::text]))
);
CREATE UNIQUE INDEX kill_switch_scope_state_scope_type_idx ON agents.kill_switch_scope_state (scope_type) WHERE scope_ref IS NULL;
CREATE UNIQUE INDEX kill_switch_scope_state_scope_type_scope_ref_idx ON agents.kill_switch_scope_state (scope_type, scope_ref) WHERE scope_ref IS NOT NULL;
CREATE TRIGGER trg_kill_switch_scope_state_updated_at BEFORE UPDATE ON agents.kill_switch_scope_state FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();

-- A manifest cannot be updated, so each check of its archive is a row here, and the latest one counts.
CREATE TABLE agents.manifest_verification (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    manifest_id uuid NOT NULL,
    manifest_created_at timestamp with time zone NOT NULL,
    status text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    FOREIGN KEY (manifest_id, tenant_id, manifest_created_at) REFERENCES agents.decision_context_manifest(id, tenant_id, created_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (status = ANY (ARRAY['verified'::text, 'redacted'::text, 'hash_mismatch'::text, 'unreachable'::text, 'deleted'::text]))
);
CREATE INDEX manifest_verification_tenant_id_manifest_id_id_idx ON agents.manifest_verification (tenant_id, manifest_id, id);
ALTER TABLE agents.manifest_verification ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY manifest_verification_owner ON agents.manifest_verification TO CURRENT_USER USING (true);
CREATE POLICY manifest_verification_tenant_isolation ON agents.manifest_verification TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_manifest_verification_append_only BEFORE DELETE OR UPDATE ON agents.manifest_verification FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_manifest_verification_no_truncate BEFORE TRUNCATE ON agents.manifest_verification FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON agents.manifest_verification TO authenticated;

CREATE TABLE agents.rollback_execution (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_action_id uuid NOT NULL,
    rollback_recipe_id uuid,
    status text NOT NULL DEFAULT 'pending'::text,
    compensating_source_module text,
    compensating_source_type text,
    compensating_source_ref uuid,
    failure_reason text,
    initiated_by_actor_id uuid,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    completed_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_action_id, tenant_id) REFERENCES agents.agent_action(id, tenant_id),
    FOREIGN KEY (initiated_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (rollback_recipe_id) REFERENCES agents.rollback_recipe(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_rollback_execution_compensating_ref_together CHECK (num_nulls(compensating_source_module, compensating_source_type, compensating_source_ref) = ANY (ARRAY[0, 3])),
    CONSTRAINT chk_rollback_execution_status CHECK (status = ANY (ARRAY['pending'::text, 'completed'::text, 'failed'::text]))
);
CREATE INDEX rollback_execution_agent_action_id_idx ON agents.rollback_execution (agent_action_id);
CREATE INDEX rollback_execution_tenant_id_idx ON agents.rollback_execution (tenant_id);
ALTER TABLE agents.rollback_execution ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY rollback_execution_owner ON agents.rollback_execution TO CURRENT_USER USING (true);
CREATE POLICY rollback_execution_tenant_isolation ON agents.rollback_execution TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_rollback_execution_check_recipe BEFORE INSERT OR UPDATE OF rollback_recipe_id ON agents.rollback_execution FOR EACH ROW WHEN (new.rollback_recipe_id IS NOT NULL) EXECUTE FUNCTION agents.check_recipe_ownership();
GRANT INSERT, SELECT, UPDATE ON agents.rollback_execution TO authenticated;

-- Which action undoes which. A row with no tenant serves every workspace.
CREATE TABLE agents.rollback_recipe (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid,
    action_type text NOT NULL,
    compensating_action_type text NOT NULL,
    compensating_service_method text NOT NULL,
    description text,
    is_active boolean NOT NULL DEFAULT true,
    created_by_actor_id uuid,
    automation_source text NOT NULL DEFAULT 'human'::text,
    review_status text NOT NULL DEFAULT 'not_required'::text,
    review_reason text,
    reviewed_by_actor_id uuid,
    reviewed_at timestamp with time zone,
    decision_provenance jsonb,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    deleted_at timestamp with time zone,
    PRIMARY KEY (id),
    FOREIGN KEY (created_by_actor_id) REFERENCES identity.actor(id),
    FOREIGN KEY (created_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (reviewed_by_actor_id) REFERENCES identity.actor(id),
    FOREIGN KEY (reviewed_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_rollback_recipe_automation_source CHECK (automation_source = ANY (ARRAY['human'::text, 'agent'::text, 'system'::text, 'seed'::text])),
    CONSTRAINT chk_rollback_recipe_review_status CHECK (review_status = ANY (ARRAY['not_required'::text, 'pending'::text, 'approved'::text, 'rejected'::text]))
);
CREATE INDEX rollback_recipe_tenant_id_idx ON agents.rollback_recipe (tenant_id);
CREATE UNIQUE INDEX rollback_recipe_action_type_idx ON agents.rollback_recipe (action_type) WHERE tenant_id IS NULL AND deleted_at IS NULL;
CREATE UNIQUE INDEX rollback_recipe_tenant_id_action_type_idx ON agents.rollback_recipe (tenant_id, action_type) WHERE tenant_id IS NOT NULL AND deleted_at IS NULL;
ALTER TABLE agents.rollback_recipe ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY rollback_recipe_owner ON agents.rollback_recipe TO CURRENT_USER USING (true);
CREATE POLICY rollback_recipe_select ON agents.rollback_recipe FOR SELECT TO authenticated USING (tenant_id IS NULL);
CREATE POLICY rollback_recipe_tenant_isolation ON agents.rollback_recipe TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_rollback_recipe_updated_at BEFORE UPDATE ON agents.rollback_recipe FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.rollback_recipe TO authenticated;

CREATE TABLE agents.skill_certification (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    skill_version_id uuid NOT NULL,
    evaluation_suite_version_id uuid,
    agent_identity_id uuid,
    model_version_id uuid,
    toolset_version_id uuid NOT NULL,
    environment text NOT NULL,
    result text NOT NULL,
    score numeric(5,4),
    certified_at timestamp with time zone NOT NULL DEFAULT now(),
    expires_at timestamp with time zone,
    revoked_at timestamp with time zone,
    revocation_reason text,
    eval_run_id uuid,
    PRIMARY KEY (id),
    UNIQUE (eval_run_id),
    FOREIGN KEY (agent_identity_id) REFERENCES identity.agent_identity(id),
    FOREIGN KEY (eval_run_id) REFERENCES agents.agent_eval_run(id),
    FOREIGN KEY (evaluation_suite_version_id) REFERENCES agents.agent_eval_suite_version(id),
    FOREIGN KEY (model_version_id) REFERENCES ai.model_version(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (toolset_version_id) REFERENCES agents.toolset_version(id),
    CONSTRAINT chk_skill_certification_environment CHECK (environment = ANY (ARRAY['sandbox'::text, 'staging'::text, 'prod_shadow'::text])),
    CONSTRAINT chk_skill_certification_result CHECK (result = ANY (ARRAY['pass'::text, 'fail'::text])),
    CONSTRAINT chk_skill_certification_score CHECK (score >= 0::numeric AND score <= 1::numeric)
);
CREATE INDEX skill_certification_skill_version_id_idx ON agents.skill_certification (skill_version_id);
ALTER TABLE agents.skill_certification ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY skill_certification_issue ON agents.skill_certification FOR INSERT TO authenticated WITH CHECK (((eval_run_id, agent_identity_id, skill_version_id, model_version_id, evaluation_suite_version_id) IN ( SELECT run.id, run.agent_identity_id, run.skill_version_id, run.model_version_id, run.eval_suite_version_id FROM agents.agent_eval_run run WHERE run.passed AND run.whole_suite)));
CREATE POLICY skill_certification_owner ON agents.skill_certification TO CURRENT_USER USING (true);
CREATE POLICY skill_certification_revoke ON agents.skill_certification FOR UPDATE TO authenticated USING (revoked_at IS NULL AND ((agent_identity_id IN ( SELECT agent_identity.id FROM identity.agent_identity)) OR agent_identity_id IS NULL AND platform.current_tenant() IS NULL)) WITH CHECK (revoked_at IS NOT NULL);
CREATE POLICY skill_certification_select ON agents.skill_certification FOR SELECT TO authenticated USING (agent_identity_id IS NULL OR (agent_identity_id IN ( SELECT agent_identity.id FROM identity.agent_identity)));
CREATE TRIGGER trg_skill_certification_no_self_promotion BEFORE INSERT OR UPDATE ON agents.skill_certification FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_skill_certification_no_truncate BEFORE TRUNCATE ON agents.skill_certification FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT, UPDATE (revoked_at, revocation_reason) ON agents.skill_certification TO authenticated;

CREATE TABLE agents.skill_definition (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    skill_code text NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    publisher text NOT NULL DEFAULT 'vrida'::text,
    lifecycle_status text NOT NULL DEFAULT 'planned'::text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (skill_code),
    CONSTRAINT chk_skill_definition_lifecycle_status CHECK (lifecycle_status = ANY (ARRAY['planned'::text, 'designed'::text, 'in_build'::text, 'active'::text, 'deprecated'::text, 'retired'::text])),
    CONSTRAINT chk_skill_definition_publisher CHECK (publisher = ANY (ARRAY['vrida'::text, 'partner'::text]))
);
CREATE TRIGGER trg_skill_definition_updated_at BEFORE UPDATE ON agents.skill_definition FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT SELECT ON agents.skill_definition TO authenticated;

CREATE TABLE agents.skill_execution_policy (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    skill_version_id uuid NOT NULL,
    max_concurrency integer,
    max_cost_cents bigint,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, skill_version_id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE agents.skill_execution_policy ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY skill_execution_policy_owner ON agents.skill_execution_policy TO CURRENT_USER USING (true);
CREATE POLICY skill_execution_policy_tenant_isolation ON agents.skill_execution_policy TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_skill_execution_policy_no_self_promotion BEFORE INSERT OR UPDATE ON agents.skill_execution_policy FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_skill_execution_policy_updated_at BEFORE UPDATE ON agents.skill_execution_policy FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
CREATE TRIGGER trg_skill_execution_policy_validate_ceiling AFTER INSERT OR UPDATE ON agents.skill_execution_policy FOR EACH ROW EXECUTE FUNCTION agents.validate_skill_ceiling();
GRANT INSERT, SELECT, UPDATE ON agents.skill_execution_policy TO authenticated;

CREATE TABLE agents.skill_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    skill_definition_id uuid NOT NULL,
    version text NOT NULL,
    content_hash text NOT NULL,
    status text NOT NULL,
    compatibility_state text,
    superseded_by_version_id uuid,
    minimum_supported_reader_version text,
    published_at timestamp with time zone,
    deprecated_at timestamp with time zone,
    retired_at timestamp with time zone,
    prompt_version_id uuid,
    PRIMARY KEY (id),
    UNIQUE (skill_definition_id, version),
    FOREIGN KEY (prompt_version_id) REFERENCES ai.prompt_version(id),
    FOREIGN KEY (skill_definition_id) REFERENCES agents.skill_definition(id),
    CONSTRAINT chk_skill_version_compatibility_state CHECK (compatibility_state = ANY (ARRAY['backward'::text, 'forward'::text, 'bidirectional'::text, 'breaking'::text, 'deprecated'::text, 'read_only_historical'::text, 'unsupported_for_new_execution'::text, 'unavailable_for_replay'::text])),
    CONSTRAINT chk_skill_version_status CHECK (status = ANY (ARRAY['draft'::text, 'published'::text, 'deprecated'::text, 'retired'::text])),
    CONSTRAINT chk_skill_version_status_timestamp_consistency CHECK (agents.dates_fit_status(status, published_at, deprecated_at, retired_at))
);
CREATE UNIQUE INDEX skill_version_content_hash_idx ON agents.skill_version (content_hash);
CREATE UNIQUE INDEX skill_version_superseded_by_version_id_idx ON agents.skill_version (superseded_by_version_id) WHERE superseded_by_version_id IS NOT NULL;
CREATE TRIGGER trg_skill_version_frozen BEFORE DELETE OR UPDATE ON agents.skill_version FOR EACH ROW WHEN (old.status <> 'draft'::text) EXECUTE FUNCTION agents.freeze_published_version();
CREATE TRIGGER trg_skill_version_no_truncate BEFORE TRUNCATE ON agents.skill_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.skill_version TO authenticated;

CREATE TABLE agents.skill_version_module (
    skill_version_id uuid NOT NULL,
    module_id uuid NOT NULL,
    PRIMARY KEY (skill_version_id, module_id),
    FOREIGN KEY (module_id) REFERENCES platform.module_catalog(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id)
);
CREATE TRIGGER trg_skill_version_module_frozen AFTER INSERT OR DELETE OR UPDATE ON agents.skill_version_module FOR EACH ROW EXECUTE FUNCTION agents.freeze_published_members('skill_version');
CREATE TRIGGER trg_skill_version_module_no_truncate BEFORE TRUNCATE ON agents.skill_version_module FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.skill_version_module TO authenticated;

CREATE TABLE agents.skill_version_required_duty (
    skill_version_id uuid NOT NULL,
    permission_id uuid NOT NULL,
    minimum_authority_level text NOT NULL,
    PRIMARY KEY (skill_version_id, permission_id),
    FOREIGN KEY (permission_id) REFERENCES identity.permission(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    CONSTRAINT chk_skill_version_required_duty_authority_level CHECK (minimum_authority_level = ANY (ARRAY['draft_only'::text, 'needs_approval'::text, 'may_act_alone'::text]))
);
CREATE TRIGGER trg_skill_version_required_duty_frozen AFTER INSERT OR DELETE OR UPDATE ON agents.skill_version_required_duty FOR EACH ROW EXECUTE FUNCTION agents.freeze_published_members('skill_version');
CREATE TRIGGER trg_skill_version_required_duty_no_truncate BEFORE TRUNCATE ON agents.skill_version_required_duty FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.skill_version_required_duty TO authenticated;

CREATE TABLE agents.skill_version_toolset (
    skill_version_id uuid NOT NULL,
    toolset_version_id uuid NOT NULL,
    PRIMARY KEY (skill_version_id, toolset_version_id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (toolset_version_id) REFERENCES agents.toolset_version(id)
);
CREATE TRIGGER trg_skill_version_toolset_frozen AFTER INSERT OR DELETE OR UPDATE ON agents.skill_version_toolset FOR EACH ROW EXECUTE FUNCTION agents.freeze_published_members('skill_version');
CREATE TRIGGER trg_skill_version_toolset_no_truncate BEFORE TRUNCATE ON agents.skill_version_toolset FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.skill_version_toolset TO authenticated;

CREATE TABLE agents.tenant_agent_deployment (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    catalog_entry_id uuid NOT NULL,
    deployed_agent_identity_id uuid NOT NULL,
    status text NOT NULL DEFAULT 'trial'::text,
    spend_cap_cents bigint,
    deployed_at timestamp with time zone NOT NULL DEFAULT now(),
    deployed_by_actor_id uuid,
    terminated_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (tenant_id, deployed_agent_identity_id),
    FOREIGN KEY (catalog_entry_id) REFERENCES agents.agent_catalog_entry(id),
    FOREIGN KEY (deployed_agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (deployed_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_tenant_agent_deployment_status CHECK (status = ANY (ARRAY['trial'::text, 'active'::text, 'paused'::text, 'terminated'::text]))
);
ALTER TABLE agents.tenant_agent_deployment ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY tenant_agent_deployment_owner ON agents.tenant_agent_deployment TO CURRENT_USER USING (true);
CREATE POLICY tenant_agent_deployment_tenant_isolation ON agents.tenant_agent_deployment TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_tenant_agent_deployment_no_self_promotion BEFORE INSERT OR UPDATE ON agents.tenant_agent_deployment FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
CREATE TRIGGER trg_tenant_agent_deployment_updated_at BEFORE UPDATE ON agents.tenant_agent_deployment FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT INSERT, SELECT, UPDATE ON agents.tenant_agent_deployment TO authenticated;

CREATE TABLE agents.tool_definition (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tool_code text NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    lifecycle_status text NOT NULL DEFAULT 'planned'::text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    released_version_id uuid,
    PRIMARY KEY (id),
    UNIQUE (tool_code),
    FOREIGN KEY (released_version_id) REFERENCES agents.tool_version(id),
    CONSTRAINT chk_tool_definition_lifecycle_status CHECK (lifecycle_status = ANY (ARRAY['planned'::text, 'designed'::text, 'in_build'::text, 'active'::text, 'deprecated'::text, 'retired'::text]))
);
CREATE TRIGGER trg_tool_definition_updated_at BEFORE UPDATE ON agents.tool_definition FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT SELECT ON agents.tool_definition TO authenticated;

CREATE TABLE agents.tool_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tool_definition_id uuid NOT NULL,
    version text NOT NULL,
    content_hash text NOT NULL,
    risk_tier text NOT NULL DEFAULT 'low'::text,
    is_write boolean NOT NULL DEFAULT false,
    requires_approval boolean NOT NULL DEFAULT false,
    input_schema jsonb NOT NULL,
    output_schema jsonb,
    service_reference text NOT NULL,
    status text NOT NULL,
    compatibility_state text,
    superseded_by_version_id uuid,
    minimum_supported_reader_version text,
    published_at timestamp with time zone,
    deprecated_at timestamp with time zone,
    retired_at timestamp with time zone,
    permission_id uuid NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (tool_definition_id, version),
    FOREIGN KEY (permission_id) REFERENCES identity.permission(id),
    FOREIGN KEY (tool_definition_id) REFERENCES agents.tool_definition(id),
    CONSTRAINT chk_tool_version_compatibility_state CHECK (compatibility_state = ANY (ARRAY['backward'::text, 'forward'::text, 'bidirectional'::text, 'breaking'::text, 'deprecated'::text, 'read_only_historical'::text, 'unsupported_for_new_execution'::text, 'unavailable_for_replay'::text])),
    CONSTRAINT chk_tool_version_high_risk_write_requires_approval CHECK (NOT (is_write AND risk_tier = 'high'::text) OR requires_approval),
    CONSTRAINT chk_tool_version_risk_tier CHECK (risk_tier = ANY (ARRAY['low'::text, 'medium'::text, 'high'::text])),
    CONSTRAINT chk_tool_version_status CHECK (status = ANY (ARRAY['draft'::text, 'published'::text, 'deprecated'::text, 'retired'::text])),
    CONSTRAINT chk_tool_version_status_timestamp_consistency CHECK (agents.dates_fit_status(status, published_at, deprecated_at, retired_at))
);
CREATE UNIQUE INDEX tool_version_content_hash_idx ON agents.tool_version (content_hash);
CREATE UNIQUE INDEX tool_version_superseded_by_version_id_idx ON agents.tool_version (superseded_by_version_id) WHERE superseded_by_version_id IS NOT NULL;
CREATE TRIGGER trg_tool_version_frozen BEFORE DELETE OR UPDATE ON agents.tool_version FOR EACH ROW WHEN (old.status <> 'draft'::text) EXECUTE FUNCTION agents.freeze_published_version();
CREATE TRIGGER trg_tool_version_no_truncate BEFORE TRUNCATE ON agents.tool_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.tool_version TO authenticated;

CREATE TABLE agents.tool_version_module (
    tool_version_id uuid NOT NULL,
    module_id uuid NOT NULL,
    PRIMARY KEY (tool_version_id, module_id),
    FOREIGN KEY (module_id) REFERENCES platform.module_catalog(id),
    FOREIGN KEY (tool_version_id) REFERENCES agents.tool_version(id)
);
CREATE TRIGGER trg_tool_version_module_frozen AFTER INSERT OR DELETE OR UPDATE ON agents.tool_version_module FOR EACH ROW EXECUTE FUNCTION agents.freeze_published_members('tool_version');
CREATE TRIGGER trg_tool_version_module_no_truncate BEFORE TRUNCATE ON agents.tool_version_module FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.tool_version_module TO authenticated;

CREATE TABLE agents.toolset_definition (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    toolset_code text NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (toolset_code)
);
CREATE TRIGGER trg_toolset_definition_updated_at BEFORE UPDATE ON agents.toolset_definition FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at();
GRANT SELECT ON agents.toolset_definition TO authenticated;

CREATE TABLE agents.toolset_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    toolset_definition_id uuid NOT NULL,
    version text NOT NULL,
    content_hash text NOT NULL,
    status text NOT NULL,
    compatibility_state text,
    superseded_by_version_id uuid,
    published_at timestamp with time zone,
    deprecated_at timestamp with time zone,
    retired_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (toolset_definition_id, version),
    FOREIGN KEY (toolset_definition_id) REFERENCES agents.toolset_definition(id),
    CONSTRAINT chk_toolset_version_compatibility_state CHECK (compatibility_state = ANY (ARRAY['backward'::text, 'forward'::text, 'bidirectional'::text, 'breaking'::text, 'deprecated'::text, 'read_only_historical'::text, 'unsupported_for_new_execution'::text, 'unavailable_for_replay'::text])),
    CONSTRAINT chk_toolset_version_status CHECK (status = ANY (ARRAY['draft'::text, 'published'::text, 'deprecated'::text, 'retired'::text])),
    CONSTRAINT chk_toolset_version_status_timestamp_consistency CHECK (agents.dates_fit_status(status, published_at, deprecated_at, retired_at))
);
CREATE UNIQUE INDEX toolset_version_content_hash_idx ON agents.toolset_version (content_hash);
CREATE UNIQUE INDEX toolset_version_superseded_by_version_id_idx ON agents.toolset_version (superseded_by_version_id) WHERE superseded_by_version_id IS NOT NULL;
CREATE TRIGGER trg_toolset_version_frozen BEFORE DELETE OR UPDATE ON agents.toolset_version FOR EACH ROW WHEN (old.status <> 'draft'::text) EXECUTE FUNCTION agents.freeze_published_version();
CREATE TRIGGER trg_toolset_version_no_truncate BEFORE TRUNCATE ON agents.toolset_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.toolset_version TO authenticated;

CREATE TABLE agents.toolset_version_member (
    toolset_version_id uuid NOT NULL,
    tool_version_id uuid NOT NULL,
    PRIMARY KEY (toolset_version_id, tool_version_id),
    FOREIGN KEY (tool_version_id) REFERENCES agents.tool_version(id),
    FOREIGN KEY (toolset_version_id) REFERENCES agents.toolset_version(id)
);
CREATE TRIGGER trg_toolset_version_member_frozen AFTER INSERT OR DELETE OR UPDATE ON agents.toolset_version_member FOR EACH ROW EXECUTE FUNCTION agents.freeze_published_members('toolset_version');
CREATE TRIGGER trg_toolset_version_member_no_truncate BEFORE TRUNCATE ON agents.toolset_version_member FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON agents.toolset_version_member TO authenticated;

CREATE TABLE agents.workload_class (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    code text NOT NULL,
    latency_objective_ms integer,
    timeout_ms integer,
    retry_policy jsonb,
    queue_priority integer NOT NULL DEFAULT 0,
    max_concurrency integer,
    acceptable_model_tier text,
    fallback_allowed boolean NOT NULL DEFAULT true,
    degraded_mode_allowed boolean NOT NULL DEFAULT false,
    human_approval_after_timeout boolean NOT NULL DEFAULT false,
    max_tenant_concurrency integer,
    PRIMARY KEY (id),
    UNIQUE (code),
    CONSTRAINT chk_workload_class_code CHECK (code = ANY (ARRAY['interactive_copilot'::text, 'sync_transactional_decision'::text, 'background_agent_task'::text, 'batch_enrichment'::text, 'forecast_generation'::text, 'embedding_indexing'::text, 'evaluation'::text, 'shadow_execution'::text, 'experiment_measurement'::text, 'long_running_integration'::text]))
);
GRANT SELECT ON agents.workload_class TO authenticated;

-- An entry's requirement is of the tool, whichever version of it is released.
CREATE VIEW agents.agent_catalog_entry_tool AS
SELECT DISTINCT catalog_entry_id, tool_definition_id, tool_code, released_version_id
FROM agents.agent_catalog_entry_required_tool
JOIN agents.tool_version version ON version.id = tool_version_id
JOIN agents.tool_definition definition ON definition.id = tool_definition_id;
GRANT SELECT ON agents.agent_catalog_entry_tool TO authenticated;

CREATE VIEW agents.agent_skill WITH (security_invoker) AS
SELECT agent.tenant_id, agent.id AS agent_identity_id,
    coalesce(agent.skill_version_id, type.skill_version_id) AS skill_version_id
FROM identity.agent_identity agent JOIN identity.agent_type_catalog type ON type.id = agent.agent_type_id
JOIN platform.tenant ON tenant.id = agent.tenant_id
WHERE eval_run_id IS NULL OR tenant.status = 'active';
GRANT SELECT ON agents.agent_skill TO authenticated;

CREATE VIEW agents.citation WITH (security_invoker) AS
SELECT decision_context_snapshot_id AS snapshot_id, feature_value_id AS fact_id FROM agents.decision_context_feature
UNION ALL SELECT decision_context_snapshot_id, forecast_id FROM agents.decision_context_forecast
UNION ALL SELECT decision_context_snapshot_id, metric_version_id FROM agents.decision_context_metric
UNION ALL SELECT decision_context_snapshot_id, ai_capacity_policy_id FROM agents.decision_context_policy
UNION ALL SELECT decision_context_snapshot_id, document_chunk_id FROM agents.decision_context_knowledge_source;
GRANT SELECT ON agents.citation TO authenticated;

CREATE VIEW agents.held_skill WITH (security_invoker) AS
SELECT agent_identity_id, skill_version_id FROM agents.agent_skill_assignment WHERE is_enabled AND deleted_at IS NULL
UNION ALL
SELECT agent_identity_id, skill_version_id FROM agents.agent_skill;

CREATE VIEW agents.manifest_status WITH (security_invoker) AS
SELECT manifest.tenant_id, manifest.id AS manifest_id, coalesce(
    (SELECT status FROM agents.manifest_verification WHERE manifest_id = manifest.id ORDER BY id DESC LIMIT 1),
    manifest.verification_status) AS status
FROM agents.decision_context_manifest manifest;
GRANT SELECT ON agents.manifest_status TO authenticated;

-- What a directive can name. A workspace names its agent by its code, and an operator as workspace/code.
CREATE VIEW agents.named_scope (scope_type, scope_ref, scope, name, published_at) AS
SELECT 'tenant', id, id, external_id, NULL::timestamptz FROM platform.tenant
WHERE id = platform.current_tenant() OR platform.current_tenant() IS NULL
UNION ALL
SELECT 'agent_identity', agent.id, agent.id,
    CASE WHEN platform.current_tenant() IS NULL THEN external_id || '/' || code ELSE code END, NULL
FROM identity.agent_identity agent JOIN platform.tenant ON tenant.id = tenant_id
WHERE tenant_id = platform.current_tenant() OR platform.current_tenant() IS NULL
UNION ALL
SELECT 'skill', version.id, skill.id, skill_code, published_at
FROM agents.skill_version version JOIN agents.skill_definition skill ON skill.id = skill_definition_id
UNION ALL
SELECT 'tool', version.id, tool.id, tool_code, published_at
FROM agents.tool_version version JOIN agents.tool_definition tool ON tool.id = tool_definition_id
UNION ALL
SELECT 'model', id, id, name, NULL FROM ai.model_version;

-- What each agent can call: its skill's tools, at their released versions.
CREATE VIEW agents.released_tool WITH (security_invoker) AS
SELECT tenant_id, agent_identity_id, tool.id AS tool_version_id, tool.tool_definition_id, tool.permission_id,
    bool_or(tool.permission_id = published.permission_id) AS same_duty
FROM agents.agent_skill
JOIN agents.skill_version_tool published USING (skill_version_id)
JOIN agents.tool_definition definition ON definition.id = published.tool_definition_id
JOIN agents.tool_version tool ON tool.id = definition.released_version_id
GROUP BY tenant_id, agent_identity_id, tool.id;
GRANT SELECT ON agents.released_tool TO authenticated;

-- The tool versions that each skill version was published with.
CREATE VIEW agents.skill_version_tool AS
SELECT DISTINCT skill_version_id, tool.id AS tool_version_id, tool_definition_id, tool_code, permission_id
FROM agents.skill_version_toolset
JOIN agents.toolset_version_member USING (toolset_version_id)
JOIN agents.tool_version tool ON tool.id = tool_version_id
JOIN agents.tool_definition definition ON definition.id = tool_definition_id;
GRANT SELECT ON agents.skill_version_tool TO authenticated;

-- The agent's action that made a change. A person's own change has none.
CREATE FUNCTION agents.action_of(change uuid)
RETURNS SETOF agents.agent_action LANGUAGE sql STABLE AS $$
    SELECT action.* FROM workspace.change its JOIN agents.agent_action action
        ON (action.tenant_id, action.source_type, action.source_ref) = (its.tenant_id, 'change', its.id)
    WHERE its.id = change AND source_module_id = (SELECT id FROM platform.module_catalog WHERE code = 'workspace')
$$;

CREATE FUNCTION agents.admit_deployed_task()
RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    deployment agents.tenant_agent_deployment := agents.hold_deployment(NEW.tenant_id, NEW.agent_identity_id);
BEGIN
    IF deployment.id IS NOT NULL THEN
        PERFORM agents.require_deployed(deployment), agents.require_tools(deployment);
        NEW.tenant_agent_deployment_id := deployment.id;
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION agents.admit_kill_switch_event()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- How many agents, in all workspaces, have a skill switched on that runs this version of a tool, toolset or skill.
CREATE FUNCTION agents.agents_running(its_id uuid)
RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT count(*) FROM agents.agent_skill
    JOIN agents.agent_skill_assignment USING (agent_identity_id, skill_version_id)
    WHERE is_enabled AND deleted_at IS NULL AND skill_version_id IN (
        SELECT its_id
        UNION SELECT skill_version_id FROM agents.skill_version_toolset WHERE toolset_version_id = its_id
        UNION SELECT skill_version_id FROM agents.skill_version_tool
            JOIN agents.tool_definition ON id = tool_definition_id WHERE released_version_id = its_id)
$$;

-- A skill's new version is on or off as its last one was. One that cannot be switched on yet is left
-- unassigned, not disabled, so that it is not mistaken for the workspace's choice.
CREATE PROCEDURE agents.assign_skills()
LANGUAGE sql AS $$
    INSERT INTO agents.agent_skill_assignment
        (tenant_id, agent_identity_id, skill_version_id, assigned_by, is_enabled, config_override)
    SELECT agent.tenant_id, agent.id, skill.id, 'provisioning', coalesce(last.is_on, true), last.config_override
    FROM identity.agent_identity agent
    JOIN identity.agent_type_catalog type ON type.id = agent.agent_type_id AND type.built_in
    JOIN agents.agent_skill its ON its.agent_identity_id = agent.id
    JOIN agents.skill_version skill ON skill.id = its.skill_version_id
    LEFT JOIN LATERAL (
        SELECT is_enabled AND deleted_at IS NULL AS is_on, config_override
        FROM agents.agent_skill_assignment given
        JOIN agents.skill_version version ON version.id = given.skill_version_id
        WHERE given.agent_identity_id = agent.id AND version.skill_definition_id = skill.skill_definition_id
        ORDER BY given.updated_at DESC LIMIT 1) last ON true
    WHERE NOT EXISTS (
            SELECT FROM agents.agent_skill_assignment
            WHERE agent_identity_id = agent.id AND skill_version_id = skill.id)
        AND (NOT last.is_on OR agents.skill_obstacle(agent.id, skill.id) IS NULL)
    ON CONFLICT DO NOTHING;
$$;

CREATE FUNCTION agents.assign_waiting_skills()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CALL agents.assign_skills();
    RETURN NULL;
END $$;

CREATE FUNCTION agents.authority_rank(level text) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN array_position(ARRAY['draft_only', 'needs_approval', 'may_act_alone'], level);

CREATE FUNCTION agents.await_grants()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(agents.grants_lock(NEW.agent_identity_id));
    RETURN NEW;
END $$;

-- Only what starts work is checked, so that a stopped task can still be requeued or canceled.
-- An automation's run, known by its chain, may join the queue under a suspension. No worker can claim it until the resume.
CREATE FUNCTION agents.check_agent_task_not_blocked()
RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    scopes uuid[];
BEGIN
    IF NEW.kind <> 'job' AND (TG_OP = 'INSERT' OR NEW.status = 'in_progress') THEN
        PERFORM agents.require_active(NEW.tenant_id, NEW.agent_identity_id);
        scopes := agents.scopes_of(NEW.tenant_id, NEW.agent_identity_id);
        IF TG_OP = 'INSERT' THEN  -- a claim need not wait for a directive: its worker will, in hold_task
            PERFORM agents.hold_scopes(scopes);
        END IF;
        IF NEW.status = 'pending' AND json_array_length(NEW.input -> 'chain') > 0 THEN
            IF (agents.stop_on(scopes)).directive = 'suspend' THEN
                RETURN NEW;
            END IF;
        END IF;
        PERFORM agents.require_running(scopes);
    END IF;
    RETURN NEW;
END $$;

-- A foreign key sees past row security, and a recipe or suite may be shared, so no key can check these two.
CREATE FUNCTION agents.check_recipe_ownership()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM agents.rollback_recipe
        WHERE id = NEW.rollback_recipe_id AND (tenant_id IS NULL OR tenant_id = NEW.tenant_id)
    ) THEN
        RAISE foreign_key_violation USING MESSAGE = 'this workspace has no such rollback recipe';
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION agents.check_suite_ownership()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM agents.agent_eval_suite_version version
        JOIN agents.agent_eval_suite suite ON suite.id = version.agent_eval_suite_id
        WHERE version.id = NEW.eval_suite_version_id AND (suite.tenant_id IS NULL OR suite.tenant_id = NEW.tenant_id)
    ) THEN
        RAISE foreign_key_violation USING MESSAGE = 'this workspace has no such evaluation suite';
    END IF;
    RETURN NEW;
END $$;

-- Takes envelopes that are due for a chore, across tenants. One that is not finished is offered again in five
-- minutes, so it holds up no other.
CREATE FUNCTION agents.claim_envelopes(chore text, most integer)
RETURNS TABLE(tenant uuid, envelope uuid) LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
DECLARE
    due uuid[];
BEGIN
    CASE chore
    WHEN 'store' THEN
        due := ARRAY(SELECT id FROM agents.evidence_envelope WHERE archived_at IS NULL AND claimed_until < now()
            ORDER BY created_at LIMIT most FOR NO KEY UPDATE SKIP LOCKED);
    WHEN 'verify' THEN
        due := ARRAY(SELECT id FROM agents.evidence_envelope WHERE check_after <= now() AND claimed_until < now()
            ORDER BY check_after LIMIT most FOR NO KEY UPDATE SKIP LOCKED);
    WHEN 'delete' THEN
        due := ARRAY(SELECT expired.id FROM agents.evidence_retention_policy policy, LATERAL (
                SELECT id FROM agents.evidence_envelope
                WHERE tenant_id = policy.tenant_id AND check_after IS NOT NULL AND claimed_until < now()
                    AND created_at < now() - make_interval(days => policy.min_retention_days)
                ORDER BY created_at LIMIT most FOR NO KEY UPDATE SKIP LOCKED) expired
            WHERE policy.applies_to = 'decision_context' AND NOT policy.legal_hold LIMIT most);
    END CASE;
    RETURN QUERY UPDATE agents.evidence_envelope SET claimed_until = now() + interval '5 minutes'
        WHERE id = ANY (due) RETURNING tenant_id, id;
END $$;

-- Lease a task that a worker was sent for, if it may start.
CREATE FUNCTION agents.claim_task(task uuid, lease interval, worker text)
RETURNS SETOF agents.agent_task LANGUAGE plpgsql AS $$
BEGIN
    IF agents.may_claim(task) THEN
        PERFORM agents.lease_task(task, lease, worker);
        RETURN QUERY SELECT * FROM agents.agent_task WHERE id = task;
    END IF;
END $$;

-- Claims a batch: classes by priority, lapsed leases first, then one task for each tenant in turn.
CREATE FUNCTION agents.claim_tasks(most integer, lease interval, worker text DEFAULT NULL::text)
RETURNS TABLE(tenant uuid, task uuid, outcome text, reason text) LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' SET enable_seqscan TO 'off' SET enable_bitmapscan TO 'off' SET jit TO 'off' SET plan_cache_mode TO 'force_generic_plan' AS $$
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

-- The scheduler ends the tasks that this marks, as it does killed ones.
CREATE FUNCTION agents.close_evaluation_workspace()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    UPDATE platform.tenant SET status = 'suspended' WHERE id = OLD.workspace_id AND eval_run_id = OLD.id;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE agents.agent_task SET cancellation_requested_at = now(), fencing_token = fencing_token + 1
    WHERE tenant_id = OLD.workspace_id AND completed_at IS NULL;
    UPDATE agents.agent_schedule SET is_active = false WHERE tenant_id = OLD.workspace_id;
    DELETE FROM platform.outbox WHERE tenant_id = OLD.workspace_id;

    UPDATE agents.agent_task job
    SET cost_microcents = job.cost_microcents + spent,
        cost_cents_accrued = least(ceil((job.cost_microcents + spent) / 1e6), job.max_cost_cents)
    FROM (SELECT coalesce(sum(cost_microcents), 0) AS spent FROM agents.agent_task WHERE tenant_id = OLD.workspace_id) turns
    WHERE job.id = OLD.id;
    RETURN NULL;
END $$;

-- The events behind the stops now in force. Whoever joins them to the history sees only their own.
CREATE FUNCTION agents.current_stop_events()
RETURNS SETOF uuid LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT last_event_id FROM agents.kill_switch_scope_state WHERE current_directive <> 'resume'
$$;

CREATE FUNCTION agents.dates_fit_status(
    status text, published_at timestamptz, deprecated_at timestamptz, retired_at timestamptz
) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN
    CASE status
        WHEN 'draft' THEN num_nonnulls(published_at, deprecated_at, retired_at) = 0
        WHEN 'published' THEN published_at IS NOT NULL AND num_nonnulls(deprecated_at, retired_at) = 0
        WHEN 'deprecated' THEN num_nulls(published_at, deprecated_at) = 0 AND retired_at IS NULL
        ELSE num_nulls(published_at, retired_at) = 0
    END;

-- What a scope's state means for work that began at `since`.
CREATE FUNCTION agents.directive_for(state agents.kill_switch_scope_state, since timestamptz) RETURNS text
LANGUAGE sql IMMUTABLE RETURN CASE WHEN state.killed_at > since THEN 'kill' ELSE state.current_directive END;

-- Those whose task has ended, and whose people have had their time.
CREATE FUNCTION agents.due_shadow_decisions(wait interval, most integer)
RETURNS TABLE(tenant uuid, decision uuid) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT decision.tenant_id, decision.id
    FROM agents.agent_shadow_decision decision
    JOIN agents.agent_shadow_run run ON run.id = decision.shadow_run_id
    JOIN agents.agent_task task ON task.id = decision.agent_task_id
    WHERE compared_at IS NULL AND task.completed_at IS NOT NULL
        AND (run.status <> 'active' OR task.completed_at + wait <= now())
    ORDER BY decision.created_at LIMIT most
$$;

-- The application's only way to write the shared catalog: for an operator, outside any workspace.
CREATE FUNCTION agents.edit_catalog(operator_id uuid, action text, given jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- A turn that is cut short counts in full. A case that was run again can take the charge past the reservation.
CREATE FUNCTION agents.end_evaluation()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    UPDATE agents.agent_eval_run
    SET status = CASE status WHEN 'completed' THEN status ELSE 'failed' END, completed_at = now(), workspace_id = NULL
    WHERE id = NEW.id AND tenant_id = NEW.tenant_id;
    IF FOUND THEN
        WITH settled AS (
            UPDATE platform.ai_credit_transaction
            SET settled_at = now(), charged = (
                SELECT coalesce(sum(coalesce(turn.charged, turn.reserved)), 0)
                FROM platform.tenant JOIN platform.ai_credit_transaction turn ON turn.tenant_id = tenant.id
                WHERE eval_run_id = NEW.id)
            WHERE agent_task_id = NEW.id AND settled_at IS NULL RETURNING reserved - charged AS refund)
        UPDATE platform.ai_credit_account SET balance = greatest(balance + refund, 0)
        FROM settled WHERE tenant_id = NEW.tenant_id;
    END IF;
    RETURN NULL;
END $$;

-- Release 1's functions call this, and they go on serving while a deployment migrates.
CREATE FUNCTION agents.end_job(job uuid, ending text, its_result json, its_error json) RETURNS void
LANGUAGE sql RETURN agents.end_task(job, ending, NULL, its_result, its_error);

-- To completed, failed or canceled. The first ending stands.
CREATE FUNCTION agents.end_task(task uuid, ending text, its_reply text, its_result json, its_error json)
RETURNS void LANGUAGE plpgsql AS $$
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

-- Any version of a tool counts towards its limits. Spend is counted over the calendar month, in UTC.
CREATE FUNCTION agents.enforce_grant_limits()
RETURNS trigger LANGUAGE plpgsql AS $$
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

-- Guard 4. Without a person's approval, a task writes to the module of its first write and no other.
CREATE FUNCTION agents.enforce_single_module_autonomy()
RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    execution ai.agent_execution;
BEGIN
    SELECT * INTO execution FROM ai.agent_execution
    WHERE id = NEW.agent_execution_id AND created_at = NEW.agent_execution_created_at;
    IF execution.agent_task_id IS NULL THEN
        PERFORM platform.refuse(403, 'taskless_action', 'An agent may act only within a task.');
    END IF;
    IF NEW.approval_request_id IS NOT NULL AND NOT EXISTS (
        SELECT FROM approvals.approval_request request, json_array_elements(request.approved) call
        WHERE request.id = NEW.approval_request_id AND request.status = 'approved'
            AND (request.agent_task_id, request.step) = (execution.agent_task_id, execution.sequence_index)
            AND call -> 'intent' ->> 'tool' = NEW.action_type)
    THEN
        PERFORM platform.refuse(403, 'not_approved', 'The request that this action names did not approve it.');
    END IF;
    IF NEW.orchestration_id IS NOT NULL
        AND NOT EXISTS (SELECT FROM platform.orchestration WHERE id = NEW.orchestration_id)
    THEN
        PERFORM platform.refuse(403, 'unknown_orchestration', 'This orchestration is not registered.');
    END IF;
    IF num_nonnulls(NEW.approval_request_id, NEW.orchestration_id) = 0 THEN
        UPDATE agents.agent_task SET allowed_mutating_module_id = NEW.source_module_id
        WHERE id = execution.agent_task_id
            AND coalesce(allowed_mutating_module_id, NEW.source_module_id) = NEW.source_module_id;
        IF NOT FOUND THEN
            PERFORM platform.refuse(403, 'second_module', 'A task needs approval to write to a second module.');
        END IF;
    END IF;
    RETURN NEW;
END $$;

-- Guard 3. A step is one execution: an attempt at a model call, or a tool call.
CREATE FUNCTION agents.enforce_task_runaway_ceiling()
RETURNS trigger LANGUAGE plpgsql AS $$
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

-- The drafted values go, and the verdict stays. The policy is locked meanwhile, so that once a legal hold has
-- answered, nothing is erased.
CREATE FUNCTION agents.erase_shadow_drafts(most integer)
RETURNS integer LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    WITH erased AS (
        UPDATE agents.agent_shadow_decision SET erased_at = now(), agent_recommendation = (
            SELECT coalesce(jsonb_agg(write - 'items'), '[]') FROM jsonb_array_elements(agent_recommendation) write)
        WHERE id = ANY (ARRAY(
            SELECT expired.id FROM agents.evidence_retention_policy policy, LATERAL (
                SELECT id FROM agents.agent_shadow_decision
                WHERE tenant_id = policy.tenant_id AND erased_at IS NULL AND compared_at IS NOT NULL
                    AND created_at < now() - make_interval(days => policy.min_retention_days)
                ORDER BY created_at LIMIT most FOR NO KEY UPDATE SKIP LOCKED) expired
            WHERE policy.applies_to = 'shadow_decision' AND NOT policy.legal_hold
            LIMIT most FOR SHARE OF policy SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM erased
$$;

-- A killed task is marked for canceling, and a suspended one is requeued. Both lose their worker.
-- It goes by the scopes' state alone, so a later call catches a row that this one skips as locked.
CREATE FUNCTION agents.fence_stopped_tasks(model uuid DEFAULT NULL::uuid)
RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' SET jit TO 'off' AS $$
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

-- The scope_ref for a name or an id. For a skill or a tool, it is the newest version that fits.
CREATE FUNCTION agents.find_scope(its_type text, ref text)
RETURNS uuid LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT scope_ref FROM agents.named_scope
    WHERE scope_type = its_type AND (name = ref OR lower(ref) IN (scope::text, scope_ref::text))
    ORDER BY name = ref, published_at DESC NULLS LAST LIMIT 1
$$;

-- A request made before a demotion must not be able to reverse it.
CREATE FUNCTION agents.follow_authority()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE approvals.approval_request SET status = 'canceled', decided_at = now()
    WHERE status = 'pending' AND expires_at > now()
        AND id IN (SELECT id FROM approvals.promotion WHERE duty_grant_id = NEW.id);
    UPDATE agents.agent_autonomy_profile SET current_mode = NEW.authority_level
    WHERE agent_identity_id = NEW.agent_identity_id
        AND domain = (SELECT code FROM identity.permission WHERE id = NEW.permission_id);
    RETURN NULL;
END $$;

-- Its argument is the version table, such as toolset_version, that the row is a member of.
CREATE FUNCTION agents.freeze_published_members()
RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    key text := TG_ARGV[0] || '_id';
    published boolean;
BEGIN
    EXECUTE format('SELECT bool_or(status <> ''draft'') FROM (SELECT status FROM agents.%I
            WHERE id IN ($1, $2) FOR SHARE) version', TG_ARGV[0])
        INTO published USING (to_jsonb(OLD) ->> key)::uuid, (to_jsonb(NEW) ->> key)::uuid;
    IF published THEN
        RAISE insufficient_privilege USING MESSAGE = format('a published %s is frozen', TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;

-- Of a version that has been published, only the lifecycle can change, and never back to a draft.
CREATE FUNCTION agents.freeze_published_version()
RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    lifecycle text[] := '{status, compatibility_state, superseded_by_version_id, deprecated_at, retired_at}';
BEGIN
    IF TG_OP = 'DELETE' OR NEW.status = 'draft' OR to_jsonb(NEW) - lifecycle <> to_jsonb(OLD) - lifecycle THEN
        RAISE insufficient_privilege USING MESSAGE = format('a published %s is frozen', TG_TABLE_NAME);
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION agents.generation_of(scopes uuid[])
RETURNS bigint LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    RETURN (SELECT coalesce(max(current_fencing_generation), 0) FROM agents.kill_switch_scope_state
        WHERE scope = ANY (scopes || ARRAY[agents.global_scope(), platform.current_tenant()]));
END $$;

-- A scope is known by one id, whatever its type. This is the global scope's.
CREATE FUNCTION agents.global_scope() RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN '00000000-0000-0000-0000-000000000000'::uuid;

-- Tool calls share this lock, so once a change to a grant has committed, no call commits under the old terms.
CREATE FUNCTION agents.grants_lock(agent uuid) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended('grants:' || agent::text, 0);

-- Both guards that ask whether a skill has a retired toolset ask it here.
CREATE FUNCTION agents.has_retired_toolset(skill uuid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM agents.skill_version_toolset JOIN agents.toolset_version ON id = toolset_version_id
    WHERE skill_version_id = skill AND status = 'retired');

CREATE FUNCTION agents.has_room(class agents.workload_class, tenant uuid, agent uuid, its_kind text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) >= class.max_concurrency
            OR count(*) FILTER (WHERE tenant_id = tenant) >= class.max_tenant_concurrency
        FROM agents.agent_task WHERE status = 'in_progress' AND workload_class_id = class.id) THEN
        RETURN false;
    ELSIF its_kind <> 'background' THEN
        RETURN true;
    END IF;
    RETURN NOT EXISTS (
        SELECT FROM agents.skill_execution_policy policy
        JOIN agents.held_skill skill USING (skill_version_id)
        WHERE policy.tenant_id = tenant AND skill.agent_identity_id = agent
            AND policy.max_concurrency <= (
                SELECT count(*) FROM agents.agent_task
                WHERE status = 'in_progress' AND kind = 'background' AND tenant_id = tenant
                    AND EXISTS (
                        SELECT FROM agents.held_skill other
                        WHERE other.agent_identity_id = agent_task.agent_identity_id
                            AND other.skill_version_id = policy.skill_version_id)));
END $$;

-- The agent's deployment, if it has one, which cannot change until the transaction ends.
CREATE FUNCTION agents.hold_deployment(tenant uuid, agent uuid, OUT deployment agents.tenant_agent_deployment)
RETURNS agents.tenant_agent_deployment LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(agents.grants_lock(agent)) FROM agents.tenant_agent_deployment
    WHERE tenant_id = tenant AND deployed_agent_identity_id = agent;
    IF FOUND THEN
        SELECT * INTO deployment FROM agents.tenant_agent_deployment
        WHERE tenant_id = tenant AND deployed_agent_identity_id = agent;
    END IF;
END $$;

-- Until the transaction ends, no directive on these scopes takes effect.
CREATE FUNCTION agents.hold_scopes(scopes uuid[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(agents.scope_lock(scope)) FROM unnest(scopes) scope;
END $$;

-- Opens each of a worker's transactions: scopes, then conversation, then task. A person's job is in no scope.
CREATE FUNCTION agents.hold_task(its_conversation uuid, task uuid, token bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    scopes uuid[] := (
        SELECT agents.scopes_of(tenant_id, agent_identity_id) FROM agents.agent_task WHERE id = task AND kind <> 'job');
BEGIN
    PERFORM set_config('app.held_task_id', task::text, true);
    PERFORM agents.hold_scopes(scopes);
    PERFORM FROM ai.conversation WHERE id = its_conversation FOR NO KEY UPDATE;
    PERFORM FROM agents.agent_task
    WHERE id = task AND fencing_token = token AND status = 'in_progress'
        AND (agents.stop_on(scopes, created_at)).directive IS NULL
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'task % is no longer held with token %', task, token USING ERRCODE = 'CSFEN';
    END IF;
END $$;

CREATE FUNCTION agents.holds_required_duties(agent uuid, skill uuid) RETURNS boolean LANGUAGE sql STABLE
RETURN NOT EXISTS (
    SELECT FROM agents.skill_version_required_duty required
    WHERE skill_version_id = skill AND NOT EXISTS (
        SELECT FROM identity.agent_duty_grant duty
        WHERE agent_identity_id = agent AND duty.permission_id = required.permission_id AND status = 'active'
            AND agents.authority_rank(authority_level) >= agents.authority_rank(minimum_authority_level)));

CREATE FUNCTION agents.is_agent_blocked(p_tenant_id uuid, p_agent_identity_id uuid, p_skill_version_id uuid DEFAULT NULL::uuid, p_tool_version_id uuid DEFAULT NULL::uuid, p_model_version_id uuid DEFAULT NULL::uuid)
RETURNS boolean LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    RETURN NOT EXISTS (
            SELECT FROM identity.agent_identity
            WHERE id = p_agent_identity_id AND tenant_id = p_tenant_id AND status = 'active')
        OR (agents.stop_on(agents.scopes_of(
            p_tenant_id, p_agent_identity_id, p_skill_version_id, p_tool_version_id, p_model_version_id
        ))).directive IS NOT NULL;
END $$;

-- A skill has to run before it can earn a certification, so an evaluation stands in for one.
CREATE FUNCTION agents.is_certified(agent uuid, skill uuid)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
            SELECT FROM agents.skill_certification certification
            WHERE skill_version_id = skill AND (agent_identity_id IS NULL OR agent_identity_id = agent)
                AND agents.is_valid(certification))
        OR agents.is_under_evaluation(agent, skill);
END $$;

CREATE FUNCTION agents.is_first_in_conversation(conversation uuid, its_turn integer)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM agents.agent_task
        WHERE conversation_id = conversation AND turn < its_turn AND completed_at IS NULL);
END $$;

CREATE FUNCTION agents.is_stopped(tenant uuid, agent uuid, its_kind text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN its_kind <> 'job' AND agents.is_agent_blocked(tenant, agent);
END $$;

-- Whether the agent is in the open workspace of a run that evaluates this very skill version.
CREATE FUNCTION agents.is_under_evaluation(agent uuid, skill uuid)
RETURNS boolean LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT EXISTS (
        SELECT FROM identity.agent_identity
        JOIN platform.tenant ON tenant.id = agent_identity.tenant_id
        JOIN agents.agent_eval_run run ON run.id = tenant.eval_run_id AND run.workspace_id = tenant.id
        WHERE agent_identity.id = agent AND run.skill_version_id = skill)
$$;

CREATE FUNCTION agents.is_valid(it agents.skill_certification)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN it.result = 'pass' AND it.revoked_at IS NULL AND (it.expires_at IS NULL OR it.expires_at > now())
        AND (SELECT status IN ('published', 'deprecated') FROM agents.skill_version WHERE id = it.skill_version_id)
        AND (SELECT status IN ('published', 'deprecated') FROM agents.toolset_version WHERE id = it.toolset_version_id)
        AND (SELECT status FROM ai.model_version WHERE id = it.model_version_id) IS DISTINCT FROM 'retired';
END $$;

-- Killed tasks that are yet to be closed, in the current tenant or else in all. It gives ids alone.
CREATE FUNCTION agents.killed_tasks(most integer)
RETURNS TABLE(tenant_id uuid, conversation_id uuid, id uuid) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT tenant_id, conversation_id, id FROM agents.agent_task
    WHERE completed_at IS NULL AND cancellation_requested_at IS NOT NULL AND conversation_id IS NOT NULL
        AND (tenant_id = platform.current_tenant() OR platform.current_tenant() IS NULL)
    ORDER BY turn DESC LIMIT most
$$;

-- To in_progress. A lease with no worker is an offer: it holds a place under the caps until a worker takes it or
-- it runs out. Only a worker's lapse counts against the task.
CREATE FUNCTION agents.lease_task(task uuid, lease interval, worker text)
RETURNS text LANGUAGE plpgsql AS $$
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

CREATE PROCEDURE agents.list_entry(IN given jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    skill uuid := given ->> 'skill_version_id';
    its_type uuid;
    entry uuid;
BEGIN
    INSERT INTO identity.agent_type_catalog (code, skill_version_id) VALUES (given ->> 'agent', skill)
    ON CONFLICT (code) DO UPDATE SET skill_version_id = skill WHERE NOT agent_type_catalog.built_in
    RETURNING id INTO its_type;

    INSERT INTO agents.agent_catalog_entry (agent_type_id, name, description, domain, use_case, publisher, version,
        status, pricing_model, estimated_credits_per_task, min_autonomy_mode)
    SELECT its_type, name, description, domain, use_case, 'partner', version,
        status, 'credits_per_task', estimated_credits_per_task, min_autonomy_mode
    FROM jsonb_populate_record(NULL::agents.agent_catalog_entry, given)
    ON CONFLICT (agent_type_id) DO UPDATE
    SET name = excluded.name, description = excluded.description, domain = excluded.domain,
        use_case = excluded.use_case, version = excluded.version,
        status = excluded.status, estimated_credits_per_task = excluded.estimated_credits_per_task,
        min_autonomy_mode = excluded.min_autonomy_mode, deleted_at = NULL
    RETURNING id INTO entry;

    DELETE FROM agents.agent_catalog_entry_required_tool WHERE catalog_entry_id = entry;
    INSERT INTO agents.agent_catalog_entry_required_tool (catalog_entry_id, tool_version_id)
    SELECT entry, tool_version_id FROM agents.skill_version_tool
    WHERE skill_version_id = skill AND given -> 'required_tools' ? tool_code;
END $$;

-- Whoever counts running tasks against a cap holds this until the commit, which makes the caps exact.
CREATE FUNCTION agents.lock_queue() RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtextextended('queue', 0));

CREATE FUNCTION agents.log_task_event(task uuid, its_type text, its_payload jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO agents.agent_event_log (tenant_id, agent_task_id, event_type, payload, created_at)
    SELECT tenant_id, id, its_type, its_payload, clock_timestamp() FROM agents.agent_task WHERE id = task;
END $$;

-- Whether a worker may take this task of the current tenant. The locks keep the answer true until the commit.
-- The planner settings here and below keep to the queue's indexes, since a backlog outruns the statistics.
CREATE FUNCTION agents.may_claim(task_id uuid)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' SET enable_seqscan TO 'off' SET enable_bitmapscan TO 'off' SET jit TO 'off' AS $$
DECLARE
    task agents.agent_task;
    class agents.workload_class;
BEGIN
    SELECT * INTO task FROM agents.agent_task WHERE id = task_id FOR NO KEY UPDATE;
    IF task.tenant_id IS DISTINCT FROM platform.current_tenant() OR task.cancellation_requested_at IS NOT NULL
        OR agents.is_stopped(task.tenant_id, task.agent_identity_id, task.kind) THEN
        RETURN false;
    END IF;
    IF task.status = 'in_progress' THEN  -- it has its place under the caps already
        RETURN task.lease_owner IS NULL OR task.lease_expires_at < now();
    END IF;
    IF task.status <> 'pending' OR task.run_after > now()
        OR NOT agents.is_first_in_conversation(task.conversation_id, task.turn) THEN
        RETURN false;
    END IF;
    SELECT * INTO class FROM agents.workload_class WHERE id = task.workload_class_id;
    IF task.kind = 'chat' AND coalesce(class.max_concurrency, class.max_tenant_concurrency) IS NULL THEN
        RETURN true;
    END IF;
    PERFORM agents.lock_queue();
    RETURN agents.has_room(class, task.tenant_id, task.agent_identity_id, task.kind);
END $$;

-- The required tools that the agent cannot call. One that only a later version of its skill has does not bind it.
CREATE FUNCTION agents.missing_tools(deployment agents.tenant_agent_deployment)
RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT DISTINCT required.tool_code FROM agents.agent_catalog_entry_tool required
        JOIN agents.skill_version_tool USING (tool_definition_id)
        JOIN agents.agent_skill USING (skill_version_id)
        WHERE catalog_entry_id = deployment.catalog_entry_id
            AND agent_identity_id = deployment.deployed_agent_identity_id
            AND NOT EXISTS (
                SELECT FROM agents.tool_version tool
                JOIN agents.agent_tool_grant given ON given.tool_version_id = tool.id
                JOIN identity.agent_duty_grant duty USING (agent_identity_id, permission_id)
                WHERE tool.id = released_version_id AND agent_identity_id = deployment.deployed_agent_identity_id
                    AND tool.status <> 'retired' AND given.status = 'active' AND duty.status = 'active')
        ORDER BY 1)
$$;

-- Tasks that no worker will come for, up to `most` for each reason.
CREATE FUNCTION agents.neglected_tasks(most integer)
RETURNS TABLE(tenant uuid, task uuid, reason text) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    (SELECT card.tenant_id, task.id, 'card_overdue'
     FROM approvals.approval_request card JOIN agents.agent_task task ON task.id = card.agent_task_id
     WHERE card.status = 'pending' AND card.expires_at <= now() AND task.status = 'awaiting_human'
     ORDER BY card.expires_at LIMIT most)
    UNION ALL
    (SELECT tenant_id, id, 'too_old' FROM agents.agent_task
     WHERE status = 'pending' AND started_at IS NULL AND max_age IS NOT NULL
         AND agents.start_by(created_at, max_age) < now() AT TIME ZONE 'UTC'
     ORDER BY agents.start_by(created_at, max_age) LIMIT most)
    UNION ALL
    (SELECT tenant_id, id, 'abandoned' FROM agents.agent_task
     WHERE completed_at IS NULL AND cancellation_requested_at IS NOT NULL AND (lease_expires_at > now()) IS NOT TRUE
     ORDER BY cancellation_requested_at LIMIT most)
    UNION ALL
    (SELECT task.tenant_id, task.id, 'unsettled'
     FROM platform.ai_credit_transaction credit JOIN agents.agent_task task ON task.id = credit.agent_task_id
     WHERE credit.settled_at IS NULL AND task.completed_at IS NOT NULL
     ORDER BY credit.created_at LIMIT most)
$$;

-- Locks and gives the tenant's oldest task that may start, if it has one.
CREATE FUNCTION agents.next_task(class agents.workload_class, tenant uuid)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    lane record;
    chosen uuid;
BEGIN
    FOR lane IN
        SELECT agent.id AS agent, kinds.kind
        FROM identity.agent_identity agent, unnest('{chat,background,job}'::text[]) kinds (kind), LATERAL (
            SELECT run_after FROM agents.agent_task
            WHERE status = 'pending' AND cancellation_requested_at IS NULL AND workload_class_id = class.id
                AND tenant_id = tenant AND agent_identity_id = agent.id AND kind = kinds.kind AND run_after <= now()
            ORDER BY run_after LIMIT 1) head
        WHERE agent.tenant_id = tenant ORDER BY head.run_after
    LOOP
        CONTINUE WHEN agents.is_stopped(tenant, lane.agent, lane.kind)
            OR NOT agents.has_room(class, tenant, lane.agent, lane.kind);
        SELECT id INTO chosen FROM agents.agent_task
        WHERE status = 'pending' AND cancellation_requested_at IS NULL AND workload_class_id = class.id
            AND tenant_id = tenant AND agent_identity_id = lane.agent AND kind = lane.kind AND run_after <= now()
            AND agents.is_first_in_conversation(conversation_id, turn)
        ORDER BY run_after LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
        EXIT WHEN FOUND;
    END LOOP;
    RETURN chosen;
END $$;

-- The first tenant after this one that has a task waiting in the class, starting again after the last.
CREATE FUNCTION agents.next_tenant(class_id uuid, previous uuid)
RETURNS uuid LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce(
        (SELECT tenant_id FROM agents.agent_task
         WHERE status = 'pending' AND cancellation_requested_at IS NULL AND workload_class_id = class_id
             AND tenant_id > previous
         ORDER BY tenant_id LIMIT 1),
        (SELECT tenant_id FROM agents.agent_task
         WHERE status = 'pending' AND cancellation_requested_at IS NULL AND workload_class_id = class_id
         ORDER BY tenant_id LIMIT 1));
END $$;

CREATE FUNCTION agents.propagate_kill_switch_fencing()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    IF NEW.directive <> 'resume' THEN
        PERFORM agents.fence_stopped_tasks();
    END IF;
    IF NEW.directive <> 'suspend' AND NEW.scope_type IN ('tool', 'model') THEN  -- each tries its call again
        UPDATE agents.agent_task SET awaits_resume = false, run_after = now()
        WHERE id IN (
            SELECT id FROM agents.agent_task WHERE completed_at IS NULL AND awaits_resume
            FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN NULL;
END $$;

-- Row security decides its reach: one workspace for the application, all of them for the owner.
-- It only adds. A new version of a tool or skill inherits the status and limits that its last one was given.
CREATE PROCEDURE agents.provision()
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO identity.agent_identity (tenant_id, code, agent_type_id)
    SELECT tenant.id, type.code, type.id FROM platform.tenant, identity.agent_type_catalog type WHERE built_in
    ON CONFLICT DO NOTHING;

    -- A duty that a tool has come to need since the skill was published waits for the workspace's consent.
    INSERT INTO identity.agent_duty_grant (tenant_id, agent_identity_id, permission_id, authority_level, status)
    SELECT tenant_id, agent_identity_id, permission_id, 'needs_approval',
        CASE WHEN bool_or(same_duty) THEN 'active' ELSE 'suspended' END
    FROM agents.released_tool GROUP BY tenant_id, agent_identity_id, permission_id
    ON CONFLICT DO NOTHING;

    INSERT INTO agents.agent_tool_grant (tenant_id, agent_identity_id, tool_version_id, status, max_spend_cents,
        rate_limit_per_period, rate_limit_period_minutes)
    SELECT tool.tenant_id, tool.agent_identity_id, tool.tool_version_id, coalesce(last.status, 'active'),
        last.max_spend_cents, last.rate_limit_per_period, last.rate_limit_period_minutes
    FROM agents.released_tool tool
    LEFT JOIN LATERAL (
        SELECT given.* FROM agents.agent_tool_grant given
        JOIN agents.tool_version version ON version.id = given.tool_version_id
        WHERE given.agent_identity_id = tool.agent_identity_id
            AND version.tool_definition_id = tool.tool_definition_id
        ORDER BY given.updated_at DESC LIMIT 1) last ON true
    ON CONFLICT DO NOTHING;

    -- A ceiling comes down to a spend limit that has since been lowered, or guard 6 would keep the version off.
    INSERT INTO agents.skill_execution_policy (tenant_id, skill_version_id, max_concurrency, max_cost_cents)
    SELECT DISTINCT ON (tenant_id, skill.id) tenant_id, skill.id, max_concurrency, least(max_cost_cents, (
        SELECT min(spend_limit_cents) FROM identity.agent_duty_grant duty
        JOIN agents.skill_version_required_duty required USING (permission_id)
        WHERE duty.agent_identity_id = agent_skill.agent_identity_id AND required.skill_version_id = skill.id
            AND spend_limit_cents < max_cost_cents))
    FROM agents.skill_execution_policy policy
    JOIN agents.skill_version last ON last.id = policy.skill_version_id
    JOIN agents.agent_skill USING (tenant_id)
    JOIN agents.skill_version skill
        ON skill.id = agent_skill.skill_version_id AND skill.skill_definition_id = last.skill_definition_id
    ORDER BY tenant_id, skill.id, policy.updated_at DESC
    ON CONFLICT DO NOTHING;

    CALL agents.assign_skills();
END $$;

-- A version is a draft until it has its members, because publishing freezes them.
CREATE PROCEDURE agents.publish_draft(IN kind text, IN draft uuid)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        UPDATE agents.%1$I SET superseded_by_version_id = $1 WHERE id = (
            SELECT last.id FROM agents.%1$I last JOIN agents.%1$I new USING (%2$I)
            WHERE new.id = $1 AND last.status <> 'draft' ORDER BY last.published_at DESC LIMIT 1);
        UPDATE agents.%1$I SET status = 'published', published_at = clock_timestamp() WHERE id = $1
    $sql$, kind || '_version', kind || '_definition_id') USING draft;
END $$;

CREATE PROCEDURE agents.publish_skill(IN given jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    draft uuid;
BEGIN
    INSERT INTO ai.prompt_version (content_hash, content) VALUES (given ->> 'prompt_hash', given ->> 'prompt')
    ON CONFLICT DO NOTHING;
    INSERT INTO agents.skill_definition (skill_code, name, description, lifecycle_status)
    VALUES (given ->> 'code', given ->> 'code', given ->> 'description', 'active')
    ON CONFLICT (skill_code) DO UPDATE SET description = excluded.description;

    INSERT INTO agents.skill_version (skill_definition_id, version, content_hash, status, prompt_version_id)
    SELECT definition.id, left(given ->> 'hash', 12), given ->> 'hash', 'draft', prompt.id
    FROM agents.skill_definition definition, ai.prompt_version prompt
    WHERE skill_code = given ->> 'code' AND prompt.content_hash = given ->> 'prompt_hash'
    ON CONFLICT DO NOTHING RETURNING id INTO draft;
    IF FOUND THEN
        INSERT INTO agents.skill_version_toolset
        SELECT draft, id FROM agents.toolset_version WHERE given -> 'toolset_hashes' ? content_hash;
        INSERT INTO agents.skill_version_module
        SELECT DISTINCT draft, module_id FROM agents.skill_version_tool JOIN agents.tool_version_module USING (tool_version_id)
        WHERE skill_version_id = draft;
        INSERT INTO agents.skill_version_required_duty
        SELECT draft, id, value FROM jsonb_each_text(given -> 'required_duties') JOIN identity.permission ON code = key;
        CALL agents.publish_draft('skill', draft);
    END IF;
END $$;

CREATE PROCEDURE agents.publish_tool(IN given jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    draft uuid;
BEGIN
    INSERT INTO identity.permission (code) VALUES (given ->> 'duty') ON CONFLICT DO NOTHING;
    INSERT INTO agents.tool_definition (tool_code, name, description)
    VALUES (given ->> 'code', given ->> 'code', given ->> 'description')
    ON CONFLICT (tool_code) DO UPDATE SET description = excluded.description;

    INSERT INTO agents.tool_version (tool_definition_id, version, content_hash, risk_tier, is_write,
        requires_approval, input_schema, output_schema, service_reference, status, permission_id)
    SELECT definition.id, left(given ->> 'hash', 12), given ->> 'hash', given ->> 'risk_tier',
        (given -> 'is_write')::boolean, given ->> 'risk_tier' = 'high', given -> 'input_schema',
        given -> 'output_schema', given ->> 'service_reference', 'draft', permission.id
    FROM agents.tool_definition definition, identity.permission
    WHERE tool_code = given ->> 'code' AND permission.code = given ->> 'duty'
    ON CONFLICT DO NOTHING RETURNING id INTO draft;
    IF FOUND THEN
        INSERT INTO agents.tool_version_module SELECT draft, id FROM platform.module_catalog WHERE code = 'workspace';
        CALL agents.publish_draft('tool', draft);
    END IF;
END $$;

CREATE PROCEDURE agents.publish_toolset(IN given jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    draft uuid;
BEGIN
    INSERT INTO agents.toolset_definition (toolset_code, name, description)
    VALUES (given ->> 'code', given ->> 'code', given ->> 'description')
    ON CONFLICT (toolset_code) DO UPDATE SET description = excluded.description;

    INSERT INTO agents.toolset_version (toolset_definition_id, version, content_hash, status)
    SELECT id, left(given ->> 'hash', 12), given ->> 'hash', 'draft'
    FROM agents.toolset_definition WHERE toolset_code = given ->> 'code'
    ON CONFLICT DO NOTHING RETURNING id INTO draft;
    IF FOUND THEN
        INSERT INTO agents.toolset_version_member
        SELECT draft, id FROM agents.tool_version WHERE given -> 'tool_hashes' ? content_hash;
        CALL agents.publish_draft('toolset', draft);
    END IF;
END $$;

-- The longest wait, in seconds, at the head of any lane that is not stopped.
CREATE FUNCTION agents.queue_age()
RETURNS integer LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' SET enable_seqscan TO 'off' SET jit TO 'off' AS $$
    WITH RECURSIVE head AS (
        (SELECT * FROM agents.agent_task WHERE status = 'pending' AND cancellation_requested_at IS NULL
         ORDER BY workload_class_id, tenant_id, agent_identity_id, kind, run_after LIMIT 1)
        UNION ALL
        SELECT following.* FROM head, LATERAL (
            SELECT * FROM agents.agent_task WHERE status = 'pending' AND cancellation_requested_at IS NULL
                AND (workload_class_id, tenant_id, agent_identity_id, kind, run_after)
                    > (head.workload_class_id, head.tenant_id, head.agent_identity_id, head.kind, 'infinity')
            ORDER BY workload_class_id, tenant_id, agent_identity_id, kind, run_after LIMIT 1) following)
    SELECT greatest(extract(epoch FROM now() - min(greatest(run_after, updated_at))), 0)::integer
    FROM head WHERE NOT agents.is_stopped(tenant_id, agent_identity_id, kind)
$$;

-- Of a write. A step with no snapshot gets no decision, and guard 5 then refuses the action.
CREATE FUNCTION agents.record_decision(decision uuid, execution uuid, rationale text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO agents.agent_decision
        (id, agent_execution_id, agent_execution_created_at, decision_context_snapshot_id,
         decision_context_snapshot_created_at, decision_type, rationale_summary, duty_grant)
    SELECT decision, run.id, run.created_at, snapshot.id, snapshot.created_at, 'action_selection', rationale,
        (SELECT jsonb_build_object('duty', code, 'authority_level', authority_level, 'spend_limit_cents', spend_limit_cents)
         FROM identity.agent_duty_grant given JOIN identity.permission ON permission.id = given.permission_id
         WHERE (given.agent_identity_id, given.permission_id) = (run.agent_identity_id, run.permission_id))
    FROM ai.agent_execution run
    JOIN agents.decision_context_snapshot snapshot
        ON (snapshot.agent_task_id, snapshot.step) = (run.agent_task_id, run.sequence_index)
    WHERE run.id = execution;
END $$;

-- Of the model call that this execution made. In PL/pgSQL, so that a connection plans it once.
CREATE FUNCTION agents.record_snapshot(execution uuid, request_hash text, its_preamble text, its_recipe json, cites uuid[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    snapshot uuid := platform.uuid_generate_v7();
BEGIN
    INSERT INTO agents.decision_context_snapshot
        (id, context_schema_version, content_hash, preamble_hash, recipe, agent_task_id, step,
         business_effective_time, knowledge_cutoff_time, model_version_id, skill_version_id, prompt_version_id,
         toolset_version_id, kill_switch_generation, resolved_effective_policy)
    SELECT snapshot, '1', request_hash, its_preamble, its_recipe, task.id, asked.sequence_index,
        now(), asked.created_at, asked.model_version_id, skill.id, skill.prompt_version_id,
        (SELECT toolset_version_id FROM agents.skill_version_toolset WHERE skill_version_id = skill.id
            ORDER BY toolset_version_id LIMIT 1),
        agents.generation_of(ARRAY[asked.agent_identity_id, skill.id, asked.model_version_id]),
        jsonb_build_object(
            'autonomy_mode', task.autonomy_mode,
            'max_steps', task.max_steps,
            'max_cost_cents', least(task.max_cost_cents, (SELECT max_cost_cents FROM agents.skill_execution_policy
                WHERE tenant_id = task.tenant_id AND skill_version_id = skill.id)),
            'role', (SELECT role.name FROM identity.actor JOIN identity.role ON role.id = actor.role_id
                WHERE actor.id = task.principal_actor_id),
            'duties', (SELECT coalesce(jsonb_object_agg(code, authority_level), '{}')
                FROM identity.agent_duty_grant given JOIN identity.permission ON permission.id = permission_id
                WHERE given.agent_identity_id = asked.agent_identity_id AND given.status = 'active'))
    FROM ai.agent_execution asked
    JOIN agents.agent_task task ON task.id = asked.agent_task_id
    JOIN agents.skill_version skill ON skill.id = asked.skill_version_id
    WHERE asked.id = execution;

    -- Nobody can sign in to an evaluation's workspace to read its envelopes or set their retention.
    INSERT INTO agents.evidence_envelope (id)
    SELECT snapshot FROM platform.tenant WHERE id = platform.current_tenant() AND eval_run_id IS NULL;
    IF cardinality(cites) = 0 THEN
        RETURN;
    END IF;

    INSERT INTO agents.decision_context_feature
        (decision_context_snapshot_id, decision_context_snapshot_created_at, feature_value_id, feature_value_recorded_at)
    SELECT snapshot, now(), id, recorded_at FROM signals.feature_value WHERE id = ANY (cites);
    INSERT INTO agents.decision_context_forecast
        (decision_context_snapshot_id, decision_context_snapshot_created_at, forecast_id, forecast_recorded_at)
    SELECT snapshot, now(), id, recorded_at FROM signals.forecast WHERE id = ANY (cites);
    INSERT INTO agents.decision_context_metric
        (decision_context_snapshot_id, decision_context_snapshot_created_at, metric_version_id)
    SELECT snapshot, now(), id FROM semantics.metric_version WHERE id = ANY (cites);
    INSERT INTO agents.decision_context_policy
        (decision_context_snapshot_id, decision_context_snapshot_created_at, ai_capacity_policy_id)
    SELECT snapshot, now(), id FROM platform.ai_capacity_policy WHERE id = ANY (cites);
    INSERT INTO agents.decision_context_knowledge_source
        (decision_context_snapshot_id, decision_context_snapshot_created_at, document_chunk_id)
    SELECT snapshot, now(), id FROM files.document_chunk WHERE id = ANY (cites);
END $$;

-- agents.hold_task marks each transaction of a worker.
CREATE FUNCTION agents.refuse_self_promotion()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('app.held_task_id', true) <> '' THEN
        PERFORM platform.refuse(403, 'forbidden', 'An agent cannot change grants or raise a ceiling.');
    END IF;
    RETURN NEW;
END $$;

-- Guard 8: nothing new is decided or run with a retired version.
CREATE FUNCTION agents.reject_retired_decision_context_versions()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF 'retired' IN (
        SELECT status FROM ai.model_version WHERE id = NEW.model_version_id
        UNION ALL SELECT status FROM ai.prompt_version WHERE id = NEW.prompt_version_id
        UNION ALL SELECT status FROM agents.skill_version WHERE id = NEW.skill_version_id
        UNION ALL SELECT status FROM agents.toolset_version WHERE id = NEW.toolset_version_id
    ) THEN
        PERFORM platform.refuse(403, 'version_retired', 'This agent''s model, prompt, skill or toolset is retired.');
    END IF;
    RETURN NEW;
END $$;

-- To pending or awaiting_human. With no delay the task keeps its place in the queue.
-- The new token fences out a worker that is still running it.
CREATE FUNCTION agents.release_task(task uuid, its_status text, delay interval DEFAULT NULL::interval, reason json DEFAULT NULL::json)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE agents.agent_task
    SET status = its_status, lease_owner = NULL, lease_expires_at = NULL, fencing_token = fencing_token + 1,
        expired_leases = 0, error = reason, run_after = coalesce(now() + delay, run_after)
    WHERE id = task AND completed_at IS NULL;
END $$;

-- Make these the tool versions that agents call. The ones that they replace are deprecated, not retired,
-- because functions of the last release may still be running.
CREATE PROCEDURE agents.release_tools(IN hashes text[])
LANGUAGE plpgsql AS $$
DECLARE
    tool record;
BEGIN
    FOR tool IN
        SELECT definition.id, tool_code, released_version_id AS old_id, new.id AS new_id
        FROM agents.tool_definition definition
        LEFT JOIN agents.tool_version new ON new.tool_definition_id = definition.id AND content_hash = ANY (hashes)
        WHERE released_version_id IS DISTINCT FROM new.id
    LOOP
        CALL agents.set_version_status('tool', tool.old_id, 'deprecated');
        CALL agents.set_version_status('tool', tool.new_id, 'published');
        UPDATE agents.tool_definition
        SET released_version_id = tool.new_id,
            lifecycle_status = CASE WHEN tool.new_id IS NULL THEN 'deprecated' ELSE 'active' END
        WHERE id = tool.id;
    END LOOP;
END $$;

CREATE FUNCTION agents.require_active(tenant uuid, agent uuid)
RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM identity.agent_identity WHERE id = agent AND tenant_id = tenant AND status = 'active') THEN
        PERFORM platform.refuse(403, 'agent_inactive', 'This agent is not active.');
    END IF;
END $$;

CREATE FUNCTION agents.require_deployed(deployment agents.tenant_agent_deployment)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF deployment.status = 'paused' THEN
        PERFORM platform.refuse(409, 'deployment_paused', 'This agent is paused. Try again once it is resumed.');
    ELSIF deployment.status = 'terminated' THEN
        PERFORM platform.refuse(409, 'deployment_terminated', 'This agent''s deployment was terminated.');
    END IF;
END $$;

-- The lock keeps the answer true until the commit.
CREATE FUNCTION agents.require_no_legal_hold(tenant uuid)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT bool_or(legal_hold) FROM (
        SELECT legal_hold FROM agents.evidence_retention_policy WHERE tenant_id = tenant
        ORDER BY applies_to FOR SHARE) policy)
    THEN
        PERFORM platform.refuse(409, 'legal_hold', 'This workspace is on legal hold, so nothing can be erased from it.');
    END IF;
END $$;

-- Refuses new work in a stopped scope.
CREATE FUNCTION agents.require_running(scopes uuid[])
RETURNS void LANGUAGE plpgsql STABLE AS $$
DECLARE
    stop record := agents.stop_on(scopes);
BEGIN
    IF stop.directive IS NOT NULL THEN
        PERFORM platform.refuse(409, 'agent_stopped', format(
            'The kill switch has stopped the agent (scope: %s). Try again once it is resumed. Direct edits still work.',
            stop.scope_type), json_build_object('scope_type', stop.scope_type));
    END IF;
END $$;

CREATE FUNCTION agents.require_tools(deployment agents.tenant_agent_deployment)
RETURNS void LANGUAGE sql AS $$
    SELECT platform.refuse(409, 'required_tool_unavailable',
        format('The agent cannot call a tool that it requires: %s.', array_to_string(missing, ', ')),
        json_build_object('tools', missing))
    FROM agents.missing_tools(deployment) missing WHERE missing <> '{}'
$$;

CREATE FUNCTION agents.require_within_cap(deployment agents.tenant_agent_deployment, microcents bigint)
RETURNS void LANGUAGE plpgsql AS $$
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

CREATE FUNCTION agents.resolve_kill_switch_state()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    INSERT INTO agents.kill_switch_scope_state AS state
        (scope_type, scope_ref, current_directive, current_fencing_generation, last_event_id, killed_at)
    VALUES (NEW.scope_type, nullif(agents.scope_of(NEW.scope_type, NEW.scope_ref), agents.global_scope()),
        NEW.directive, NEW.fencing_generation, NEW.id, CASE NEW.directive WHEN 'kill' THEN NEW.issued_at END)
    ON CONFLICT (scope) DO UPDATE
    SET current_directive = excluded.current_directive, last_event_id = excluded.last_event_id,
        current_fencing_generation = excluded.current_fencing_generation,
        killed_at = coalesce(excluded.killed_at, state.killed_at);
    RETURN NULL;
END $$;

-- All that a run starts from, in one consistent reading. It has no row unless this worker holds the task.
CREATE FUNCTION agents.run_state(its_id uuid, worker text, earlier_turns integer, most_members integer)
RETURNS TABLE(caller json, entities text, members json, messages json, cards json, focus text, listeners text[], checkpoint json) LANGUAGE plpgsql STABLE AS $$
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

CREATE FUNCTION agents.scope_lock(scope uuid) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended('kill-switch:' || scope::text, 0);

-- An event names a version of a skill or tool, and covers them all. NULL if there is no such thing.
CREATE FUNCTION agents.scope_of(scope_type text, ref uuid) RETURNS uuid LANGUAGE sql STABLE RETURN
    CASE scope_type
        WHEN 'global' THEN agents.global_scope()
        WHEN 'tenant' THEN (SELECT id FROM platform.tenant WHERE id = ref)
        WHEN 'agent_identity' THEN (SELECT id FROM identity.agent_identity WHERE id = ref)
        WHEN 'skill' THEN (SELECT skill_definition_id FROM agents.skill_version WHERE id = ref)
        WHEN 'tool' THEN (SELECT tool_definition_id FROM agents.tool_version WHERE id = ref)
        WHEN 'model' THEN (SELECT id FROM ai.model_version WHERE id = ref)
    END;

-- The scopes that an agent's work is in, in the order in which they are locked. An evaluation is in its host's too.
CREATE FUNCTION agents.scopes_of(tenant uuid, agent uuid, skill uuid DEFAULT NULL::uuid, tool uuid DEFAULT NULL::uuid, model uuid DEFAULT NULL::uuid)
RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    host uuid;
    host_agent uuid;
BEGIN
    SELECT host_id, host_agent_id INTO host, host_agent FROM platform.tenant its WHERE its.id = tenant;
    RETURN array_remove(ARRAY[
        agents.global_scope(), host, host_agent, tenant, agent,
        (SELECT skill_definition_id FROM agents.skill_version WHERE id = coalesce(skill, (
            SELECT type.skill_version_id FROM identity.agent_identity one
            JOIN identity.agent_type_catalog type ON type.id = one.agent_type_id WHERE one.id = agent))),
        model,
        (SELECT tool_definition_id FROM agents.tool_version WHERE id = tool)], NULL);
END $$;

-- The kill switch's scopes that a change was made in. A person's own is in none.
CREATE FUNCTION agents.scopes_of_change(change uuid)
RETURNS uuid[] LANGUAGE sql STABLE AS $$
    SELECT agents.scopes_of(execution.tenant_id, agent_identity_id, skill_version_id, tool_version_id, model_version_id)
    FROM agents.action_of(change) action JOIN ai.agent_execution execution
        ON (execution.id, execution.created_at) = (action.agent_execution_id, action.agent_execution_created_at)
$$;

CREATE PROCEDURE agents.set_version_status(IN kind text, IN its_id uuid, IN wanted text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        UPDATE agents.%I SET status = $2, retired_at = CASE $2 WHEN 'retired' THEN now() END,
            deprecated_at = CASE $2 WHEN 'deprecated' THEN now() WHEN 'retired' THEN deprecated_at END
        WHERE id = $1 AND status NOT IN ($2, 'retired')
    $sql$, kind || '_version') USING its_id, wanted;
END $$;

-- What a deployed agent runs with. A task carries it, and a built-in agent's task, which has none, asks for nothing.
CREATE FUNCTION agents.skill_content(skill uuid)
RETURNS json LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (
        SELECT json_build_object('content_hash', version.content_hash, 'prompt', prompt.content,
            'tools', ARRAY(SELECT tool_code FROM agents.skill_version_tool WHERE skill_version_id = skill))
        FROM agents.skill_version version JOIN ai.prompt_version prompt ON prompt.id = prompt_version_id
        WHERE version.id = skill);
END $$;

-- Why the skill cannot be switched on for the agent, or NULL if it can.
CREATE FUNCTION agents.skill_obstacle(agent uuid, skill uuid) RETURNS text LANGUAGE sql STABLE
RETURN CASE
    WHEN NOT agents.is_certified(agent, skill) THEN
        CASE WHEN agents.has_retired_toolset(skill)
            OR EXISTS (SELECT FROM agents.skill_version WHERE id = skill AND status = 'retired')
        THEN 'The skill, or one of its toolsets, is retired.'
        ELSE 'The skill has no valid certification for this agent.' END
    WHEN NOT agents.holds_required_duties(agent, skill) THEN 'The agent lacks a duty that the skill requires.'
    WHEN NOT agents.within_duty_limits(agent, skill) THEN 'The skill''s cost ceiling is above a duty''s spend limit.'
END;

CREATE FUNCTION agents.skill_version_id(hash text)
RETURNS uuid LANGUAGE plpgsql STABLE AS $$
DECLARE
    found_id uuid := (SELECT id FROM agents.skill_version WHERE content_hash = hash);
BEGIN
    IF found_id IS NULL THEN
        PERFORM platform.refuse(503, 'catalog_outdated', 'This skill is not in the catalog yet. Run migrate.');
    END IF;
    RETURN found_id;
END $$;

-- An evaluation's job takes on a case's cost only when the case's workspace closes.
CREATE FUNCTION agents.spent_in_open_cases(deployment uuid)
RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT coalesce(sum(turn.cost_microcents), 0) FROM agents.agent_task job
    JOIN agents.agent_eval_run run USING (id)
    JOIN agents.agent_task turn ON turn.tenant_id = run.workspace_id
    WHERE job.tenant_agent_deployment_id = deployment AND job.completed_at IS NULL
$$;

-- In micro-cents, reservations included: the cost of its tasks that are unfinished or ended this month, in UTC.
CREATE FUNCTION agents.spent_this_month(deployment uuid)
RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(cost_microcents), 0) + agents.spent_in_open_cases(deployment) FROM agents.agent_task
    WHERE tenant_agent_deployment_id = deployment
        AND (completed_at IS NULL OR completed_at >= date_trunc('month', now(), 'UTC'))
$$;

CREATE FUNCTION agents.start_by(created_at timestamptz, max_age integer) RETURNS timestamp LANGUAGE sql IMMUTABLE
RETURN (created_at AT TIME ZONE 'UTC') + make_interval(secs => max_age);

-- The stop, if any, on work in these scopes. A kill outranks a suspension.
CREATE FUNCTION agents.stop_on(scopes uuid[], since timestamp with time zone DEFAULT NULL::timestamp with time zone, OUT directive text, OUT scope_type text)
RETURNS record LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    SELECT agents.directive_for(state, since), state.scope_type
    INTO directive, scope_type
    FROM agents.kill_switch_scope_state state
    WHERE state.scope = ANY (scopes) AND agents.directive_for(state, since) <> 'resume'
    ORDER BY 1 LIMIT 1;
END $$;

-- The unfinished tasks that are stopped, in the current tenant or else in all. `model` is the one that they
-- will call next, which only the application knows. A killed tool stops those whose cards call it.
CREATE FUNCTION agents.stopped_tasks(model uuid)
RETURNS TABLE(id uuid, directive text) LANGUAGE sql STABLE AS $$
    WITH task AS MATERIALIZED (
        SELECT id, tenant_id, agent_identity_id, created_at FROM agents.agent_task
        WHERE completed_at IS NULL AND kind <> 'job' AND cancellation_requested_at IS NULL
            AND (tenant_id = platform.current_tenant() OR platform.current_tenant() IS NULL)
    ), agent AS MATERIALIZED (
        SELECT agent_identity_id, agents.scopes_of(tenant_id, agent_identity_id, model => model) AS scopes
        FROM task GROUP BY tenant_id, agent_identity_id
    )
    SELECT task.id, agents.directive_for(state, task.created_at)
    FROM agent
    CROSS JOIN unnest(scopes) its (scope)
    JOIN agents.kill_switch_scope_state state USING (scope)
    JOIN task USING (agent_identity_id)
    UNION ALL
    SELECT task.id, 'kill'
    FROM agents.kill_switch_scope_state state
    JOIN agents.tool_definition tool ON tool.id = state.scope
    JOIN approvals.approval_request card ON agents.directive_for(state, card.created_at) = 'kill'
    JOIN task ON task.id = card.agent_task_id
    WHERE (CASE card.status WHEN 'pending' THEN card.proposed WHEN 'approved' THEN card.approved END)::jsonb
        @> jsonb_build_array(jsonb_build_object('intent', jsonb_build_object('tool', tool.tool_code)))
$$;

-- Leases the next task to this worker, and moves the transaction into its tenant, as which the caller reads it.
-- Any that were refused on the way come first.
CREATE FUNCTION agents.take_next(worker text, lease interval)
RETURNS TABLE(task uuid, outcome text, reason text) LANGUAGE plpgsql AS $$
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

-- The task that agents.take_next has just leased, with the person whom it runs for.
CREATE FUNCTION agents.taken_task(OUT task agents.agent_task, OUT caller json)
RETURNS SETOF record LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT taken, (SELECT to_json(person) FROM identity.caller(taken.principal_actor_id) person)
    FROM agents.agent_task taken WHERE id = nullif(current_setting('app.taken_task_id', true), '')::uuid;
END $$;

-- A direct call that a rule holds is a job with a conversation, so that it has a turn and a card like any other.
CREATE FUNCTION agents.task_details(task agents.agent_task, OUT agent text, OUT skill json, OUT timeout_ms integer, OUT too_old boolean)
RETURNS record LANGUAGE plpgsql STABLE AS $$
BEGIN
    too_old := (coalesce(task.started_at, now()) AT TIME ZONE 'UTC' > agents.start_by(task.created_at, task.max_age)) IS TRUE;
    IF task.conversation_id IS NOT NULL THEN
        SELECT code, agents.skill_content(skill_version_id) INTO agent, skill
        FROM identity.agent_identity WHERE id = task.agent_identity_id;
        SELECT class.timeout_ms INTO timeout_ms FROM agents.workload_class class WHERE id = task.workload_class_id;
    END IF;
END $$;

-- These give ids alone: each tenant's work is done under that tenant. An evaluation's workspace gets no turn.
CREATE FUNCTION agents.tenants_with_due_schedules(clock timestamp with time zone)
RETURNS SETOF uuid LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT tenant_id FROM agents.agent_schedule
    WHERE is_active AND deleted_at IS NULL AND (next_run_at IS NULL OR next_run_at <= clock)
        AND (SELECT eval_run_id IS NULL FROM platform.tenant WHERE id = tenant_id)
    GROUP BY tenant_id ORDER BY min(next_run_at)
$$;

-- Code names its tools and skills by content. What the catalog does not know cannot run.
CREATE FUNCTION agents.tool_version_id(hash text)
RETURNS uuid LANGUAGE plpgsql STABLE AS $$
DECLARE
    found_id uuid := (SELECT id FROM agents.tool_version WHERE content_hash = hash);
BEGIN
    IF found_id IS NULL THEN
        PERFORM platform.refuse(503, 'catalog_outdated', 'This tool is not in the catalog yet. Run migrate.');
    END IF;
    RETURN found_id;
END $$;

-- A task that cannot be leased is put off, so that the rest of the queue goes on. The reason is the error's
-- SQLSTATE and the name of its guard or constraint. Its message is left out, since that could quote a record.
CREATE FUNCTION agents.try_lease(task uuid, lease interval, worker text, OUT outcome text, OUT reason text)
RETURNS record LANGUAGE plpgsql AS $$
BEGIN
    outcome := agents.lease_task(task, lease, worker);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS reason = CONSTRAINT_NAME;
    reason := trim(SQLSTATE || ' ' || reason);
    outcome := 'refused';
    UPDATE agents.agent_task SET run_after = now() + lease WHERE id = task AND status = 'pending';
END $$;

-- Guard 5: an action and its decision belong to the same execution.
CREATE FUNCTION agents.validate_action_decision_execution_consistency()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM agents.agent_decision
        WHERE id = NEW.agent_decision_id AND created_at = NEW.agent_decision_created_at
            AND agent_execution_id = NEW.agent_execution_id
            AND agent_execution_created_at = NEW.agent_execution_created_at
    ) THEN
        RAISE check_violation USING MESSAGE = 'the action''s decision was not made in its execution';
    END IF;
    RETURN NEW;
END $$;

-- It runs after row security and the keys have accepted the row, so it tells nothing of another workspace.
CREATE FUNCTION agents.validate_skill_activation()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
DECLARE
    obstacle text;
BEGIN
    PERFORM FROM identity.agent_duty_grant duty
    JOIN agents.skill_version_required_duty USING (permission_id)
    WHERE agent_identity_id = NEW.agent_identity_id AND skill_version_id = NEW.skill_version_id
    FOR SHARE OF duty;
    obstacle := agents.skill_obstacle(NEW.agent_identity_id, NEW.skill_version_id);
    IF obstacle IS NOT NULL THEN
        PERFORM platform.refuse(403, 'skill_unavailable', obstacle);
    END IF;
    RETURN NULL;
END $$;

-- Otherwise the ceiling could simply be raised after the skill was switched on.
CREATE FUNCTION agents.validate_skill_ceiling()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM agents.agent_skill_assignment
        WHERE tenant_id = NEW.tenant_id AND skill_version_id = NEW.skill_version_id
            AND is_enabled AND deleted_at IS NULL
            AND NOT agents.within_duty_limits(agent_identity_id, skill_version_id)
    ) THEN
        PERFORM platform.refuse(403, 'skill_unavailable', 'The skill''s cost ceiling is above a duty''s spend limit.');
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION agents.within_duty_limits(agent uuid, skill uuid) RETURNS boolean LANGUAGE sql STABLE
RETURN NOT EXISTS (
    SELECT FROM agents.skill_execution_policy policy
    JOIN agents.skill_version_required_duty USING (skill_version_id)
    JOIN identity.agent_duty_grant duty USING (tenant_id, permission_id)
    WHERE skill_version_id = skill AND agent_identity_id = agent AND max_cost_cents > duty.spend_limit_cents);

-- ========================================================= ai ========================================================

CREATE SCHEMA ai;

CREATE TABLE ai.agent_execution (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    permission_id uuid,
    agent_task_id uuid,
    sequence_index integer,
    tool_version_id uuid,
    approval_request_id uuid,
    idempotency_key text,
    cost_cents bigint NOT NULL DEFAULT 0,
    retry_count integer NOT NULL DEFAULT 0,
    blocked_by_policy boolean NOT NULL DEFAULT false,
    confidence_threshold numeric(3,2),
    escalation_reason text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    skill_version_id uuid,
    model_version_id uuid,
    cost_microcents bigint NOT NULL DEFAULT 0,
    spend_microcents bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (id, created_at),
    UNIQUE (id, tenant_id, created_at),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (approval_request_id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id),
    FOREIGN KEY (model_version_id) REFERENCES ai.model_version(id),
    FOREIGN KEY (permission_id) REFERENCES identity.permission(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    FOREIGN KEY (tool_version_id) REFERENCES agents.tool_version(id),
    CHECK (cost_cents >= 0),
    CHECK (cost_microcents >= 0),
    CHECK (retry_count >= 0),
    CHECK (spend_microcents >= 0),
    CONSTRAINT chk_agent_execution_sequence_needs_task CHECK (sequence_index IS NULL OR agent_task_id IS NOT NULL)
);
CREATE INDEX agent_execution_agent_task_id_idx ON ai.agent_execution (agent_task_id);
CREATE INDEX agent_execution_approval_request_id_idx ON ai.agent_execution (approval_request_id) WHERE approval_request_id IS NOT NULL;
CREATE INDEX agent_execution_tenant_id_agent_identity_id_created_at_idx ON ai.agent_execution (tenant_id, agent_identity_id, created_at);
ALTER TABLE ai.agent_execution ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_execution_owner ON ai.agent_execution TO CURRENT_USER USING (true);
CREATE POLICY agent_execution_tenant_isolation ON ai.agent_execution TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_execution_append_only BEFORE DELETE OR UPDATE ON ai.agent_execution FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_agent_execution_await_grants BEFORE INSERT ON ai.agent_execution FOR EACH ROW WHEN (new.tool_version_id IS NOT NULL) EXECUTE FUNCTION agents.await_grants();
CREATE TRIGGER trg_agent_execution_check_deployment BEFORE INSERT ON ai.agent_execution FOR EACH ROW EXECUTE FUNCTION ai.check_deployed_execution();
CREATE TRIGGER trg_agent_execution_check_hosts_spend_cap BEFORE INSERT ON ai.agent_execution FOR EACH ROW WHEN (new.tool_version_id IS NULL) EXECUTE FUNCTION ai.check_hosts_spend_cap();
CREATE TRIGGER trg_agent_execution_check_not_blocked BEFORE INSERT ON ai.agent_execution FOR EACH ROW EXECUTE FUNCTION ai.check_agent_execution_not_blocked();
CREATE TRIGGER trg_agent_execution_check_skill BEFORE INSERT ON ai.agent_execution FOR EACH ROW WHEN (new.skill_version_id IS NOT NULL) EXECUTE FUNCTION ai.check_skill_available();
CREATE TRIGGER trg_agent_execution_claim_idempotency_key BEFORE INSERT ON ai.agent_execution FOR EACH ROW EXECUTE FUNCTION ai.require_idempotency_key_for_write_tools();
CREATE TRIGGER trg_agent_execution_grant_limits BEFORE INSERT ON ai.agent_execution FOR EACH ROW WHEN (new.tool_version_id IS NOT NULL) EXECUTE FUNCTION agents.enforce_grant_limits();
CREATE TRIGGER trg_agent_execution_no_truncate BEFORE TRUNCATE ON ai.agent_execution FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_agent_execution_reject_retired_tool BEFORE INSERT ON ai.agent_execution FOR EACH ROW WHEN (new.tool_version_id IS NOT NULL) EXECUTE FUNCTION ai.reject_retired_tool_version();
CREATE TRIGGER trg_agent_execution_runaway_ceiling BEFORE INSERT ON ai.agent_execution FOR EACH ROW EXECUTE FUNCTION agents.enforce_task_runaway_ceiling();
GRANT INSERT, SELECT ON ai.agent_execution TO authenticated;

CREATE TABLE ai.agent_memory_source (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    source_type text NOT NULL,
    source_ref uuid NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (source_type) REFERENCES platform.polymorphic_target_registry(target_type),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE ai.agent_memory_source ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_memory_source_owner ON ai.agent_memory_source TO CURRENT_USER USING (true);
CREATE POLICY agent_memory_source_tenant_isolation ON ai.agent_memory_source TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_memory_source_validate_polymorphic_ref BEFORE INSERT OR UPDATE ON ai.agent_memory_source FOR EACH ROW EXECUTE FUNCTION ai.validate_agent_memory_source_polymorphic_ref();
GRANT INSERT, SELECT ON ai.agent_memory_source TO authenticated;

CREATE TABLE ai.conversation (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    owner_id uuid NOT NULL,
    title text NOT NULL,
    preview text NOT NULL,
    last_turn integer NOT NULL DEFAULT 0,
    last_seq bigint NOT NULL DEFAULT 0,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    background boolean NOT NULL DEFAULT false,
    beside_id uuid,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (beside_id, tenant_id) REFERENCES ai.conversation(id, tenant_id),
    FOREIGN KEY (owner_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX conversation_owner_id_updated_at_id_idx ON ai.conversation (owner_id, updated_at, id);
CREATE UNIQUE INDEX conversation_one_beside ON ai.conversation (tenant_id, beside_id) WHERE beside_id IS NOT NULL;
ALTER TABLE ai.conversation ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY conversation_owner ON ai.conversation TO CURRENT_USER USING (true);
CREATE POLICY conversation_tenant_isolation ON ai.conversation TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON ai.conversation TO authenticated;

-- An execution is append-only and holds the reservation, so the real cost is a row of its own.
CREATE TABLE ai.execution_settlement (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_execution_id uuid NOT NULL,
    agent_execution_created_at timestamp with time zone NOT NULL,
    cost_microcents bigint NOT NULL,
    PRIMARY KEY (tenant_id, agent_execution_id),
    FOREIGN KEY (agent_execution_id, tenant_id, agent_execution_created_at) REFERENCES ai.agent_execution(id, tenant_id, created_at),
    CHECK (cost_microcents >= 0)
);
ALTER TABLE ai.execution_settlement ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY execution_settlement_owner ON ai.execution_settlement TO CURRENT_USER USING (true);
CREATE POLICY execution_settlement_tenant_isolation ON ai.execution_settlement TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_execution_settlement_append_only BEFORE DELETE OR UPDATE ON ai.execution_settlement FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_execution_settlement_no_truncate BEFORE TRUNCATE ON ai.execution_settlement FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_execution_settlement_settle AFTER INSERT ON ai.execution_settlement FOR EACH ROW EXECUTE FUNCTION ai.settle_execution();
GRANT INSERT, SELECT ON ai.execution_settlement TO authenticated;

CREATE TABLE ai.frame (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    conversation_id uuid NOT NULL,
    seq bigint NOT NULL,
    content json NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp(),
    PRIMARY KEY (conversation_id, seq),
    FOREIGN KEY (conversation_id, tenant_id) REFERENCES ai.conversation(id, tenant_id)
);
CREATE INDEX frame_created_at_seq_idx ON ai.frame (created_at, seq) WHERE created_at IS NOT NULL;
ALTER TABLE ai.frame ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY frame_owner ON ai.frame TO CURRENT_USER USING (true);
CREATE POLICY frame_tenant_isolation ON ai.frame TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT ON ai.frame TO authenticated;

-- Claimed before an execution is recorded. Unpartitioned, so that a retry in a later month still collides.
CREATE TABLE ai.idempotency_key (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    idempotency_key text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, idempotency_key),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE ai.idempotency_key ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY idempotency_key_owner ON ai.idempotency_key TO CURRENT_USER USING (true);
CREATE POLICY idempotency_key_tenant_isolation ON ai.idempotency_key TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT ON ai.idempotency_key TO authenticated;

CREATE TABLE ai.inbox_subscription (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    actor_id uuid NOT NULL,
    connection_id text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    watches_changes_since timestamp with time zone,
    PRIMARY KEY (actor_id, connection_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id)
);
CREATE INDEX inbox_subscription_connection_id_idx ON ai.inbox_subscription (connection_id);
CREATE INDEX inbox_subscription_expires_at_idx ON ai.inbox_subscription (expires_at);
CREATE INDEX inbox_subscription_tenant_id_idx ON ai.inbox_subscription (tenant_id) WHERE watches_changes_since IS NOT NULL;
ALTER TABLE ai.inbox_subscription ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY inbox_subscription_owner ON ai.inbox_subscription TO CURRENT_USER USING (true);
CREATE POLICY inbox_subscription_tenant_isolation ON ai.inbox_subscription TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON ai.inbox_subscription TO authenticated;

-- The transcript. Step 0 of a turn is the user's message. In each later step, position 0 is the model's
-- reply and the rest are its calls' results. The key lets each be stored once. json keeps key order.
CREATE TABLE ai.message (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    conversation_id uuid NOT NULL,
    turn integer NOT NULL,
    step integer NOT NULL,
    "position" integer NOT NULL,
    content json NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation_id, turn, step, "position"),
    FOREIGN KEY (conversation_id, tenant_id) REFERENCES ai.conversation(id, tenant_id)
);
ALTER TABLE ai.message ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY message_owner ON ai.message TO CURRENT_USER USING (true);
CREATE POLICY message_tenant_isolation ON ai.message TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_message_append_only BEFORE DELETE OR UPDATE ON ai.message FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_message_no_truncate BEFORE TRUNCATE ON ai.message FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON ai.message TO authenticated;

CREATE TABLE ai.model_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    name text NOT NULL,
    status text NOT NULL DEFAULT 'published'::text,
    PRIMARY KEY (id),
    UNIQUE (name),
    CHECK (status = ANY (ARRAY['published'::text, 'deprecated'::text, 'retired'::text]))
);
CREATE TRIGGER trg_model_version_frozen BEFORE DELETE OR UPDATE ON ai.model_version FOR EACH ROW WHEN (old.status <> 'draft'::text) EXECUTE FUNCTION agents.freeze_published_version();
CREATE TRIGGER trg_model_version_no_truncate BEFORE TRUNCATE ON ai.model_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON ai.model_version TO authenticated;

CREATE TABLE ai.prompt_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    content_hash text NOT NULL,
    content text NOT NULL,
    status text NOT NULL DEFAULT 'published'::text,
    PRIMARY KEY (id),
    UNIQUE (content_hash),
    CHECK (status = ANY (ARRAY['published'::text, 'deprecated'::text, 'retired'::text]))
);
CREATE TRIGGER trg_prompt_version_frozen BEFORE DELETE OR UPDATE ON ai.prompt_version FOR EACH ROW WHEN (old.status <> 'draft'::text) EXECUTE FUNCTION agents.freeze_published_version();
CREATE TRIGGER trg_prompt_version_no_truncate BEFORE TRUNCATE ON ai.prompt_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT SELECT ON ai.prompt_version TO authenticated;

-- The part of a request that is the same on every call of an agent, kept once.
CREATE TABLE ai.request_preamble (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    hash text NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (tenant_id, hash),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE ai.request_preamble ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY request_preamble_owner ON ai.request_preamble TO CURRENT_USER USING (true);
CREATE POLICY request_preamble_tenant_isolation ON ai.request_preamble TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_request_preamble_append_only BEFORE DELETE OR UPDATE ON ai.request_preamble FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_request_preamble_no_truncate BEFORE TRUNCATE ON ai.request_preamble FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON ai.request_preamble TO authenticated;

CREATE TABLE ai.routing_policy (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    workload_class_id uuid NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (workload_class_id) REFERENCES agents.workload_class(id)
);
GRANT SELECT ON ai.routing_policy TO authenticated;

CREATE TABLE ai.subscription (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    conversation_id uuid NOT NULL,
    connection_id text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    PRIMARY KEY (conversation_id, connection_id),
    FOREIGN KEY (conversation_id, tenant_id) REFERENCES ai.conversation(id, tenant_id)
);
CREATE INDEX subscription_connection_id_idx ON ai.subscription (connection_id);
CREATE INDEX subscription_expires_at_idx ON ai.subscription (expires_at);
ALTER TABLE ai.subscription ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY subscription_owner ON ai.subscription TO CURRENT_USER USING (true);
CREATE POLICY subscription_tenant_isolation ON ai.subscription TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON ai.subscription TO authenticated;

-- The sockets that may be sent a conversation's frames now.
CREATE VIEW ai.listener WITH (security_invoker) AS
SELECT subscription.conversation_id, subscription.connection_id
FROM ai.subscription
JOIN ai.conversation ON conversation.id = subscription.conversation_id
JOIN identity.actor ON actor.id = conversation.owner_id AND actor.status = 'active'
JOIN platform.tenant ON tenant.id = actor.tenant_id AND tenant.status = 'active'
WHERE subscription.expires_at > now();
GRANT SELECT ON ai.listener TO authenticated;

CREATE FUNCTION ai.check_agent_execution_not_blocked()
RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    scopes uuid[] := agents.scopes_of(
        NEW.tenant_id, NEW.agent_identity_id, NEW.skill_version_id, NEW.tool_version_id, NEW.model_version_id);
    directive text;
BEGIN
    PERFORM agents.require_active(NEW.tenant_id, NEW.agent_identity_id);
    PERFORM agents.hold_scopes(scopes);
    directive := (agents.stop_on(scopes)).directive;
    IF directive IS NOT NULL THEN  -- not a refusal, which would answer the call and so use up its approval
        RAISE EXCEPTION USING ERRCODE = 'KSTOP', CONSTRAINT = directive, MESSAGE = 'The kill switch has stopped this call.';
    END IF;
    IF EXISTS (
        SELECT FROM identity.permission needed
        WHERE id IN (NEW.permission_id, (SELECT permission_id FROM agents.tool_version WHERE id = NEW.tool_version_id))
            AND NOT EXISTS (
                SELECT FROM identity.agent_duty_grant
                WHERE agent_identity_id = NEW.agent_identity_id AND permission_id = needed.id AND status = 'active'))
    THEN
        PERFORM platform.refuse(403, 'duty_not_granted', 'This agent has no active grant for the duty that this call needs.');
    END IF;
    IF NEW.tool_version_id IS NOT NULL AND NOT EXISTS (
        SELECT FROM agents.agent_tool_grant
        WHERE agent_identity_id = NEW.agent_identity_id AND tool_version_id = NEW.tool_version_id AND status = 'active')
    THEN
        PERFORM platform.refuse(403, 'tool_not_granted', 'This agent has no active grant for this tool.');
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION ai.check_deployed_execution()
RETURNS trigger LANGUAGE plpgsql AS $$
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

CREATE FUNCTION ai.check_hosts_spend_cap()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    PERFORM agents.require_within_cap(agents.hold_deployment(host_id, host_agent_id), NEW.cost_microcents)
    FROM platform.tenant WHERE id = platform.current_tenant() AND host_id IS NOT NULL;
    RETURN NEW;
END $$;

-- A certification can lapse or be revoked long after the skill was switched on.
CREATE FUNCTION ai.check_skill_available()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM agents.agent_skill_assignment
        WHERE agent_identity_id = NEW.agent_identity_id AND skill_version_id = NEW.skill_version_id
            AND is_enabled AND deleted_at IS NULL
    ) THEN
        PERFORM platform.refuse(403, 'skill_unavailable', 'The skill is not switched on for this agent.');
    ELSIF NOT agents.is_certified(NEW.agent_identity_id, NEW.skill_version_id) THEN
        PERFORM platform.refuse(403, 'skill_unavailable', agents.skill_obstacle(NEW.agent_identity_id, NEW.skill_version_id));
    END IF;
    RETURN NEW;
END $$;

-- Expires up to `most` old frames of idle conversations. In each, the last to expire becomes the marker and all
-- before it go, so a replay from an earlier seq begins with the marker and has no gap after it.
CREATE FUNCTION ai.expire_frames(kept interval, most integer, marker json)
RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- MODEL can change with no migration, so a model is registered when it first answers.
CREATE FUNCTION ai.model_version_id(model text)
RETURNS uuid LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM ai.model_version WHERE name = model) THEN
        INSERT INTO ai.model_version (name) VALUES (model) ON CONFLICT DO NOTHING;
    END IF;
    RETURN (SELECT id FROM ai.model_version WHERE name = model);
END $$;

CREATE FUNCTION ai.record_execution(agent uuid, task uuid, given json)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ai.agent_execution
        (id, agent_identity_id, agent_task_id, sequence_index, skill_version_id, model_version_id, tool_version_id,
         approval_request_id, idempotency_key, cost_microcents, spend_microcents, retry_count)
    SELECT id, agent, task, step, agents.skill_version_id(skill_hash), ai.model_version_id(model),
        CASE WHEN tool_hash IS NOT NULL THEN agents.tool_version_id(tool_hash) END,
        card_id, idempotency_key, reserved, spend, retries
    FROM json_to_record(given) AS execution (id uuid, step integer, skill_hash text, model text, tool_hash text,
        card_id uuid, idempotency_key text, reserved bigint, spend bigint, retries integer);
END $$;

CREATE FUNCTION ai.reject_retired_tool_version()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM agents.tool_version WHERE id = NEW.tool_version_id AND status = 'retired') THEN
        PERFORM platform.refuse(403, 'version_retired', 'This version of the tool is retired.');
    END IF;
    RETURN NEW;
END $$;

-- Triggers fire in order of name, so the key is claimed before anything is counted or charged.
CREATE FUNCTION ai.require_idempotency_key_for_write_tools()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.idempotency_key IS NOT NULL THEN
        INSERT INTO ai.idempotency_key (tenant_id, idempotency_key) VALUES (NEW.tenant_id, NEW.idempotency_key)
        ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            PERFORM platform.refuse(409, 'already_executed', 'This call has already run.');
        END IF;
    ELSIF (SELECT is_write FROM agents.tool_version WHERE id = NEW.tool_version_id) THEN
        PERFORM platform.refuse(422, 'idempotency_key_required', 'A write tool needs an idempotency key.');
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION ai.settle_execution()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE agents.agent_task task
    SET cost_microcents = task.cost_microcents - reserved.cost_microcents + NEW.cost_microcents,
        cost_cents_accrued = least(
            ceil((task.cost_microcents - reserved.cost_microcents + NEW.cost_microcents) / 1e6), max_cost_cents)
    FROM ai.agent_execution reserved
    WHERE (reserved.id, reserved.created_at) = (NEW.agent_execution_id, NEW.agent_execution_created_at)
        AND task.id = reserved.agent_task_id;
    RETURN NULL;
END $$;

-- Gives the frame its number, and says who is listening. A function, so that its plan is kept.
CREATE FUNCTION ai.store_frame(its_conversation uuid, its_content json, OUT seq bigint, OUT listeners text[])
RETURNS record LANGUAGE plpgsql AS $$
BEGIN
    UPDATE ai.conversation SET last_seq = last_seq + 1, updated_at = now() WHERE id = its_conversation
    RETURNING last_seq INTO STRICT seq;
    INSERT INTO ai.frame (conversation_id, seq, content) VALUES (its_conversation, seq, its_content);
    listeners := ARRAY(SELECT connection_id FROM ai.listener WHERE conversation_id = its_conversation);
END $$;

-- Record an execution, or give the refusal of the guard that stops it.
CREATE FUNCTION ai.try_execution(agent uuid, task uuid, given json, OUT status integer, OUT code text, OUT message text, OUT details json)
RETURNS record LANGUAGE plpgsql AS $$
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

CREATE FUNCTION ai.validate_agent_memory_source_polymorphic_ref()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM platform.validate_polymorphic_reference(NEW.source_type, NEW.source_ref, NEW.tenant_id);
    RETURN NEW;
END $$;

-- ===================================================== approvals =====================================================

CREATE SCHEMA approvals;

-- A card. proposed is what the person was shown; approved is what they let run, edits included.
CREATE TABLE approvals.approval_request (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    source_module text NOT NULL DEFAULT 'agents'::text,
    status text NOT NULL DEFAULT 'pending'::text,
    conversation_id uuid,
    agent_task_id uuid,
    step integer,
    approver_id uuid,
    proposed json NOT NULL DEFAULT '[]'::json,
    approved json NOT NULL DEFAULT '[]'::json,
    decision json,
    decided_by_actor_id uuid,
    decided_at timestamp with time zone,
    expires_at timestamp with time zone NOT NULL DEFAULT now() + '7 days'::interval,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    revision integer NOT NULL DEFAULT 1,
    edits json NOT NULL DEFAULT '{}'::json,
    revised json NOT NULL DEFAULT '[]'::json,
    trimmed_at timestamp with time zone,
    submitted_at timestamp with time zone,
    held_by uuid[] NOT NULL DEFAULT '{}'::uuid[],
    asked uuid[] NOT NULL DEFAULT '{}'::uuid[],
    PRIMARY KEY (id),
    UNIQUE (agent_task_id, step),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (approver_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (conversation_id, tenant_id) REFERENCES ai.conversation(id, tenant_id),
    FOREIGN KEY (decided_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT chk_approval_request_source_module CHECK (source_module = 'agents'::text),
    CONSTRAINT chk_approval_request_status CHECK (status = ANY (ARRAY['pending'::text, 'approved'::text, 'declined'::text, 'superseded'::text, 'expired'::text, 'stale'::text, 'canceled'::text]))
);
CREATE INDEX approval_request_approver_id_created_at_idx ON approvals.approval_request (approver_id, created_at) WHERE status = 'pending'::text;
CREATE INDEX approval_request_conversation_id_idx ON approvals.approval_request (conversation_id);
CREATE INDEX approval_request_decided_at_idx ON approvals.approval_request (decided_at) WHERE trimmed_at IS NULL AND status <> 'pending'::text AND agent_task_id IS NOT NULL;
CREATE INDEX approval_request_expires_at_idx ON approvals.approval_request (expires_at) WHERE status = 'pending'::text;
CREATE INDEX approval_request_submitted ON approvals.approval_request (tenant_id, created_at, id) WHERE status = 'pending'::text AND submitted_at IS NOT NULL;
CREATE INDEX approval_request_tenant_id_decided_at_idx ON approvals.approval_request (tenant_id, decided_at);
ALTER TABLE approvals.approval_request ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY approval_request_owner ON approvals.approval_request TO CURRENT_USER USING (true);
CREATE POLICY approval_request_tenant_isolation ON approvals.approval_request TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_approval_request_changed AFTER UPDATE OF status, revision, submitted_at, held_by, asked ON approvals.approval_request FOR EACH ROW EXECUTE FUNCTION approvals.note_changed_card();
CREATE TRIGGER trg_approval_request_mail_asked AFTER UPDATE OF asked ON approvals.approval_request FOR EACH ROW WHEN (new.status = 'pending'::text AND new.submitted_at IS NOT NULL) EXECUTE FUNCTION approvals.queue_mail();
CREATE TRIGGER trg_approval_request_mail_decided AFTER UPDATE OF status ON approvals.approval_request FOR EACH ROW WHEN (new.agent_task_id IS NOT NULL AND new.status <> old.status AND (new.status = 'expired'::text OR new.status = 'declined'::text AND new.decided_by_actor_id <> new.approver_id OR (new.status = ANY (ARRAY['approved'::text, 'stale'::text])) AND new.submitted_at < now())) EXECUTE FUNCTION approvals.queue_mail();
CREATE TRIGGER trg_approval_request_mail_raised AFTER INSERT ON approvals.approval_request FOR EACH ROW EXECUTE FUNCTION approvals.queue_mail();
CREATE TRIGGER trg_approval_request_queue_events AFTER INSERT OR UPDATE OF status, asked ON approvals.approval_request FOR EACH ROW WHEN (new.agent_task_id IS NOT NULL) EXECUTE FUNCTION approvals.queue_card_events();
CREATE TRIGGER trg_approval_request_raised AFTER INSERT ON approvals.approval_request FOR EACH ROW EXECUTE FUNCTION approvals.note_changed_card();
GRANT INSERT, SELECT, UPDATE ON approvals.approval_request TO authenticated;

-- A mail holds no text. It is judged and written when it is sent, and its row then keeps it from being sent again.
CREATE TABLE approvals.mail (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    card_id uuid NOT NULL,
    reader_id uuid NOT NULL,
    event text NOT NULL,
    revision integer NOT NULL DEFAULT 0,
    status text NOT NULL DEFAULT 'queued'::text,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamp with time zone NOT NULL DEFAULT now(),
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (card_id, reader_id, event, revision),
    FOREIGN KEY (card_id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id),
    FOREIGN KEY (reader_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    CHECK (event = ANY (ARRAY['raised'::text, 'asked'::text, 'expiring'::text, 'approved'::text, 'declined'::text, 'stale'::text, 'expired'::text])),
    CHECK (status = ANY (ARRAY['queued'::text, 'sent'::text, 'skipped'::text, 'failed'::text]))
);
CREATE INDEX mail_created_at_idx ON approvals.mail (created_at) WHERE status <> 'queued'::text;
CREATE INDEX mail_due_at_idx ON approvals.mail (due_at) WHERE status = 'queued'::text;
ALTER TABLE approvals.mail ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY mail_owner ON approvals.mail TO CURRENT_USER USING (true);
CREATE POLICY mail_tenant_isolation ON approvals.mail TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON approvals.mail TO authenticated;

-- What an approval request that belongs to no task asks for. profile is the evidence that its approver was shown.
CREATE TABLE approvals.promotion (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    duty_grant_id uuid NOT NULL,
    authority_level text NOT NULL,
    requested_by_actor_id uuid NOT NULL,
    profile json NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id),
    FOREIGN KEY (requested_by_actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (tenant_id, duty_grant_id) REFERENCES identity.agent_duty_grant(tenant_id, id),
    CHECK (authority_level = ANY (ARRAY['needs_approval'::text, 'may_act_alone'::text]))
);
CREATE INDEX promotion_tenant_id_duty_grant_id_idx ON approvals.promotion (tenant_id, duty_grant_id);
ALTER TABLE approvals.promotion ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY promotion_owner ON approvals.promotion TO CURRENT_USER USING (true);
CREATE POLICY promotion_tenant_isolation ON approvals.promotion TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_promotion_append_only BEFORE DELETE OR UPDATE ON approvals.promotion FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_promotion_no_truncate BEFORE TRUNCATE ON approvals.promotion FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON approvals.promotion TO authenticated;

-- A write that a draft-only agent would have made. Nobody can approve it.
CREATE TABLE approvals.proposal (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_task_id uuid NOT NULL,
    step integer NOT NULL,
    "position" integer NOT NULL,
    intent json NOT NULL,
    exposure json,
    PRIMARY KEY (tenant_id, agent_task_id, step, "position"),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id)
);
ALTER TABLE approvals.proposal ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY proposal_owner ON approvals.proposal TO CURRENT_USER USING (true);
CREATE POLICY proposal_tenant_isolation ON approvals.proposal TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_proposal_append_only BEFORE DELETE OR UPDATE ON approvals.proposal FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_proposal_no_truncate BEFORE TRUNCATE ON approvals.proposal FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON approvals.proposal TO authenticated;

-- The edited revisions that an approver has been sent, for a client that does not say which one it signs.
CREATE TABLE approvals.revision_seen (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    card_id uuid NOT NULL,
    revision integer NOT NULL,
    actor_id uuid NOT NULL,
    PRIMARY KEY (card_id, revision, actor_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (card_id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id)
);
ALTER TABLE approvals.revision_seen ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY revision_seen_owner ON approvals.revision_seen TO CURRENT_USER USING (true);
CREATE POLICY revision_seen_tenant_isolation ON approvals.revision_seen TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT ON approvals.revision_seen TO authenticated;

-- A signature counts only for the revision that it was given on.
CREATE TABLE approvals.signature (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    card_id uuid NOT NULL,
    revision integer NOT NULL,
    actor_id uuid NOT NULL,
    approved boolean NOT NULL,
    comment text,
    created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (card_id, revision, actor_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (card_id, tenant_id) REFERENCES approvals.approval_request(id, tenant_id)
);
ALTER TABLE approvals.signature ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY signature_owner ON approvals.signature TO CURRENT_USER USING (true);
CREATE POLICY signature_tenant_isolation ON approvals.signature TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_signature_given AFTER INSERT ON approvals.signature FOR EACH ROW EXECUTE FUNCTION approvals.note_changed_card();
GRANT INSERT, SELECT ON approvals.signature TO authenticated;

-- What the application reads of a card besides its row.
CREATE FUNCTION approvals.card_details(card approvals.approval_request, OUT goal text, OUT proposer json, OUT requested_by json, OUT signatures json)
RETURNS record LANGUAGE plpgsql STABLE AS $$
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

-- Takes up to `most` of the mails that are due, and hides them from other ticks for `lease`. Workspaces take turns.
CREATE FUNCTION approvals.claim_mail(most integer, lease interval)
RETURNS TABLE(tenant uuid, card uuid, ids uuid[]) LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- Deletes up to `most` finished mails that are older than `kept`, unless their card still waits.
CREATE FUNCTION approvals.drop_old_mail(kept interval, most integer)
RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    WITH dropped AS (
        DELETE FROM approvals.mail WHERE id = ANY (ARRAY(
            SELECT mail.id FROM approvals.mail JOIN approvals.approval_request card ON card.id = card_id
            WHERE mail.status <> 'queued' AND mail.created_at < now() - kept AND card.status <> 'pending'
            LIMIT most FOR UPDATE OF mail SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;

-- Notes a changed card's id in a setting that ends with the transaction, and that a savepoint's rollback takes back.
CREATE FUNCTION approvals.note_changed_card()
RETURNS trigger LANGUAGE plpgsql AS $$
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

-- A card is raised for its requester when it is stored, and for an approver when they are first asked.
CREATE FUNCTION approvals.queue_card_events()
RETURNS trigger LANGUAGE plpgsql AS $$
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

CREATE FUNCTION approvals.queue_mail()
RETURNS trigger LANGUAGE plpgsql AS $$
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

-- Queues up to `most` reminders of the cards that expire within `notice`, one for each card and person.
CREATE FUNCTION approvals.queue_reminders(notice interval, most integer)
RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- Whom a rule lets sign for this requester. They must also be able to read the card, which the application judges.
-- With no requester, it gives all who could sign for anyone.
CREATE FUNCTION approvals.signers(rule workspace.rule, requester uuid)
RETURNS SETOF identity.actor LANGUAGE sql STABLE AS $$
    SELECT * FROM identity.actor
    WHERE status = 'active' AND id IS DISTINCT FROM requester AND NOT rule.deleted
        AND (role_id = rule.approver_role_id OR id = ANY (rule.approver_ids)
            OR rule.manager AND id IN (
                SELECT manager_id FROM identity.actor report WHERE report.id = requester OR requester IS NULL))
$$;

-- The cards that this transaction has changed since it last asked, each with the sockets to tell. Null if there are none.
CREATE FUNCTION approvals.take_inbox_news()
RETURNS json LANGUAGE plpgsql AS $$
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

-- Trims up to `most` cards of ended tasks, in workspaces that are not on legal hold. Which calls were edited stays.
CREATE FUNCTION approvals.trim_cards(kept interval, most integer, notices json)
RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- The calls without their arguments, pins and previews. Tools, labels, positions and digests stay.
CREATE FUNCTION approvals.trimmed_calls(calls json, notice text)
RETURNS json LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(json_agg((call - 'translations') || jsonb_build_object('pins', '{}'::jsonb, 'intent', (call -> 'intent') ||
        jsonb_build_object('args', '{}'::jsonb, 'preview', jsonb_build_object(
            'affected_records', call #> '{intent,preview,affected_records}', 'warnings', jsonb_build_array(notice))))
        ORDER BY place), '[]')
    FROM jsonb_array_elements(calls::jsonb) WITH ORDINALITY AS calls (call, place)
$$;

-- ======================================================= files =======================================================

CREATE SCHEMA files;

CREATE TABLE files.document_chunk (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    name text NOT NULL,
    text text NOT NULL,
    recorded_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX document_chunk_tenant_id_recorded_at_id_idx ON files.document_chunk (tenant_id, recorded_at, id);
ALTER TABLE files.document_chunk ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY document_chunk_owner ON files.document_chunk TO CURRENT_USER USING (true);
CREATE POLICY document_chunk_tenant_isolation ON files.document_chunk TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_document_chunk_append_only BEFORE DELETE OR UPDATE ON files.document_chunk FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_document_chunk_no_truncate BEFORE TRUNCATE ON files.document_chunk FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON files.document_chunk TO authenticated;

CREATE TABLE files.file (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    owner_id uuid NOT NULL,
    name text NOT NULL,
    content bytea,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    sha256 bytea,
    sources jsonb NOT NULL DEFAULT '{}'::jsonb,
    bytes bigint,
    expires_at timestamp with time zone,
    measure_at timestamp with time zone,
    basis jsonb NOT NULL DEFAULT '{}'::jsonb,
    is_archive boolean NOT NULL DEFAULT false,
    is_attached boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id),
    FOREIGN KEY (owner_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    CONSTRAINT an_attachment_is_an_upload_that_stays CHECK (NOT is_attached OR expires_at IS NULL AND sources = '{}'::jsonb AND NOT is_archive)
);
CREATE INDEX file_expires_at_idx ON files.file (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX file_measure_at_idx ON files.file (measure_at) WHERE measure_at IS NOT NULL;
CREATE INDEX file_owner_id_created_at_idx ON files.file (owner_id, created_at);
ALTER TABLE files.file ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY file_owner ON files.file TO CURRENT_USER USING (true);
CREATE POLICY file_tenant_isolation ON files.file TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE (sha256, bytes, expires_at, measure_at, is_attached) ON files.file TO authenticated;

-- Deletes up to `most` expired files, except those that a card of an unfinished task names.
-- One that is yet to be measured stays too, because the measuring removes its spare copy from the bucket.
CREATE FUNCTION files.drop_expired(most integer)
RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    WITH dropped AS (
        DELETE FROM files.file WHERE id = ANY (ARRAY(
            SELECT id FROM files.file
            WHERE expires_at <= now() AND measure_at IS NULL AND NOT EXISTS (
                SELECT FROM agents.agent_task task JOIN approvals.approval_request card ON card.agent_task_id = task.id
                WHERE task.completed_at IS NULL AND task.principal_actor_id = file.owner_id
                    AND strpos(card::text, file.id::text) > 0)
            ORDER BY expires_at LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;

CREATE FUNCTION files.due_for_measuring(most integer)
RETURNS TABLE(tenant_id uuid, id uuid) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT tenant_id, id FROM files.file WHERE measure_at <= now() ORDER BY measure_at LIMIT most
$$;

CREATE FUNCTION files.erase(ids uuid[])
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    PERFORM workspace.require_erasure();
    DELETE FROM files.file WHERE id = ANY (ids) AND tenant_id = platform.current_tenant();
END $$;

-- ====================================================== identity =====================================================

CREATE SCHEMA identity;

-- A member of a workspace. external_id is the user's claim in a token.
CREATE TABLE identity.actor (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    external_id text NOT NULL,
    name text NOT NULL,
    email text,
    role_id uuid NOT NULL,
    status text NOT NULL DEFAULT 'active'::text,
    language text,
    time_zone text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    manager_id uuid,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (tenant_id, external_id),
    FOREIGN KEY (manager_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (role_id, tenant_id) REFERENCES identity.role(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CONSTRAINT actor_language_is_a_code CHECK (language ~ '^[a-z]{2,3}$'::text),
    CHECK (status = ANY (ARRAY['active'::text, 'suspended'::text])),
    CONSTRAINT chk_actor_not_own_manager CHECK (manager_id <> id)
);
CREATE INDEX actor_manager_id_idx ON identity.actor (manager_id) WHERE manager_id IS NOT NULL;
ALTER TABLE identity.actor ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY actor_owner ON identity.actor TO CURRENT_USER USING (true);
CREATE POLICY actor_tenant_isolation ON identity.actor TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON identity.actor TO authenticated;

-- A change to an approval rule, a member or a role. It is apart from workspace.change, so no undo can reach it.
CREATE TABLE identity.admin_change (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    kind text NOT NULL,
    name text NOT NULL,
    author_id uuid,
    author_name text NOT NULL,
    by_operator boolean NOT NULL,
    before json,
    after json,
    created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (kind = ANY (ARRAY['rule'::text, 'member'::text, 'role'::text, 'archive'::text, 'export'::text]))
);
CREATE INDEX admin_change_tenant_id_created_at_id_idx ON identity.admin_change (tenant_id, created_at, id);
ALTER TABLE identity.admin_change ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY admin_change_owner ON identity.admin_change TO CURRENT_USER USING (true);
CREATE POLICY admin_change_tenant_isolation ON identity.admin_change TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_admin_change_append_only BEFORE DELETE OR UPDATE ON identity.admin_change FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_admin_change_no_truncate BEFORE TRUNCATE ON identity.admin_change FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON identity.admin_change TO authenticated;

CREATE TABLE identity.agent_duty_grant (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_identity_id uuid NOT NULL,
    permission_id uuid NOT NULL,
    authority_level text NOT NULL,
    status text NOT NULL DEFAULT 'active'::text,
    spend_limit_cents bigint,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (agent_identity_id, permission_id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (agent_identity_id, tenant_id) REFERENCES identity.agent_identity(id, tenant_id),
    FOREIGN KEY (permission_id) REFERENCES identity.permission(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (authority_level = ANY (ARRAY['draft_only'::text, 'needs_approval'::text, 'may_act_alone'::text])),
    CHECK (spend_limit_cents >= 0),
    CHECK (status = ANY (ARRAY['active'::text, 'suspended'::text, 'revoked'::text]))
);
ALTER TABLE identity.agent_duty_grant ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_duty_grant_owner ON identity.agent_duty_grant TO CURRENT_USER USING (true);
CREATE POLICY agent_duty_grant_tenant_isolation ON identity.agent_duty_grant TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_duty_grant_assign_skills AFTER UPDATE ON identity.agent_duty_grant FOR EACH STATEMENT EXECUTE FUNCTION agents.assign_waiting_skills();
CREATE TRIGGER trg_agent_duty_grant_follow_authority AFTER UPDATE ON identity.agent_duty_grant FOR EACH ROW WHEN (new.authority_level <> old.authority_level) EXECUTE FUNCTION agents.follow_authority();
CREATE TRIGGER trg_agent_duty_grant_no_self_promotion BEFORE INSERT OR UPDATE ON identity.agent_duty_grant FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
GRANT INSERT, SELECT, UPDATE ON identity.agent_duty_grant TO authenticated;

CREATE TABLE identity.agent_identity (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    code text NOT NULL,
    agent_type_id uuid NOT NULL,
    status text NOT NULL DEFAULT 'active'::text,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    skill_version_id uuid,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (tenant_id, code),
    FOREIGN KEY (agent_type_id) REFERENCES identity.agent_type_catalog(id),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (status = ANY (ARRAY['active'::text, 'suspended'::text, 'killed'::text]))
);
ALTER TABLE identity.agent_identity ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY agent_identity_owner ON identity.agent_identity TO CURRENT_USER USING (true);
CREATE POLICY agent_identity_tenant_isolation ON identity.agent_identity TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_agent_identity_no_self_promotion BEFORE INSERT OR UPDATE ON identity.agent_identity FOR EACH STATEMENT EXECUTE FUNCTION agents.refuse_self_promotion();
GRANT INSERT, SELECT, UPDATE ON identity.agent_identity TO authenticated;

CREATE TABLE identity.agent_type_catalog (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    code text NOT NULL,
    built_in boolean NOT NULL DEFAULT false,
    skill_version_id uuid,
    PRIMARY KEY (id),
    UNIQUE (code),
    FOREIGN KEY (skill_version_id) REFERENCES agents.skill_version(id)
);
GRANT SELECT ON identity.agent_type_catalog TO authenticated;

CREATE TABLE identity.api_key (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    actor_id uuid NOT NULL,
    name text NOT NULL,
    access text NOT NULL,
    hash bytea NOT NULL,
    ending text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    expires_at timestamp with time zone,
    last_used_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (hash),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    CHECK (access = ANY (ARRAY['read'::text, 'propose'::text, 'write'::text]))
);
CREATE INDEX api_key_actor_id_idx ON identity.api_key (actor_id);
ALTER TABLE identity.api_key ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY api_key_owner ON identity.api_key TO CURRENT_USER USING (true);
CREATE POLICY api_key_tenant_isolation ON identity.api_key TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT ON identity.api_key TO authenticated;

-- A member with no row gets every kind.
CREATE TABLE identity.mail_choices (
    actor_id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    waiting boolean NOT NULL DEFAULT true,
    expiring boolean NOT NULL DEFAULT true,
    decided boolean NOT NULL DEFAULT true,
    PRIMARY KEY (actor_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id)
);
ALTER TABLE identity.mail_choices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY mail_choices_owner ON identity.mail_choices TO CURRENT_USER USING (true);
CREATE POLICY mail_choices_tenant_isolation ON identity.mail_choices TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON identity.mail_choices TO authenticated;

-- Only the owner adds operators, so no request can make one.
CREATE TABLE identity.operator (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    external_id text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (external_id)
);
GRANT SELECT ON identity.operator TO authenticated;

CREATE TABLE identity.permission (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    code text NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (code)
);
GRANT SELECT ON identity.permission TO authenticated;

-- levels holds {read, create, update, delete} for any object; object_levels overrides it by object id.
CREATE TABLE identity.role (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    name text NOT NULL,
    permissions text[] NOT NULL,
    levels jsonb NOT NULL,
    object_levels jsonb NOT NULL DEFAULT '{}'::jsonb,
    field_levels jsonb NOT NULL DEFAULT '{}'::jsonb,
    export boolean NOT NULL DEFAULT true,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (tenant_id, name),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE identity.role ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY role_owner ON identity.role TO CURRENT_USER USING (true);
CREATE POLICY role_tenant_isolation ON identity.role TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON identity.role TO authenticated;

-- Every request and step starts with this. It is a function so that its plan is kept.
CREATE FUNCTION identity.caller(actor_id uuid)
RETURNS TABLE(id uuid, name text, status text, role json, tenant json, language text, time_zone text, reports uuid[]) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT actor.id, actor.name, actor.status, to_json(its_role), to_json(its_tenant),
        coalesce(actor.language, its_tenant.language), coalesce(actor.time_zone, its_tenant.time_zone),
        CASE WHEN concat(its_role.levels, its_role.object_levels) LIKE '%"team"%'
            THEN identity.reports(actor.id) ELSE '{}' END
    FROM identity.actor
    JOIN identity.role its_role ON its_role.id = actor.role_id
    JOIN platform.tenant its_tenant ON its_tenant.id = actor.tenant_id
    WHERE actor.id = actor_id;
END $$;

-- All who report to this member, at any depth. UNION ends the walk even if the rows hold a cycle.
CREATE FUNCTION identity.reports(manager uuid)
RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE below AS (
            SELECT id FROM identity.actor WHERE manager_id = manager
            UNION SELECT actor.id FROM below JOIN identity.actor ON actor.manager_id = below.id)
        SELECT id FROM below ORDER BY id);
END $$;

-- Finds a key before its workspace is known. A use is noted once a minute, and no request waits for that.
CREATE FUNCTION identity.use_key(its_hash bytea)
RETURNS SETOF identity.api_key LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    UPDATE identity.api_key SET last_used_at = now() WHERE id = (
        SELECT id FROM identity.api_key
        WHERE hash = its_hash AND coalesce(expires_at > now(), true)
            AND coalesce(last_used_at < now() - interval '1 minute', true)
        FOR NO KEY UPDATE SKIP LOCKED);
    SELECT * FROM identity.api_key WHERE hash = its_hash
$$;

-- Those of the members who may have an address. The application has the last word.
CREATE FUNCTION identity.with_addresses(members uuid[])
RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT id FROM identity.actor WHERE id = ANY (members) AND strpos(coalesce(email, external_id), '@') > 0
$$;

-- ===================================================== langgraph =====================================================

CREATE SCHEMA langgraph;

CREATE TABLE langgraph.checkpoint_blobs (
    thread_id text NOT NULL,
    checkpoint_ns text NOT NULL DEFAULT ''::text,
    channel text NOT NULL,
    version text NOT NULL,
    type text NOT NULL,
    blob bytea,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    PRIMARY KEY (thread_id, checkpoint_ns, channel, version)
);
CREATE INDEX checkpoint_blobs_thread_id_idx ON langgraph.checkpoint_blobs (thread_id);
ALTER TABLE langgraph.checkpoint_blobs ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY checkpoint_blobs_owner ON langgraph.checkpoint_blobs TO CURRENT_USER USING (true);
CREATE POLICY checkpoint_blobs_tenant_isolation ON langgraph.checkpoint_blobs TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON langgraph.checkpoint_blobs TO authenticated;

CREATE TABLE langgraph.checkpoint_migrations (
    v integer NOT NULL,
    PRIMARY KEY (v)
);

CREATE TABLE langgraph.checkpoint_writes (
    thread_id text NOT NULL,
    checkpoint_ns text NOT NULL DEFAULT ''::text,
    checkpoint_id text NOT NULL,
    task_id text NOT NULL,
    idx integer NOT NULL,
    channel text NOT NULL,
    type text,
    blob bytea NOT NULL,
    task_path text NOT NULL DEFAULT ''::text,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)
);
CREATE INDEX checkpoint_writes_thread_id_idx ON langgraph.checkpoint_writes (thread_id);
ALTER TABLE langgraph.checkpoint_writes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY checkpoint_writes_owner ON langgraph.checkpoint_writes TO CURRENT_USER USING (true);
CREATE POLICY checkpoint_writes_tenant_isolation ON langgraph.checkpoint_writes TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON langgraph.checkpoint_writes TO authenticated;

CREATE TABLE langgraph.checkpoints (
    thread_id text NOT NULL,
    checkpoint_ns text NOT NULL DEFAULT ''::text,
    checkpoint_id text NOT NULL,
    parent_checkpoint_id text,
    type text,
    checkpoint jsonb NOT NULL,
    metadata jsonb NOT NULL DEFAULT '{}'::jsonb,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
);
CREATE INDEX checkpoints_thread_id_idx ON langgraph.checkpoints (thread_id);
ALTER TABLE langgraph.checkpoints ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY checkpoints_owner ON langgraph.checkpoints TO CURRENT_USER USING (true);
CREATE POLICY checkpoints_tenant_isolation ON langgraph.checkpoints TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON langgraph.checkpoints TO authenticated;

-- ====================================================== platform =====================================================

CREATE SCHEMA platform;

CREATE EXTENSION btree_gin SCHEMA platform;

CREATE EXTENSION pg_trgm SCHEMA platform;

CREATE TABLE platform.ai_capacity_policy (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    name text NOT NULL,
    max_steps integer,
    max_cost_cents integer,
    recorded_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX ai_capacity_policy_tenant_id_recorded_at_id_idx ON platform.ai_capacity_policy (tenant_id, recorded_at, id);
ALTER TABLE platform.ai_capacity_policy ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY ai_capacity_policy_owner ON platform.ai_capacity_policy TO CURRENT_USER USING (true);
CREATE POLICY ai_capacity_policy_tenant_isolation ON platform.ai_capacity_policy TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_ai_capacity_policy_append_only BEFORE DELETE OR UPDATE ON platform.ai_capacity_policy FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_ai_capacity_policy_no_truncate BEFORE TRUNCATE ON platform.ai_capacity_policy FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON platform.ai_capacity_policy TO authenticated;

-- balance is what is free to spend: a reservation is taken from it at once.
CREATE TABLE platform.ai_credit_account (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    balance bigint NOT NULL,
    PRIMARY KEY (tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (balance >= 0)
);
ALTER TABLE platform.ai_credit_account ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY ai_credit_account_owner ON platform.ai_credit_account TO CURRENT_USER USING (true);
CREATE POLICY ai_credit_account_tenant_isolation ON platform.ai_credit_account TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON platform.ai_credit_account TO authenticated;

-- reference is the operator's own, such as an invoice number. It is credited once.
CREATE TABLE platform.ai_credit_top_up (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    reference text NOT NULL,
    credits bigint NOT NULL,
    operator_id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, reference),
    FOREIGN KEY (operator_id) REFERENCES identity.operator(id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (credits > 0)
);
ALTER TABLE platform.ai_credit_top_up ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY ai_credit_top_up_owner ON platform.ai_credit_top_up TO CURRENT_USER USING (true);
CREATE POLICY ai_credit_top_up_tenant_isolation ON platform.ai_credit_top_up TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_ai_credit_top_up_append_only BEFORE DELETE OR UPDATE ON platform.ai_credit_top_up FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_ai_credit_top_up_no_truncate BEFORE TRUNCATE ON platform.ai_credit_top_up FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON platform.ai_credit_top_up TO authenticated;

CREATE TABLE platform.ai_credit_transaction (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_task_id uuid NOT NULL,
    reserved bigint NOT NULL,
    charged bigint,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    settled_at timestamp with time zone,
    requester_id uuid,
    request_number bigint,
    PRIMARY KEY (agent_task_id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    CONSTRAINT settled_with_a_charge CHECK ((charged IS NULL) = (settled_at IS NULL))
);
CREATE INDEX ai_credit_transaction_created_at_idx ON platform.ai_credit_transaction (created_at) WHERE settled_at IS NULL;
CREATE INDEX ai_credit_transaction_tenant_id_created_at_idx ON platform.ai_credit_transaction (tenant_id, created_at);
CREATE UNIQUE INDEX one_request_for_each_number ON platform.ai_credit_transaction (requester_id, request_number) WHERE requester_id IS NOT NULL;
ALTER TABLE platform.ai_credit_transaction ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY ai_credit_transaction_owner ON platform.ai_credit_transaction TO CURRENT_USER USING (true);
CREATE POLICY ai_credit_transaction_tenant_isolation ON platform.ai_credit_transaction TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON platform.ai_credit_transaction TO authenticated;

-- Its id is the idempotency key. An effect has the id of its change.
CREATE TABLE platform.delivery (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    event text NOT NULL,
    subject_id uuid NOT NULL,
    webhook_id uuid,
    receiver text NOT NULL,
    content json NOT NULL DEFAULT '{}'::json,
    progress text NOT NULL DEFAULT 'queued'::text,
    stopped_by text,
    error json,
    attempts integer NOT NULL DEFAULT 0,
    in_doubt boolean NOT NULL DEFAULT false,
    due_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    leased_until timestamp with time zone,
    queued_at timestamp with time zone NOT NULL DEFAULT now(),
    created_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    status text NOT NULL GENERATED ALWAYS AS ( CASE WHEN (progress = ANY (ARRAY['failed'::text, 'stopped'::text])) AND (in_doubt OR leased_until IS NOT NULL) THEN 'unknown'::text ELSE progress END) STORED,
    PRIMARY KEY (id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    FOREIGN KEY (webhook_id, tenant_id) REFERENCES platform.webhook(id, tenant_id),
    CHECK (event = ANY (ARRAY['effect'::text, 'card.raised'::text, 'card.decided'::text, 'change.made'::text])),
    CHECK (progress = ANY (ARRAY['queued'::text, 'retrying'::text, 'delivered'::text, 'failed'::text, 'stopped'::text])),
    CHECK (stopped_by = ANY (ARRAY['kill'::text, 'undo'::text, 'evaluation'::text, 'erasure'::text])),
    CONSTRAINT only_an_effect_has_no_webhook CHECK ((event = 'effect'::text) = (webhook_id IS NULL))
);
CREATE INDEX delivery_created_at_idx ON platform.delivery (created_at) WHERE webhook_id IS NOT NULL;
CREATE INDEX delivery_receiver_due_at_idx ON platform.delivery (receiver, due_at) WHERE progress = ANY (ARRAY['queued'::text, 'retrying'::text]);
CREATE INDEX delivery_receiver_idx ON platform.delivery (receiver) WHERE leased_until IS NOT NULL;
CREATE INDEX delivery_webhook_id_created_at_id_idx ON platform.delivery (webhook_id, created_at, id) WHERE webhook_id IS NOT NULL;
ALTER TABLE platform.delivery ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY delivery_owner ON platform.delivery TO CURRENT_USER USING (true);
CREATE POLICY delivery_tenant_isolation ON platform.delivery TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE CONSTRAINT TRIGGER trg_delivery_require_approval AFTER INSERT ON platform.delivery DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (new.event = 'effect'::text) EXECUTE FUNCTION platform.require_approved_effect();
CREATE TRIGGER trg_delivery_admit BEFORE INSERT ON platform.delivery FOR EACH ROW EXECUTE FUNCTION platform.admit_delivery();
GRANT DELETE, INSERT, SELECT, UPDATE ON platform.delivery TO authenticated;

CREATE TABLE platform.migration (
    name text NOT NULL,
    checksum text NOT NULL,
    applied_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (name)
);

CREATE TABLE platform.module_catalog (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    code text NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (code)
);
GRANT SELECT ON platform.module_catalog TO authenticated;

-- Deterministic code that may write to several modules for one task. Only the owner registers one.
CREATE TABLE platform.orchestration (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    code text NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (code)
);
GRANT SELECT ON platform.orchestration TO authenticated;

CREATE TABLE platform.outbox (
    id uuid NOT NULL DEFAULT platform.uuid_generate_v7(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    aggregate_type text NOT NULL,
    event_type text NOT NULL,
    payload jsonb NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE platform.outbox ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY outbox_owner ON platform.outbox TO CURRENT_USER USING (true);
CREATE POLICY outbox_tenant_isolation ON platform.outbox TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON platform.outbox TO authenticated;

-- Guard 7: a reference that can point into several tables names a row of its own workspace.
CREATE TABLE platform.polymorphic_target_registry (
    target_type text NOT NULL,
    target_schema text NOT NULL,
    target_table text NOT NULL,
    tenant_column text NOT NULL DEFAULT 'tenant_id'::text,
    PRIMARY KEY (target_type)
);
GRANT SELECT ON platform.polymorphic_target_registry TO authenticated;

-- Tenants take turns in each class, in the order of their ids.
CREATE TABLE platform.queue_turn (
    workload_class_id uuid NOT NULL,
    last_served uuid NOT NULL,
    PRIMARY KEY (workload_class_id),
    FOREIGN KEY (workload_class_id) REFERENCES agents.workload_class(id)
);

-- A workspace. Its id is derived from external_id, so a token finds it with no query across tenants.
CREATE TABLE platform.tenant (
    id uuid NOT NULL,
    external_id text NOT NULL,
    name text NOT NULL,
    status text NOT NULL DEFAULT 'active'::text,
    region text NOT NULL,
    time_zone text NOT NULL,
    currency text NOT NULL,
    week_start text NOT NULL,
    language text NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    eval_run_id uuid,
    host_id uuid,
    host_agent_id uuid,
    deletion_requested_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (external_id),
    FOREIGN KEY (eval_run_id, host_id, host_agent_id) REFERENCES agents.agent_eval_run(id, tenant_id, agent_identity_id) MATCH FULL,
    CONSTRAINT no_token_leads_to_an_evaluation CHECK (eval_run_id IS NULL OR substr(id::text, 15, 1) = '4'::text),
    CONSTRAINT tenant_being_deleted_is_suspended CHECK (deletion_requested_at IS NULL OR status = 'suspended'::text),
    CONSTRAINT tenant_language_is_a_code CHECK (language ~ '^[a-z]{2,3}$'::text),
    CHECK (status = ANY (ARRAY['active'::text, 'suspended'::text]))
);
CREATE INDEX tenant_eval_run_id_idx ON platform.tenant (eval_run_id) WHERE eval_run_id IS NOT NULL;
ALTER TABLE platform.tenant ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY tenant_owner ON platform.tenant TO CURRENT_USER USING (true);
CREATE POLICY tenant_tenant_isolation ON platform.tenant TO authenticated USING (id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_tenant_keeps_its_host BEFORE UPDATE OF eval_run_id, host_id, host_agent_id ON platform.tenant FOR EACH ROW WHEN (old.eval_run_id IS NOT NULL) EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT, UPDATE ON platform.tenant TO authenticated;

-- A deleted webhook keeps its row, so that deleting one cannot fail a write that is queueing an event for it.
CREATE TABLE platform.webhook (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    owner_id uuid NOT NULL,
    url text NOT NULL,
    events text[] NOT NULL,
    secret text NOT NULL,
    deleted boolean NOT NULL DEFAULT false,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (owner_id, tenant_id) REFERENCES identity.actor(id, tenant_id)
);
CREATE INDEX webhook_tenant_id_idx ON platform.webhook (tenant_id) WHERE NOT deleted;
ALTER TABLE platform.webhook ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY webhook_owner ON platform.webhook TO CURRENT_USER USING (true);
CREATE POLICY webhook_tenant_isolation ON platform.webhook TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON platform.webhook TO authenticated;

-- A partition that is queried directly skips its parent's policies, so it gets its own.
CREATE PROCEDURE platform.add_partition(IN parent regclass, IN suffix text, IN bounds text)
LANGUAGE plpgsql SET search_path TO 'pg_catalog', 'pg_temp' AS $$
DECLARE
    child text := parent::text || '_' || suffix;
BEGIN
    IF to_regclass(child) IS NULL THEN
        EXECUTE format('CREATE TABLE %s PARTITION OF %s %s', child, parent, bounds);
        CALL platform.isolate(child::regclass, 'SELECT, INSERT');
        CALL platform.forbid_truncate(child::regclass);
    END IF;
END $$;

-- An evaluation's approvals are scripted, so nothing leaves its workspace. Any other delivery is noted in a setting
-- that ends with the transaction, and that a savepoint's rollback takes back.
CREATE FUNCTION platform.admit_delivery()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM platform.tenant WHERE id = NEW.tenant_id AND eval_run_id IS NOT NULL) THEN
        NEW.progress := 'stopped';
        NEW.stopped_by := 'evaluation';
    ELSIF current_setting('app.deliveries', true) IS DISTINCT FROM 'reported' THEN
        PERFORM set_config('app.deliveries', 'queued', true);
    END IF;
    RETURN NEW;
END $$;

-- Leases up to `most` of them. Workspaces take turns. `interrupted` says that the last attempt's sender was lost.
CREATE FUNCTION platform.claim_deliveries(most integer, lease interval)
RETURNS TABLE(id uuid, tenant_id uuid, leased_until timestamp with time zone, interrupted boolean) LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- Counts a task against its member's quota, unless it is a job or an automation's run.
-- The caller has just reserved its credits, and so holds the account's row: that makes the count exact.
CREATE FUNCTION platform.count_request(task_id uuid, most integer, minutes integer)
RETURNS void LANGUAGE plpgsql AS $$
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

-- A reused connection reports an unset variable as '', not NULL.
CREATE FUNCTION platform.current_tenant() RETURNS uuid LANGUAGE sql STABLE PARALLEL SAFE
RETURN NULLIF(current_setting('app.current_tenant_id', true), '')::uuid;

-- Deletes the current workspace, if that has been asked for. One statement empties every table, so that foreign
-- keys are checked only at its end, and no order has to be kept by hand.
CREATE FUNCTION platform.delete_tenant()
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
DECLARE
    tenants uuid[] := (SELECT with_guests FROM platform.tenants_to_delete() WHERE tenant_id = platform.current_tenant());
    scopes uuid[] := tenants || ARRAY(SELECT id FROM identity.agent_identity WHERE tenant_id = ANY (tenants));
    deletions text;
BEGIN
    IF tenants IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'nobody has asked for this workspace to be deleted';
    END IF;
    PERFORM agents.require_no_legal_hold(platform.current_tenant());
    PERFORM FROM platform.tenant WHERE id = ANY (tenants) FOR UPDATE;  -- waits for those who are adding rows

    WITH owned (target, condition) AS (
        SELECT target, 'tenant_id = ANY ($1)' FROM platform.tenant_tables() target
        UNION ALL  -- a table with no tenant of its own, through the rows that it refers to
        SELECT conrelid, format('%I IN (SELECT %I FROM %s WHERE tenant_id = ANY ($1))',
            child.attname, parent.attname, confrelid::regclass)
        FROM pg_constraint
        JOIN pg_attribute child ON (child.attrelid, child.attnum) = (conrelid, conkey[1])
        JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (confrelid, confkey[1])
        WHERE confrelid IN (SELECT platform.tenant_tables()) AND cardinality(conkey) = 1
            AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = conrelid AND attname = 'tenant_id')
        UNION ALL VALUES  -- an operator's stop belongs to no workspace, and would outlive this one
            ('agents.kill_switch_event'::regclass, 'scope_ref = ANY ($2)'),
            ('agents.kill_switch_scope_state', 'scope_ref = ANY ($2)')
    ), deletion AS (
        SELECT format('from_%s AS (DELETE FROM %s WHERE %s)', target::oid, target, string_agg(condition, ' OR ')) AS sql
        FROM owned GROUP BY target)
    SELECT string_agg(sql, ', ') INTO deletions FROM deletion;

    PERFORM set_config('app.erasing', 'on', true);
    EXECUTE format('WITH %s DELETE FROM platform.tenant WHERE id = ANY ($1)', deletions) USING tenants, scopes;
    PERFORM set_config('app.erasing', '', true);
END $$;

-- Deletes up to `most` rows from each table, and returns how many went in all.
CREATE FUNCTION platform.drop_leftovers(most integer)
RETURNS integer LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

-- Deletes up to `most` of the webhooks' deliveries that are older than `kept`, sent or not. Effects are history.
CREATE FUNCTION platform.drop_old_events(kept interval, most integer)
RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    WITH dropped AS (
        DELETE FROM platform.delivery WHERE id = ANY (ARRAY(
            SELECT id FROM platform.delivery WHERE webhook_id IS NOT NULL AND created_at < now() - kept
            LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING id)
    SELECT count(*) FROM dropped
$$;

-- The next delivery of each receiver that has one due and none under way. It steps from receiver to receiver along
-- the index, so that one's backlog costs the others nothing.
CREATE FUNCTION platform.due_deliveries()
RETURNS TABLE(id uuid, tenant_id uuid, due_at timestamp with time zone) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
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

CREATE PROCEDURE platform.forbid_truncate(IN target regclass)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER %I BEFORE TRUNCATE ON %s
            EXECUTE FUNCTION platform.reject_append_only_mutation()',
        'trg_' || platform.table_name(target) || '_no_truncate', target);
END $$;

-- Any role can change the setting, so it counts only in a function that runs as the table's owner.
CREATE FUNCTION platform.is_erasing(target regclass)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(current_setting('app.erasing', true) = 'on', false) AND pg_get_userbyid(relowner) = current_user
    FROM pg_catalog.pg_class WHERE oid = target
$$;

-- Row security is forced, so the owner needs a policy too: migrations and SECURITY DEFINER functions
-- work across tenants through it.
CREATE PROCEDURE platform.isolate(IN target regclass, IN privileges text, IN tenant_column name DEFAULT 'tenant_id'::name)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', target);
    EXECUTE format('CREATE POLICY %I ON %s TO authenticated USING (%I = (SELECT platform.current_tenant()))',
        platform.table_name(target) || '_tenant_isolation', target, tenant_column);
    EXECUTE format('CREATE POLICY %I ON %s TO CURRENT_USER USING (true)',
        platform.table_name(target) || '_owner', target);
    EXECUTE format('GRANT %s ON %s TO authenticated', privileges, target);
END $$;

-- Returns how many rows lie in default partitions. A new partition locks its table until the commit, so call
-- this in a transaction of its own. It gives way to a busy table, and the next call tries again.
CREATE FUNCTION platform.maintain_partitions()
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' SET lock_timeout TO '200ms' AS $$
DECLARE
    parent regclass;
    fallback regclass;
    strays bigint;
    total bigint := 0;
BEGIN
    FOR parent, fallback IN
        SELECT partrelid, partdefid FROM pg_partitioned_table JOIN pg_class ON oid = partrelid
        WHERE relnamespace = 'agents'::regnamespace ORDER BY oid
    LOOP
        BEGIN
            EXECUTE format('SELECT count(*) FROM %s', fallback) INTO strays;
            total := total + strays;
            IF pg_try_advisory_xact_lock(hashtext('countersign.partitions')) THEN
                CALL platform.partition_by_month(parent);
            END IF;
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR check_violation THEN
            RAISE WARNING 'partitions of % were not maintained: %', parent, SQLERRM;
        END;
    END LOOP;
    RETURN total;
END $$;

CREATE PROCEDURE platform.make_append_only(IN target regclass)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER %I BEFORE UPDATE OR DELETE ON %s
            FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation()',
        'trg_' || platform.table_name(target) || '_append_only', target);
    CALL platform.forbid_truncate(target);
END $$;

-- True the first time that a transaction asks after it has queued a delivery.
CREATE FUNCTION platform.needs_sender()
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('app.deliveries', true) = 'queued' THEN
        PERFORM set_config('app.deliveries', 'reported', true);
        RETURN true;
    END IF;
    RETURN false;
END $$;

-- Makes this month's partition and the next three (in UTC), and a default for rows outside them.
-- A month that already has rows in the default is left there: they are append-only, so they cannot move.
CREATE PROCEDURE platform.partition_by_month(IN parent regclass)
LANGUAGE plpgsql SET "TimeZone" TO 'UTC' SET search_path TO 'pg_catalog', 'pg_temp' AS $$
DECLARE
    month timestamptz;
    taken boolean;
BEGIN
    CALL platform.add_partition(parent, 'default', 'DEFAULT');
    FOR ahead IN 0..3 LOOP
        month := date_trunc('month', now()) + make_interval(months => ahead);
        CONTINUE WHEN to_regclass(parent::text || to_char(month, '"_"YYYY_MM')) IS NOT NULL;
        EXECUTE format('SELECT EXISTS (SELECT FROM %s_default WHERE created_at >= $1 AND created_at < $2)', parent)
            INTO taken USING month, month + interval '1 month';
        CONTINUE WHEN taken;
        CALL platform.add_partition(parent, to_char(month, 'YYYY_MM'),
            format('FOR VALUES FROM (%L) TO (%L)', month, month + interval '1 month'));
    END LOOP;
END $$;

-- Queues an event for the webhooks of these members, or of all. What each may read is judged when it is sent.
CREATE FUNCTION platform.queue_event(tenant uuid, its_event text, subject uuid, members uuid[], facts json DEFAULT '{}'::json)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO platform.delivery (tenant_id, event, subject_id, webhook_id, receiver, content)
    SELECT tenant, its_event, subject, id, id::text, facts FROM platform.webhook
    WHERE tenant_id = tenant AND NOT deleted AND its_event = ANY (events)
        AND (members IS NULL OR owner_id = ANY (members));
END $$;

CREATE FUNCTION platform.refuse(status integer, code text, message text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'CS' || status, CONSTRAINT = code, MESSAGE = message;
END $$;

CREATE FUNCTION platform.refuse(status integer, code text, message text, details json)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'CS' || status, CONSTRAINT = code, MESSAGE = message, DETAIL = details::text;
END $$;

CREATE FUNCTION platform.reject_append_only_mutation()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_LEVEL = 'ROW' AND platform.is_erasing(TG_RELID) THEN
        RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    END IF;
    RAISE EXCEPTION '%.% is append-only', TG_TABLE_SCHEMA, TG_TABLE_NAME
        USING ERRCODE = 'insufficient_privilege';
END $$;

-- An agent's effect commits only with an action that names a card, which guard 4 has found approved.
CREATE FUNCTION platform.require_approved_effect()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM workspace.change WHERE id = NEW.id AND source_type = 'ai')
        AND NOT EXISTS (SELECT FROM agents.action_of(NEW.id) WHERE approval_request_id IS NOT NULL)
    THEN
        PERFORM platform.refuse(403, 'not_approved', 'An outside effect needs a person to approve it.');
    END IF;
    RETURN NULL;
END $$;

-- The last statement before a request's COMMIT. The time counts from when its statements arrived together.
CREATE FUNCTION platform.require_time(milliseconds integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF clock_timestamp() > statement_timestamp() + milliseconds * interval '1 millisecond' THEN
        RAISE query_canceled USING MESSAGE = 'The request is past its deadline.';
    END IF;
END $$;

CREATE FUNCTION platform.reserve_credits(task uuid, weight bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE platform.ai_credit_account SET balance = balance - weight WHERE balance >= weight;
    IF NOT FOUND THEN
        PERFORM platform.refuse(402, 'insufficient_credits',
            'This workspace has no credits left for a new turn. Direct edits and waiting cards still work.');
    END IF;
    INSERT INTO platform.ai_credit_transaction (agent_task_id, reserved) VALUES (task, weight);
END $$;

CREATE FUNCTION platform.set_updated_at()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.updated_at := now();
    RETURN NEW;
END $$;

CREATE FUNCTION platform.settle_credits(task uuid, model_answered boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    refund bigint;
BEGIN
    UPDATE platform.ai_credit_transaction
    SET charged = CASE WHEN model_answered THEN reserved ELSE 0 END, settled_at = now()
    WHERE agent_task_id = task AND settled_at IS NULL RETURNING reserved - charged INTO refund;
    IF refund > 0 THEN
        UPDATE platform.ai_credit_account SET balance = balance + refund;
    END IF;
END $$;

CREATE PROCEDURE platform.share_global_rows(IN target regclass)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE POLICY %I ON %s FOR SELECT TO authenticated USING (tenant_id IS NULL)',
        platform.table_name(target) || '_select', target);
END $$;

-- It fires after the trigger that resolves the scope's state. A row that it skips is stopped by its sender.
CREATE FUNCTION platform.stop_killed_effects()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    UPDATE platform.delivery SET progress = 'stopped', stopped_by = 'kill'
    WHERE id IN (
        SELECT id FROM platform.delivery
        WHERE progress IN ('queued', 'retrying') AND event = 'effect'
            AND (agents.stop_on(agents.scopes_of_change(id), queued_at)).directive = 'kill'
        FOR NO KEY UPDATE SKIP LOCKED);
    RETURN NULL;
END $$;

CREATE FUNCTION platform.table_name(target regclass) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT relname FROM pg_class WHERE oid = target);

-- The tables that hold a workspace's rows. It reads the catalog, so that none can be forgotten.
CREATE FUNCTION platform.tenant_tables()
RETURNS SETOF regclass LANGUAGE sql STABLE AS $$
    SELECT attrelid::regclass FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class ON oid = attrelid
    WHERE attname = 'tenant_id' AND relkind = 'r' ORDER BY oid
$$;

-- Each comes with the workspaces in which it ran evaluations.
CREATE FUNCTION platform.tenants_to_delete()
RETURNS TABLE(tenant_id uuid, with_guests uuid[]) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT id, id || ARRAY(SELECT guest.id FROM platform.tenant guest WHERE guest.host_id = tenant.id)
    FROM platform.tenant WHERE deletion_requested_at IS NOT NULL ORDER BY deletion_requested_at
$$;

CREATE FUNCTION platform.tenants_with_events()
RETURNS SETOF uuid LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT tenant_id FROM platform.outbox GROUP BY tenant_id
    HAVING (SELECT eval_run_id IS NULL FROM platform.tenant WHERE id = tenant_id) ORDER BY min(created_at)
$$;

CREATE PROCEDURE platform.track_updates(IN target regclass)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER %I BEFORE UPDATE ON %s
            FOR EACH ROW EXECUTE FUNCTION platform.set_updated_at()',
        'trg_' || platform.table_name(target) || '_updated_at', target);
END $$;

-- A random UUID with the time in its first 48 bits, and the version turned from 4 into 7.
CREATE FUNCTION platform.uuid_generate_v7() RETURNS uuid LANGUAGE sql VOLATILE
RETURN overlay(
    overlay(replace(gen_random_uuid()::text, '-', '') PLACING '7' FROM 13)
    PLACING lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1000)::bigint), 12, '0') FROM 1
)::uuid;

CREATE FUNCTION platform.validate_polymorphic_reference(p_target_type text, p_target_id uuid, p_tenant_id uuid)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    target platform.polymorphic_target_registry;
    present boolean := false;
BEGIN
    SELECT * INTO target FROM platform.polymorphic_target_registry WHERE target_type = p_target_type;
    IF FOUND THEN
        EXECUTE format('SELECT EXISTS (SELECT FROM %I.%I WHERE id = $1 AND %I = $2)',
            target.target_schema, target.target_table, target.tenant_column)
            INTO present USING p_target_id, p_tenant_id;
    END IF;
    IF NOT present THEN
        RAISE foreign_key_violation USING MESSAGE = format('this workspace has no such %s', p_target_type);
    END IF;
END $$;

-- ===================================================== semantics =====================================================

CREATE SCHEMA semantics;

CREATE TABLE semantics.metric_version (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    name text NOT NULL,
    version text NOT NULL,
    definition text NOT NULL,
    recorded_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX metric_version_tenant_id_recorded_at_id_idx ON semantics.metric_version (tenant_id, recorded_at, id);
ALTER TABLE semantics.metric_version ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY metric_version_owner ON semantics.metric_version TO CURRENT_USER USING (true);
CREATE POLICY metric_version_tenant_isolation ON semantics.metric_version TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_metric_version_append_only BEFORE DELETE OR UPDATE ON semantics.metric_version FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_metric_version_no_truncate BEFORE TRUNCATE ON semantics.metric_version FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON semantics.metric_version TO authenticated;

-- ====================================================== signals ======================================================

CREATE SCHEMA signals;

CREATE TABLE signals.experiment_assignment (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    causal_basis_locked_at timestamp with time zone,
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE signals.experiment_assignment ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY experiment_assignment_owner ON signals.experiment_assignment TO CURRENT_USER USING (true);
CREATE POLICY experiment_assignment_tenant_isolation ON signals.experiment_assignment TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_experiment_assignment_locked BEFORE DELETE OR UPDATE ON signals.experiment_assignment FOR EACH ROW WHEN (old.causal_basis_locked_at IS NOT NULL) EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON signals.experiment_assignment TO authenticated;

-- The five kinds of fact that a task can cite. Numbers are exact decimal strings, as in records.
CREATE TABLE signals.feature_value (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    name text NOT NULL,
    subject text,
    value text NOT NULL,
    recorded_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id, recorded_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX feature_value_tenant_id_recorded_at_id_idx ON signals.feature_value (tenant_id, recorded_at, id);
ALTER TABLE signals.feature_value ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY feature_value_owner ON signals.feature_value TO CURRENT_USER USING (true);
CREATE POLICY feature_value_tenant_isolation ON signals.feature_value TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_feature_value_append_only BEFORE DELETE OR UPDATE ON signals.feature_value FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_feature_value_no_truncate BEFORE TRUNCATE ON signals.feature_value FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON signals.feature_value TO authenticated;

CREATE TABLE signals.forecast (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    name text NOT NULL,
    subject text,
    value text NOT NULL,
    horizon date NOT NULL,
    recorded_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id, recorded_at),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX forecast_tenant_id_recorded_at_id_idx ON signals.forecast (tenant_id, recorded_at, id);
ALTER TABLE signals.forecast ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY forecast_owner ON signals.forecast TO CURRENT_USER USING (true);
CREATE POLICY forecast_tenant_isolation ON signals.forecast TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_forecast_append_only BEFORE DELETE OR UPDATE ON signals.forecast FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_forecast_no_truncate BEFORE TRUNCATE ON signals.forecast FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON signals.forecast TO authenticated;

CREATE TABLE signals.outcome_authority (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_action_id uuid,
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (agent_action_id, tenant_id) REFERENCES agents.agent_action(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE signals.outcome_authority ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY outcome_authority_owner ON signals.outcome_authority TO CURRENT_USER USING (true);
CREATE POLICY outcome_authority_tenant_isolation ON signals.outcome_authority TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT ON signals.outcome_authority TO authenticated;

CREATE TABLE signals.outcome_observation (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    agent_action_id uuid,
    PRIMARY KEY (id),
    UNIQUE (tenant_id, id),
    FOREIGN KEY (agent_action_id, tenant_id) REFERENCES agents.agent_action(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
ALTER TABLE signals.outcome_observation ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY outcome_observation_owner ON signals.outcome_observation TO CURRENT_USER USING (true);
CREATE POLICY outcome_observation_tenant_isolation ON signals.outcome_observation TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT ON signals.outcome_observation TO authenticated;

CREATE VIEW signals.fact WITH (security_invoker) AS
SELECT tenant_id, id, recorded_at, 'feature' AS kind, to_json(its) AS content FROM signals.feature_value its
UNION ALL SELECT tenant_id, id, recorded_at, 'forecast', to_json(its) FROM signals.forecast its
UNION ALL SELECT tenant_id, id, recorded_at, 'metric', to_json(its) FROM semantics.metric_version its
UNION ALL SELECT tenant_id, id, recorded_at, 'capacity_policy', to_json(its) FROM platform.ai_capacity_policy its
UNION ALL SELECT tenant_id, id, recorded_at, 'document_chunk', to_json(its) FROM files.document_chunk its;
GRANT SELECT ON signals.fact TO authenticated;

-- The first decision that rests on an experiment's assignment locks it. The application cannot update one.
CREATE FUNCTION signals.lock_experiment_causal_basis()
RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
BEGIN
    UPDATE signals.experiment_assignment SET causal_basis_locked_at = now()
    WHERE id = NEW.experiment_assignment_id AND tenant_id = NEW.tenant_id AND causal_basis_locked_at IS NULL;
    RETURN NULL;
END $$;

-- ===================================================== workspace =====================================================

CREATE SCHEMA workspace;

-- A run that was due and got no task. Each automation keeps its latest few.
CREATE TABLE workspace.automation_miss (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    automation_id uuid NOT NULL,
    error json NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    cause json,
    PRIMARY KEY (id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE INDEX automation_miss_automation_id_id_idx ON workspace.automation_miss (automation_id, id);
ALTER TABLE workspace.automation_miss ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY automation_miss_owner ON workspace.automation_miss TO CURRENT_USER USING (true);
CREATE POLICY automation_miss_tenant_isolation ON workspace.automation_miss TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT ON workspace.automation_miss TO authenticated;

-- The history and the undo log, for people and agents alike.
CREATE TABLE workspace.change (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    tool text NOT NULL,
    label text NOT NULL,
    object_id uuid,
    actor_id uuid NOT NULL,
    source_type text NOT NULL,
    agent_task_id uuid,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    undoes uuid,
    key_name text DEFAULT NULLIF(current_setting('app.key_name'::text, true), ''::text),
    restored boolean NOT NULL DEFAULT false,
    restored_agent text,
    translations jsonb,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (agent_task_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id),
    FOREIGN KEY (undoes, tenant_id) REFERENCES workspace.change(id, tenant_id),
    CHECK (source_type = ANY (ARRAY['user'::text, 'ai'::text]))
);
CREATE INDEX change_agent_task_id_idx ON workspace.change (agent_task_id) WHERE agent_task_id IS NOT NULL;
CREATE INDEX change_tenant_id_actor_id_position_idx ON workspace.change (tenant_id, actor_id, "position");
CREATE INDEX change_tenant_id_created_at_idx ON workspace.change (tenant_id, created_at);
CREATE INDEX change_tenant_id_position_idx ON workspace.change (tenant_id, "position");
CREATE UNIQUE INDEX change_is_undone_once ON workspace.change (undoes) WHERE undoes IS NOT NULL;
ALTER TABLE workspace.change ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY change_owner ON workspace.change TO CURRENT_USER USING (true);
CREATE POLICY change_tenant_isolation ON workspace.change TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_change_append_only BEFORE DELETE OR UPDATE ON workspace.change FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_change_no_truncate BEFORE TRUNCATE ON workspace.change FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_change_queue_event AFTER INSERT ON workspace.change FOR EACH ROW WHEN (NOT new.restored) EXECUTE FUNCTION workspace.queue_change_event();
GRANT INSERT, SELECT ON workspace.change TO authenticated;

-- One thing that a change altered. before and after hold only what differed; before is NULL for a new thing.
CREATE TABLE workspace.change_item (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    change_id uuid NOT NULL,
    "position" integer NOT NULL,
    kind text NOT NULL,
    entity_id uuid NOT NULL,
    before jsonb,
    after jsonb NOT NULL,
    link_source_id uuid GENERATED ALWAYS AS ( CASE kind WHEN 'link'::text THEN (after ->> 'source'::text)::uuid ELSE NULL::uuid END) STORED,
    link_target_id uuid GENERATED ALWAYS AS ( CASE kind WHEN 'link'::text THEN (after ->> 'target'::text)::uuid ELSE NULL::uuid END) STORED,
    PRIMARY KEY (change_id, "position"),
    FOREIGN KEY (change_id, tenant_id) REFERENCES workspace.change(id, tenant_id) DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX change_item_entity_id_idx ON workspace.change_item (entity_id);
CREATE INDEX change_item_link_source_id_idx ON workspace.change_item (link_source_id) WHERE link_source_id IS NOT NULL;
CREATE INDEX change_item_link_target_id_idx ON workspace.change_item (link_target_id) WHERE link_target_id IS NOT NULL;
ALTER TABLE workspace.change_item ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY change_item_owner ON workspace.change_item TO CURRENT_USER USING (true);
CREATE POLICY change_item_tenant_isolation ON workspace.change_item TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_change_item_append_only BEFORE DELETE OR UPDATE ON workspace.change_item FOR EACH ROW EXECUTE FUNCTION platform.reject_append_only_mutation();
CREATE TRIGGER trg_change_item_no_truncate BEFORE TRUNCATE ON workspace.change_item FOR EACH STATEMENT EXECUTE FUNCTION platform.reject_append_only_mutation();
GRANT INSERT, SELECT ON workspace.change_item TO authenticated;

-- The answer to a direct call that carried an Idempotency-Key.
CREATE TABLE workspace.direct_call (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    actor_id uuid NOT NULL,
    idempotency_key text NOT NULL,
    request_hash text NOT NULL,
    result json,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    job_id uuid,
    PRIMARY KEY (actor_id, idempotency_key),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (job_id, tenant_id) REFERENCES agents.agent_task(id, tenant_id)
);
CREATE INDEX direct_call_created_at_idx ON workspace.direct_call (created_at);
CREATE INDEX direct_call_job_id_idx ON workspace.direct_call (job_id) WHERE job_id IS NOT NULL;
ALTER TABLE workspace.direct_call ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY direct_call_owner ON workspace.direct_call TO CURRENT_USER USING (true);
CREATE POLICY direct_call_tenant_isolation ON workspace.direct_call TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.direct_call TO authenticated;

-- The receipt. It names the record by number, and holds none of its values.
CREATE TABLE workspace.erasure (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    object_id uuid NOT NULL,
    number bigint NOT NULL,
    record_ids uuid[] NOT NULL,
    actor_id uuid NOT NULL,
    outcome jsonb NOT NULL,
    files_left text[] NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (object_id, number),
    FOREIGN KEY (actor_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id)
);
CREATE INDEX erasure_has_files_left ON workspace.erasure (created_at) WHERE files_left <> '{}'::text[];
CREATE INDEX erasure_tenant_id_created_at_id_idx ON workspace.erasure (tenant_id, created_at, id);
ALTER TABLE workspace.erasure ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY erasure_owner ON workspace.erasure TO CURRENT_USER USING (true);
CREATE POLICY erasure_tenant_isolation ON workspace.erasure TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE (files_left) ON workspace.erasure TO authenticated;

CREATE TABLE workspace.field (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    object_id uuid NOT NULL,
    name text NOT NULL,
    slug text NOT NULL,
    type text NOT NULL,
    required boolean NOT NULL,
    "unique" boolean NOT NULL,
    options jsonb NOT NULL,
    currency text,
    active boolean NOT NULL,
    deleted boolean NOT NULL,
    version bigint NOT NULL,
    formula jsonb,
    rollup jsonb,
    "default" jsonb,
    min text,
    max text,
    required_when jsonb,
    PRIMARY KEY (id),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id)
);
CREATE INDEX field_tenant_id_position_idx ON workspace.field (tenant_id, "position");
ALTER TABLE workspace.field ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY field_owner ON workspace.field TO CURRENT_USER USING (true);
CREATE POLICY field_tenant_isolation ON workspace.field TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.field TO authenticated;

-- Both records of a link are live. A removed link survives only in the history.
CREATE TABLE workspace.link (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    relation_id uuid NOT NULL,
    source_id uuid NOT NULL,
    target_id uuid NOT NULL,
    PRIMARY KEY (source_id, relation_id, target_id),
    FOREIGN KEY (relation_id, tenant_id) REFERENCES workspace.relation(id, tenant_id)
);
CREATE INDEX link_relation_id_idx ON workspace.link (relation_id);
CREATE INDEX link_target_id_relation_id_source_id_idx ON workspace.link (target_id, relation_id, source_id);
ALTER TABLE workspace.link ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY link_owner ON workspace.link TO CURRENT_USER USING (true);
CREATE POLICY link_tenant_isolation ON workspace.link TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT ON workspace.link TO authenticated;

CREATE TABLE workspace.number_block (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    object_id uuid NOT NULL,
    last_number bigint NOT NULL,
    size integer NOT NULL,
    PRIMARY KEY (object_id, last_number),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id)
);
ALTER TABLE workspace.number_block ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY number_block_owner ON workspace.number_block TO CURRENT_USER USING (true);
CREATE POLICY number_block_tenant_isolation ON workspace.number_block TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT ON workspace.number_block TO authenticated;

CREATE TABLE workspace.object (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL,
    slug text NOT NULL,
    description text,
    active boolean NOT NULL,
    deleted boolean NOT NULL,
    version bigint NOT NULL,
    layout jsonb NOT NULL DEFAULT '[]'::jsonb,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    UNIQUE (tenant_id, slug),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id)
);
CREATE UNIQUE INDEX object_name_is_unique ON workspace.object (tenant_id, lower(name)) WHERE NOT deleted;
ALTER TABLE workspace.object ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY object_owner ON workspace.object TO CURRENT_USER USING (true);
CREATE POLICY object_tenant_isolation ON workspace.object TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.object TO authenticated;

-- data is keyed by field id, and holds no key for an empty value.
CREATE TABLE workspace.record (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    object_id uuid NOT NULL,
    number bigint NOT NULL,
    data jsonb NOT NULL,
    owner_id uuid NOT NULL,
    deleted boolean NOT NULL,
    version bigint NOT NULL DEFAULT 1,
    created_by uuid NOT NULL,
    updated_by uuid NOT NULL,
    created_at timestamp with time zone NOT NULL DEFAULT now(),
    updated_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    UNIQUE (object_id, number),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id)
);
CREATE INDEX record_object_id_created_at_number_idx ON workspace.record (object_id, created_at, number) WHERE NOT deleted;
CREATE INDEX record_object_id_idx ON workspace.record (object_id) WHERE deleted;
CREATE INDEX record_object_id_owner_id_number_idx ON workspace.record (object_id, owner_id, number) WHERE NOT deleted;
CREATE INDEX record_object_id_updated_at_number_idx ON workspace.record (object_id, updated_at, number) WHERE NOT deleted;
ALTER TABLE workspace.record ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY record_owner ON workspace.record TO CURRENT_USER USING (true);
CREATE POLICY record_tenant_isolation ON workspace.record TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.record TO authenticated;

-- The last "#42" that an object gave out. Numbers are never reused.
CREATE TABLE workspace.record_counter (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    object_id uuid NOT NULL,
    last_number bigint NOT NULL,
    set_aside bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (object_id),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id)
);
ALTER TABLE workspace.record_counter ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY record_counter_owner ON workspace.record_counter TO CURRENT_USER USING (true);
CREATE POLICY record_counter_tenant_isolation ON workspace.record_counter TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.record_counter TO authenticated;

-- Row security keeps Postgres from using an index through a jsonb or numeric operator, but not through a
-- bytea one. So each value of a live record also has a key here, whose bytes sort as the value does.
-- Its indexes include the tenant, so that row security needs no visit to the table.
CREATE TABLE workspace.record_key (
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    field_id uuid NOT NULL,
    number bigint NOT NULL,
    key bytea NOT NULL,
    text text,
    unique_hash bytea,
    PRIMARY KEY (field_id, number, key) INCLUDE (tenant_id)
);
CREATE INDEX record_key_field_id_key_number_tenant_id_idx ON workspace.record_key (field_id, key, number) INCLUDE (tenant_id);
CREATE INDEX record_key_trigrams ON workspace.record_key USING gin (tenant_id, text platform.gin_trgm_ops) WHERE text IS NOT NULL;
CREATE UNIQUE INDEX record_value_is_unique ON workspace.record_key (tenant_id, field_id, unique_hash) WHERE unique_hash IS NOT NULL;
ALTER TABLE workspace.record_key ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY record_key_owner ON workspace.record_key TO CURRENT_USER USING (true);
CREATE POLICY record_key_tenant_isolation ON workspace.record_key TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER refold_keys_of_release_1 BEFORE INSERT ON workspace.record_key FOR EACH ROW WHEN (octet_length(new.text) > length(new.text) AND workspace.refolded(new.text) <> new.text) EXECUTE FUNCTION workspace.refold_key();
GRANT DELETE, INSERT, SELECT ON workspace.record_key TO authenticated;

CREATE TABLE workspace.relation (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL,
    inverse_name text NOT NULL,
    source_id uuid NOT NULL,
    target_id uuid NOT NULL,
    cardinality text NOT NULL,
    active boolean NOT NULL,
    deleted boolean NOT NULL,
    version bigint NOT NULL,
    passes_access boolean NOT NULL DEFAULT false,
    required boolean NOT NULL DEFAULT false,
    inverse_required boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (source_id, tenant_id) REFERENCES workspace.object(id, tenant_id),
    FOREIGN KEY (target_id, tenant_id) REFERENCES workspace.object(id, tenant_id)
);
CREATE INDEX relation_tenant_id_position_idx ON workspace.relation (tenant_id, "position");
ALTER TABLE workspace.relation ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY relation_owner ON workspace.relation TO CURRENT_USER USING (true);
CREATE POLICY relation_tenant_isolation ON workspace.relation TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.relation TO authenticated;

-- A reader's latest mail of a report. It holds no figures, which are worked out as it is sent.
CREATE TABLE workspace.report_mail (
    view_id uuid NOT NULL,
    reader_id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    occurrence timestamp with time zone NOT NULL,
    status text NOT NULL DEFAULT 'queued'::text,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (view_id, reader_id),
    FOREIGN KEY (reader_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (view_id, tenant_id) REFERENCES workspace.view(id, tenant_id),
    CHECK (status = ANY (ARRAY['queued'::text, 'sent'::text, 'skipped'::text, 'failed'::text]))
);
CREATE INDEX report_mail_due_at_idx ON workspace.report_mail (due_at) WHERE status = 'queued'::text;
ALTER TABLE workspace.report_mail ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY report_mail_owner ON workspace.report_mail TO CURRENT_USER USING (true);
CREATE POLICY report_mail_tenant_isolation ON workspace.report_mail TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.report_mail TO authenticated;

-- The reports that a reader has turned off. It is kept apart from the view, so that nobody else's edit or undo lifts it.
CREATE TABLE workspace.report_opt_out (
    reader_id uuid NOT NULL,
    view_id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    PRIMARY KEY (reader_id, view_id),
    FOREIGN KEY (reader_id, tenant_id) REFERENCES identity.actor(id, tenant_id),
    FOREIGN KEY (view_id, tenant_id) REFERENCES workspace.view(id, tenant_id)
);
ALTER TABLE workspace.report_opt_out ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY report_opt_out_owner ON workspace.report_opt_out TO CURRENT_USER USING (true);
CREATE POLICY report_opt_out_tenant_isolation ON workspace.report_opt_out TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT ON workspace.report_opt_out TO authenticated;

-- One row for each live view that has a mailing.
CREATE TABLE workspace.report_schedule (
    view_id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    set_at timestamp with time zone NOT NULL DEFAULT now(),
    next_at timestamp with time zone,
    PRIMARY KEY (view_id),
    FOREIGN KEY (view_id, tenant_id) REFERENCES workspace.view(id, tenant_id)
);
CREATE INDEX report_schedule_next_at_idx ON workspace.report_schedule (next_at);
ALTER TABLE workspace.report_schedule ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY report_schedule_owner ON workspace.report_schedule TO CURRENT_USER USING (true);
CREATE POLICY report_schedule_tenant_isolation ON workspace.report_schedule TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON workspace.report_schedule TO authenticated;

-- What one linked record now gives to one total.
CREATE TABLE workspace.rollup_part (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    field_id uuid NOT NULL,
    total_id uuid NOT NULL,
    amount numeric,
    key bytea,
    PRIMARY KEY (id)
);
CREATE INDEX rollup_part_field_id_idx ON workspace.rollup_part (field_id);
CREATE INDEX rollup_part_total_id_key_idx ON workspace.rollup_part (total_id, key) WHERE key IS NOT NULL;
ALTER TABLE workspace.rollup_part ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY rollup_part_owner ON workspace.rollup_part TO CURRENT_USER USING (true);
CREATE POLICY rollup_part_tenant_isolation ON workspace.rollup_part TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT ON workspace.rollup_part TO authenticated;

-- One for each rollup and record that has it.
CREATE TABLE workspace.rollup_total (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    field_id uuid NOT NULL,
    count bigint NOT NULL,
    sum numeric NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX rollup_total_field_id_idx ON workspace.rollup_total (field_id);
ALTER TABLE workspace.rollup_total ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY rollup_total_owner ON workspace.rollup_total TO CURRENT_USER USING (true);
CREATE POLICY rollup_total_tenant_isolation ON workspace.rollup_total TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT DELETE, INSERT, SELECT, UPDATE ON workspace.rollup_total TO authenticated;

-- Rules are read with the structure, so that judging a write costs no round trip. No tool can save one.
CREATE TABLE workspace.rule (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL,
    deleted boolean NOT NULL,
    version integer NOT NULL,
    object_id uuid,
    filters json NOT NULL,
    match text NOT NULL,
    tools text[] NOT NULL,
    approver_role_id uuid,
    approver_ids uuid[] NOT NULL,
    manager boolean NOT NULL,
    count integer NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id),
    FOREIGN KEY (tenant_id) REFERENCES platform.tenant(id),
    CHECK (count > 0),
    CHECK (match = ANY (ARRAY['all'::text, 'any'::text]))
);
CREATE INDEX rule_tenant_id_idx ON workspace.rule (tenant_id);
ALTER TABLE workspace.rule ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY rule_owner ON workspace.rule TO CURRENT_USER USING (true);
CREATE POLICY rule_tenant_isolation ON workspace.rule TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
GRANT INSERT, SELECT, UPDATE ON workspace.rule TO authenticated;

CREATE TABLE workspace.view (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    object_id uuid NOT NULL,
    name text NOT NULL,
    type text NOT NULL,
    filters jsonb NOT NULL,
    match text NOT NULL,
    sort jsonb NOT NULL,
    columns jsonb NOT NULL,
    group_by text,
    deleted boolean NOT NULL,
    version bigint NOT NULL,
    owner_id uuid,
    chart jsonb,
    mailing jsonb,
    PRIMARY KEY (id),
    UNIQUE (id, tenant_id),
    FOREIGN KEY (object_id, tenant_id) REFERENCES workspace.object(id, tenant_id),
    FOREIGN KEY (owner_id, tenant_id) REFERENCES identity.actor(id, tenant_id)
);
CREATE INDEX view_tenant_id_position_idx ON workspace.view (tenant_id, "position");
ALTER TABLE workspace.view ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY view_owner ON workspace.view TO CURRENT_USER USING (true);
CREATE POLICY view_tenant_isolation ON workspace.view TO authenticated USING (tenant_id = (( SELECT platform.current_tenant() AS current_tenant)));
CREATE TRIGGER trg_view_mailing_added AFTER INSERT ON workspace.view FOR EACH ROW WHEN (new.mailing IS NOT NULL) EXECUTE FUNCTION workspace.follow_mailing();
CREATE TRIGGER trg_view_mailing_changed AFTER UPDATE ON workspace.view FOR EACH ROW WHEN (new.deleted <> old.deleted OR (new.mailing - 'recipient_ids'::text) IS DISTINCT FROM (old.mailing - 'recipient_ids'::text)) EXECUTE FUNCTION workspace.follow_mailing();
GRANT INSERT, SELECT, UPDATE ON workspace.view TO authenticated;

CREATE VIEW workspace.automation WITH (security_invoker) AS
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
GRANT SELECT ON workspace.automation TO authenticated;

-- Takes up to `most` of the mails that are due, and hides them from other ticks for `lease`. Workspaces take turns.
CREATE FUNCTION workspace.claim_report_mail(most integer, lease interval)
RETURNS TABLE(tenant_id uuid, view_id uuid, reader_id uuid, occurrence timestamp with time zone, attempts integer) LANGUAGE sql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    WITH due AS (
        SELECT view_id, reader_id FROM workspace.report_mail WHERE status = 'queued' AND due_at <= now()
        ORDER BY row_number() OVER (PARTITION BY tenant_id ORDER BY due_at), due_at LIMIT most
    ), free AS MATERIALIZED (
        SELECT view_id, reader_id FROM workspace.report_mail
        WHERE (view_id, reader_id) IN (TABLE due) AND status = 'queued' AND due_at <= now()
        FOR NO KEY UPDATE SKIP LOCKED)
    UPDATE workspace.report_mail SET due_at = now() + lease, attempts = attempts + 1
    WHERE (view_id, reader_id) IN (TABLE free) RETURNING tenant_id, view_id, reader_id, occurrence, attempts
$$;

CREATE FUNCTION workspace.due_reports(moment timestamp with time zone, most integer)
RETURNS TABLE(tenant_id uuid, view_id uuid) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT tenant_id, view_id FROM workspace.report_schedule WHERE next_at IS NULL OR next_at <= moment
    ORDER BY row_number() OVER (PARTITION BY tenant_id ORDER BY next_at), next_at LIMIT most
$$;

-- The workspace's whole structure, as JSON pairs of a kind and a row, oldest first. Every tool reads it.
CREATE FUNCTION workspace.entities()
RETURNS text LANGUAGE plpgsql STABLE AS $$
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

CREATE FUNCTION workspace.erasures_with_files_left(most integer)
RETURNS TABLE(tenant_id uuid, id uuid) LANGUAGE sql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
    SELECT tenant_id, id FROM workspace.erasure WHERE files_left <> '{}' ORDER BY created_at LIMIT most
$$;

-- A trigger, so that an undo and a restored archive start and stop a schedule just as an edit does.
CREATE FUNCTION workspace.follow_mailing()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.deleted OR NEW.mailing IS NULL THEN
        DELETE FROM workspace.report_schedule WHERE view_id = NEW.id;
    ELSE
        INSERT INTO workspace.report_schedule (view_id, tenant_id) VALUES (NEW.id, NEW.tenant_id)
        ON CONFLICT (view_id) DO UPDATE SET set_at = now(), next_at = NULL;
    END IF;
    RETURN NULL;
END $$;

-- LIKE is not leakproof, so neither row security nor a security-barrier view lets it reach that index.
-- This runs as the owner and applies the tenant filter itself. `word` is text, never a pattern.
CREATE FUNCTION workspace.keys_containing(fields uuid[], word text, most integer)
RETURNS TABLE(field_id uuid, number bigint) LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' SET plan_cache_mode TO 'force_custom_plan' AS $$
DECLARE
    tenant uuid := platform.current_tenant();
    pattern text := '%' || regexp_replace(word, '[\\%_]', '\\\&', 'g') || '%';
BEGIN
    RETURN QUERY SELECT found.field_id, found.number FROM workspace.record_key found
    WHERE found.tenant_id = tenant AND found.text LIKE pattern AND found.field_id = ANY (fields)
    LIMIT most;
END $$;

CREATE FUNCTION workspace.put_automation(it workspace.automation)
RETURNS void LANGUAGE plpgsql AS $$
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

CREATE FUNCTION workspace.queue_change_event()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM platform.queue_event(NEW.tenant_id, 'change.made', NEW.id, NULL);
    RETURN NULL;
END $$;

-- Rewrites text and JSON columns in rows of the current workspace. `edits` is {ctid: {column: its new text}}.
-- A row that has changed since it was read has another ctid, and is left for the next search.
CREATE FUNCTION workspace.redact(target regclass, edits jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path TO 'pg_catalog', 'pg_temp' AS $$
DECLARE
    assignments text;
BEGIN
    PERFORM workspace.require_erasure();
    IF target = 'workspace.erasure'::regclass OR target NOT IN (SELECT platform.tenant_tables()) THEN
        RAISE insufficient_privilege USING MESSAGE = format('%s cannot be redacted', target);
    END IF;
    SELECT string_agg(format('%1$I = coalesce(($1 -> ctid::text ->> %1$L)::%2$s, %1$I)', attname, atttypid::regtype), ', ')
    INTO assignments FROM pg_attribute
    WHERE attrelid = target AND atttypid = ANY ('{text, json, jsonb}'::regtype[])
        AND attname IN (SELECT jsonb_object_keys(value) FROM jsonb_each(edits));
    IF assignments IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'only text and JSON can be redacted';
    END IF;
    PERFORM set_config('app.erasing', 'on', true);
    EXECUTE format('UPDATE %s SET %s WHERE ctid = ANY ($2) AND tenant_id = $3', target, assignments)
        USING edits, ARRAY(SELECT jsonb_object_keys(edits)::tid), platform.current_tenant();
    PERFORM set_config('app.erasing', '', true);
END $$;

-- The redo that has brought a change back, unless that is undone in its turn. Null if there is none.
CREATE FUNCTION workspace.redone_by(original uuid)
RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH RECURSIVE chain AS (
            SELECT id, 1 AS depth FROM workspace.change WHERE undoes = original
            UNION ALL
            SELECT change.id, depth + 1 FROM chain JOIN workspace.change ON change.undoes = chain.id)
        SELECT CASE WHEN depth % 2 = 0 THEN id END FROM chain ORDER BY depth DESC LIMIT 1);
END $$;

-- Release 1's functions go on serving until a deploy has replaced them, and write keys in their own way.
CREATE FUNCTION workspace.refold_key()
RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.key = workspace.text_key(NEW.text) THEN
        NEW.text := workspace.refolded(NEW.text);
        NEW.key := workspace.text_key(NEW.text);
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION workspace.refolded(folded text)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT regexp_replace(
        btrim(regexp_replace(
            replace(replace(replace(
                translate(
                    normalize(regexp_replace(normalize(folded, NFD), '[\u0300-\u0337\u0339-\u036f]', '', 'g'), NFC),
                    'øłđðħı‘’‚‛ʻʼ′“”„‟«»‐‒–—―−', 'olddhi' || repeat(chr(39), 7) || repeat('"', 6) || repeat('-', 6)),
                'æ', 'ae'), 'œ', 'oe'), 'þ', 'th'),
            ' +', ' ', 'g')),
        -- The space after "Abd" and before "al", and the one after "Abu".
        '(?<=\u0639\u0628\u062f) (?=\u0627\u0644)|(?<=\u0627\u0628\u0648) (?=[\u0621-\u064a])', '', 'g')
$$;

-- No rewrite without a receipt from the same transaction, and none by an agent's worker or under a legal hold.
CREATE FUNCTION workspace.require_erasure()
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('app.held_task_id', true) <> '' OR NOT EXISTS (
        SELECT FROM workspace.erasure WHERE tenant_id = platform.current_tenant() AND created_at = now())
    THEN
        RAISE insufficient_privilege USING MESSAGE = 'no erasure is under way in this transaction';
    END IF;
    PERFORM agents.require_no_legal_hold(platform.current_tenant());
END $$;

-- A writer reads the structure before it knows which objects to lock, so it calls this once it has each lock.
-- Every change of structure raises a version, so the sum of the versions tells whether one has committed since.
CREATE FUNCTION workspace.require_structure(versions bigint)
RETURNS void LANGUAGE plpgsql AS $$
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

CREATE FUNCTION workspace.text_key(folded text)
RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN length(whole) <= 112 THEN whole ELSE substr(whole, 1, 112) || substr(sha256(whole), 1, 16) END
    FROM convert_to(folded, 'UTF8') whole
$$;
