-- A person can save edits on a waiting card. proposed stays what the agent asked for.
ALTER TABLE approvals.approval_request
    ADD revision integer NOT NULL DEFAULT 1,
    ADD edits json NOT NULL DEFAULT '{}',  -- arguments by call id
    ADD revised json NOT NULL DEFAULT '[]';  -- the calls as they were last rehearsed with the edits

-- What a draft reveals, so that its reader's rights can be judged later.
ALTER TABLE approvals.proposal ADD exposure json;

-- A chat that runs beside an unfinished background task, and leaves that task's card alone.
ALTER TABLE ai.conversation
    ADD beside_id uuid,
    ADD FOREIGN KEY (beside_id, tenant_id) REFERENCES ai.conversation (id, tenant_id);
CREATE UNIQUE INDEX conversation_one_beside ON ai.conversation (tenant_id, beside_id) WHERE beside_id IS NOT NULL;
