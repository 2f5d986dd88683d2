-- Formulas, rollups, defaults, ranges, and values and links that are required.

ALTER TABLE workspace.field
    ADD formula jsonb,
    ADD rollup jsonb,
    ADD "default" jsonb,
    ADD min text,
    ADD max text,
    ADD required_when jsonb;

ALTER TABLE workspace.relation
    ADD required boolean NOT NULL DEFAULT false,
    ADD inverse_required boolean NOT NULL DEFAULT false;

-- A rollup moves by what one write adds and takes away, so that it costs the same over any number of records.
-- Both tables are rebuilt from the records. Their ids are hashes, so that no stale statistic can spoil a lookup.

-- One for each rollup and record that has it.
CREATE TABLE workspace.rollup_total (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    field_id uuid NOT NULL,
    count bigint NOT NULL,
    sum numeric NOT NULL
);
CREATE INDEX ON workspace.rollup_total (field_id);
CALL platform.isolate('workspace.rollup_total', 'SELECT, INSERT, UPDATE, DELETE');

-- What one linked record now gives to one total.
CREATE TABLE workspace.rollup_part (
    id uuid PRIMARY KEY,
    tenant_id uuid NOT NULL DEFAULT platform.current_tenant(),
    field_id uuid NOT NULL,
    total_id uuid NOT NULL,
    amount numeric,
    key bytea  -- for the least and the greatest
);
CREATE INDEX ON workspace.rollup_part (field_id);
CREATE INDEX ON workspace.rollup_part (total_id, key) WHERE key IS NOT NULL;
CALL platform.isolate('workspace.rollup_part', 'SELECT, INSERT, DELETE');
