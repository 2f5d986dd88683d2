-- The application decides which languages there are, so that a new one needs no migration.

ALTER TABLE platform.tenant DROP CONSTRAINT tenant_language_check,
    ADD CONSTRAINT tenant_language_is_a_code CHECK (language ~ '^[a-z]{2,3}$');
ALTER TABLE identity.actor DROP CONSTRAINT actor_language_check,
    ADD CONSTRAINT actor_language_is_a_code CHECK (language ~ '^[a-z]{2,3}$');
