-- How shards trust each other's word. A router may have no more than an application's login, so what one shard tells
-- another passes through hands that could read or change it. It is therefore sealed, with a key that all shards share.

-- A new shard is given the home shard's.
CREATE TABLE drover.seal_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret   bytea NOT NULL DEFAULT uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())
);
INSERT INTO drover.seal_key DEFAULT VALUES;

-- Two nested hashes under independent keys of one block each, as in HMAC. The purpose is part of both keys.
CREATE FUNCTION drover.seal_tag(purpose text, message bytea) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key bytea := (SELECT secret FROM drover.seal_key) || sha256(convert_to(purpose, 'UTF8'));
BEGIN
    RETURN sha256(sha512(key || '\x01'::bytea) || sha256(sha512(key || '\x02'::bytea) || message));
END $$;

-- Encrypts and decrypts: a hash in counter mode, with the message's tag as its nonce. Only bit strings have XOR.
CREATE FUNCTION drover.seal_mask(tag bytea, message bytea) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key bytea := sha256((SELECT secret FROM drover.seal_key) || '\x03'::bytea) || tag;
    stream bytea := (SELECT string_agg(sha512(key || int4send(n)), ''::bytea) FROM generate_series(0, length(message) / 64) n);
BEGIN
    RETURN substr(varbit_send(varbit_in(textout('x' || encode(message, 'hex')), 0, -1)
        # varbit_in(textout('x' || encode(substr(stream, 1, length(message)), 'hex')), 0, -1)), 5);
END $$;

CREATE FUNCTION drover.seal(purpose text, message bytea) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag bytea := drover.seal_tag(purpose, message);
BEGIN
    RETURN tag || drover.seal_mask(tag, message);
END $$;

CREATE FUNCTION drover.unseal(purpose text, sealed bytea) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tag bytea := substr(sealed, 1, 32);
    message bytea := drover.seal_mask(tag, substr(sealed, 33));
BEGIN
    -- Hashed once more, so that the time which the comparison takes tells nothing.
    IF (sha256(tag) = sha256(drover.seal_tag(purpose, message))) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('no shard of this cluster has sealed this %s', purpose);
    END IF;
    RETURN message;
END $$;

-- The same for a small JSON value, as text.
CREATE FUNCTION drover.seal_json(purpose text, message json) RETURNS text LANGUAGE sql STABLE
RETURN encode(drover.seal(purpose, convert_to(message::text, 'UTF8')), 'hex');

CREATE FUNCTION drover.unseal_json(purpose text, sealed text) RETURNS json LANGUAGE sql STABLE
RETURN convert_from(drover.unseal(purpose, decode(sealed, 'hex')), 'UTF8')::json;

REVOKE EXECUTE ON FUNCTION drover.seal_tag, drover.seal_mask, drover.seal, drover.unseal, drover.seal_json,
    drover.unseal_json FROM PUBLIC;

-- Whether a login has the rights of Drover's admin. Unlike current_user, it stays the same in a SECURITY DEFINER function.
CREATE FUNCTION drover.session_is_admin(login name DEFAULT session_user) RETURNS boolean LANGUAGE sql STABLE
RETURN pg_has_role(login, (SELECT nspowner FROM pg_namespace WHERE nspname = 'drover'), 'USAGE');
