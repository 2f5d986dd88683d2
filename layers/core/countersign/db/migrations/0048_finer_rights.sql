-- Rights by field, the right to export, personal views, and relations that pass access down.

-- field_levels maps a field's id to "none" or "read". Exporting is a column of its own, and no entry in permissions,
-- so that a client which replaces a role's permissions without knowing of it leaves it alone.
ALTER TABLE identity.role
    ADD field_levels jsonb NOT NULL DEFAULT '{}',
    ADD export boolean NOT NULL DEFAULT true;

-- A view with an owner is personal.
ALTER TABLE workspace.view
    ADD owner_id uuid,
    ADD FOREIGN KEY (owner_id, tenant_id) REFERENCES identity.actor (id, tenant_id);

ALTER TABLE workspace.relation ADD passes_access boolean NOT NULL DEFAULT false;

-- What an export rests on besides its sources: the fields that it shows, its owner's reports, and passed access.
ALTER TABLE files.file ADD basis jsonb NOT NULL DEFAULT '{}';
