-- Emailed reports. A view's `mailing` says what is wanted, and these tables say how far the sending has come.

-- One row for each live view that has a mailing.
CREATE TABLE workspace.report_schedule (
    view_id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    set_at timestamptz NOT NULL DEFAULT now(),
    next_at timestamptz,  -- null until a tick has planned the first occurrence after set_at
    FOREIGN KEY (view_id, tenant_id) REFERENCES workspace.view (id, tenant_id)
);
CREATE INDEX ON workspace.report_schedule (next_at);
CALL platform.isolate('workspace.report_schedule', 'SELECT, INSERT, UPDATE, DELETE');

-- A trigger, so that an undo and a restored archive start and stop a schedule just as an edit does.
CREATE FUNCTION workspace.follow_mailing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.deleted OR NEW.mailing IS NULL THEN
        DELETE FROM workspace.report_schedule WHERE view_id = NEW.id;
    ELSE
        INSERT INTO workspace.report_schedule (view_id, tenant_id) VALUES (NEW.id, NEW.tenant_id)
        ON CONFLICT (view_id) DO UPDATE SET set_at = now(), next_at = NULL;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER trg_view_mailing_added AFTER INSERT ON workspace.view
    FOR EACH ROW WHEN (NEW.mailing IS NOT NULL) EXECUTE FUNCTION workspace.follow_mailing();
CREATE TRIGGER trg_view_mailing_changed AFTER UPDATE ON workspace.view
    FOR EACH ROW WHEN (NEW.deleted <> OLD.deleted
        OR NEW.mailing - 'recipient_ids' IS DISTINCT FROM OLD.mailing - 'recipient_ids')
    EXECUTE FUNCTION workspace.follow_mailing();

-- A reader's latest mail of a report. It holds no figures, which are worked out as it is sent.
CREATE TABLE workspace.report_mail (
    view_id uuid NOT NULL,
    reader_id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    occurrence timestamptz NOT NULL,
    status text NOT NULL DEFAULT 'queued' CHECK (status IN ('queued', 'sent', 'skipped', 'failed')),
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (view_id, reader_id),
    FOREIGN KEY (view_id, tenant_id) REFERENCES workspace.view (id, tenant_id),
    FOREIGN KEY (reader_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CREATE INDEX ON workspace.report_mail (due_at) WHERE status = 'queued';
CALL platform.isolate('workspace.report_mail', 'SELECT, INSERT, UPDATE');

-- The reports that a reader has turned off. It is kept apart from the view, so that nobody else's edit or undo lifts it.
CREATE TABLE workspace.report_opt_out (
    reader_id uuid NOT NULL,
    view_id uuid NOT NULL,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    PRIMARY KEY (reader_id, view_id),
    FOREIGN KEY (view_id, tenant_id) REFERENCES workspace.view (id, tenant_id),
    FOREIGN KEY (reader_id, tenant_id) REFERENCES identity.actor (id, tenant_id)
);
CALL platform.isolate('workspace.report_opt_out', 'SELECT, INSERT, DELETE');

CREATE FUNCTION workspace.due_reports(moment timestamptz, most integer) RETURNS TABLE (tenant_id uuid, view_id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tenant_id, view_id FROM workspace.report_schedule WHERE next_at IS NULL OR next_at <= moment
    ORDER BY row_number() OVER (PARTITION BY tenant_id ORDER BY next_at), next_at LIMIT most
$$;

-- Takes up to `most` of the mails that are due, and hides them from other ticks for `lease`. Workspaces take turns.
CREATE FUNCTION workspace.claim_report_mail(most integer, lease interval)
RETURNS TABLE (tenant_id uuid, view_id uuid, reader_id uuid, occurrence timestamptz, attempts integer)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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
