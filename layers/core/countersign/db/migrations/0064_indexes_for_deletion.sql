-- Deleting a row looks for those that refer to it. Between two tables that both grow with every turn, that would
-- be a scan for each row of a deleted workspace.

CREATE INDEX ON agents.agent_action (agent_decision_id);
CREATE INDEX ON agents.agent_action (approval_request_id) WHERE approval_request_id IS NOT NULL;
CREATE INDEX ON agents.agent_decision (decision_context_snapshot_id);
CREATE INDEX ON agents.agent_event_log (agent_thread_id) WHERE agent_thread_id IS NOT NULL;
CREATE INDEX ON ai.agent_execution (approval_request_id) WHERE approval_request_id IS NOT NULL;
CREATE INDEX ON approvals.approval_request (conversation_id);
CREATE INDEX ON workspace.direct_call (job_id) WHERE job_id IS NOT NULL;
