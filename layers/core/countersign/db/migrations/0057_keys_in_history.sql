-- The history names the API key that made a direct change. A card's translations are trimmed with its previews.

ALTER TABLE workspace.change ADD key_name text;
ALTER TABLE workspace.change ALTER key_name SET DEFAULT nullif(current_setting('app.key_name', true), '');

CREATE OR REPLACE FUNCTION approvals.trimmed_calls(calls json, notice text) RETURNS json LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(json_agg((call - 'translations') || jsonb_build_object('pins', '{}'::jsonb, 'intent', (call -> 'intent') ||
        jsonb_build_object('args', '{}'::jsonb, 'preview', jsonb_build_object(
            'affected_records', call #> '{intent,preview,affected_records}', 'warnings', jsonb_build_array(notice))))
        ORDER BY place), '[]')
    FROM jsonb_array_elements(calls::jsonb) WITH ORDINALITY AS calls (call, place)
$$;
