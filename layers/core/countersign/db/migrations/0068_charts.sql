-- A view can be a chart, and a chart can be emailed on a schedule.

ALTER TABLE workspace.view ADD chart jsonb, ADD mailing jsonb, ADD UNIQUE (id, tenant_id);
