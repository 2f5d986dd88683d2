-- A change's label in each language other than its author's, by language code. Earlier changes have none.
ALTER TABLE workspace.change ADD translations jsonb;

CREATE INDEX ON workspace.change (tenant_id, actor_id, position);

ALTER TABLE identity.admin_change
    DROP CONSTRAINT admin_change_kind_check,
    ADD CHECK (kind IN ('rule', 'member', 'role', 'archive', 'export'));
