-- What a background run achieved, what it takes to run one again, and runs that wait out a suspension.

-- Set when a background task gives its last answer. A task that ended in any other way has none.
ALTER TABLE agents.agent_task
    ADD outcome text CHECK (outcome IN ('changed', 'drafted', 'nothing_changed', 'partly_failed', 'refused'));

-- What set off a run that got no task, so that it can be run again.
ALTER TABLE workspace.automation_miss ADD cause json;

-- Only what starts work is checked, so that a stopped task can still be requeued or canceled.
-- An automation's run, known by its chain, may join the queue under a suspension. No worker can claim it until the resume.
CREATE OR REPLACE FUNCTION agents.check_agent_task_not_blocked() RETURNS trigger LANGUAGE plpgsql AS $$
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
