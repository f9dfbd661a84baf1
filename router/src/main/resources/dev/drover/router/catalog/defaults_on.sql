-- Restores the default privileges that defaults_off.sql set aside.
DO $$
BEGIN
    EXECUTE current_setting('drover.restore_defaults');
END $$;
