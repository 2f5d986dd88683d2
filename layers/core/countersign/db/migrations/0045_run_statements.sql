-- Statements that every run makes. A function keeps its plans, which a statement from the application cannot.

CREATE FUNCTION platform.reserve_credits(task uuid, weight bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE platform.ai_credit_account SET balance = balance - weight WHERE balance >= weight;
    IF NOT FOUND THEN
        PERFORM platform.refuse(402, 'insufficient_credits',
            'This workspace has no credits left for a new turn. Direct edits and waiting cards still work.');
    END IF;
    INSERT INTO platform.ai_credit_transaction (agent_task_id, reserved) VALUES (task, weight);
END $$;

CREATE FUNCTION platform.settle_credits(task uuid, model_answered boolean) RETURNS void LANGUAGE plpgsql AS $$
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

-- The task that agents.take_next has just leased, with the person whom it runs for.
CREATE FUNCTION agents.taken_task(OUT task agents.agent_task, OUT caller json) RETURNS SETOF record
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT taken, (SELECT to_json(person) FROM identity.caller(taken.principal_actor_id) person)
    FROM agents.agent_task taken WHERE id = nullif(current_setting('app.taken_task_id', true), '')::uuid;
END $$;
