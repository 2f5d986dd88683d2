-- Text keys ignore accents and the shapes of quotes and dashes. This takes a key's text from release 1's folding
-- to that of `text.fold_name`. The keys change in one transaction, so a query sees all of the old or all of the new.

CREATE FUNCTION workspace.refolded(folded text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT regexp_replace(
        btrim(regexp_replace(
            replace(replace(replace(
                translate(
                    normalize(regexp_replace(normalize(folded, NFD), '[\u0300-\u0337\u0339-\u036f]', '', 'g'), NFC),
                    'øłđðħı‘’‚‛ʻʼ′“”„‟«»‐‒–—―−', 'olddhi' || repeat(chr(39), 7) || repeat('"', 6) || repeat('-', 6)),
                'æ', 'ae'), 'œ', 'oe'), 'þ', 'th'),
            ' +', ' ', 'g')),
        -- The space after "Abd" and before "al", and the one after "Abu".
        '(?<=\u0639\u0628\u062f) (?=\u0627\u0644)|(?<=\u0627\u0628\u0648) (?=[\u0621-\u064a])', '', 'g')
$$;

CREATE FUNCTION workspace.text_key(folded text) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN length(whole) <= 112 THEN whole ELSE substr(whole, 1, 112) || substr(sha256(whole), 1, 16) END
    FROM convert_to(folded, 'UTF8') whole
$$;

-- Release 1's functions go on serving until a deploy has replaced them, and write keys in their own way.
CREATE FUNCTION workspace.refold_key() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.key = workspace.text_key(NEW.text) THEN
        NEW.text := workspace.refolded(NEW.text);
        NEW.key := workspace.text_key(NEW.text);
    END IF;
    RETURN NEW;
END $$;

-- Creating it keeps writers out until the commit, so none can slip an old key past the update. Readers go on.
CREATE TRIGGER refold_keys_of_release_1 BEFORE INSERT ON workspace.record_key FOR EACH ROW
    WHEN (octet_length(NEW.text) > length(NEW.text) AND workspace.refolded(NEW.text) <> NEW.text)
    EXECUTE FUNCTION workspace.refold_key();

UPDATE workspace.record_key
SET text = workspace.refolded(text), key = workspace.text_key(workspace.refolded(text))
WHERE octet_length(text) > length(text) AND workspace.refolded(text) <> text AND key = workspace.text_key(text);
