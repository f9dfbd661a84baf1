-- How shards trust each other's word. A router may have no more than an application's login, so what one shard tells
-- another passes through hands that could read or change it. It is therefore sealed, with a key that all shards share.
--
-- Stock PostgreSQL has SHA-2 and no cipher, so this is the SIV composition (Rogaway and Shrimpton, 2006) of standard
-- parts: the tag is the HMAC of the purpose and the message, and the message is masked by MGF1 of the tag's HMAC.

-- A new shard is given the home shard's. It fills one block of SHA-256.
CREATE TABLE drover.seal_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret   bytea NOT NULL CHECK (length(secret) = 64)
);
INSERT INTO drover.seal_key (secret) SELECT sha512(string_agg(uuid_send(gen_random_uuid()), '')) FROM generate_series(1, 4);

-- Of equal lengths. Only bit strings have the operator.
CREATE FUNCTION drover.xor(a bytea, b bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN substr(varbit_send(varbit_in(textout('x' || encode(a, 'hex')), 0, -1) # varbit_in(textout('x' || encode(b, 'hex')), 0, -1)), 5);

-- HMAC-SHA-256 (RFC 2104), for a key of one block.
CREATE FUNCTION drover.hmac(key bytea, message bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN sha256(drover.xor(key, decode(repeat('5c', 64), 'hex')) || sha256(drover.xor(key, decode(repeat('36', 64), 'hex')) || message));

CREATE FUNCTION drover.seal_tag(key bytea, purpose text, message bytea) RETURNS bytea LANGUAGE sql STABLE
RETURN drover.hmac(key, '\x01'::bytea || sha256(convert_to(purpose, 'UTF8')) || message);

-- Encrypts and decrypts, with MGF1 over SHA-512 (RFC 8017, B.2.1).
CREATE FUNCTION drover.seal_mask(key bytea, tag bytea, message bytea) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    seed bytea := drover.hmac(key, '\x02'::bytea || tag);
    mask bytea := (SELECT string_agg(sha512(seed || int4send(n)), '' ORDER BY n) FROM generate_series(0, length(message) / 64) n);
BEGIN
    RETURN drover.xor(message, substr(mask, 1, length(message)));
END $$;

CREATE FUNCTION drover.seal(purpose text, message bytea) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key bytea := (SELECT secret FROM drover.seal_key);
    tag bytea := drover.seal_tag(key, purpose, message);
BEGIN
    RETURN tag || drover.seal_mask(key, tag, message);
END $$;

CREATE FUNCTION drover.unseal(purpose text, sealed bytea) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key bytea := (SELECT secret FROM drover.seal_key);
    tag bytea := substr(sealed, 1, 32);
    message bytea := drover.seal_mask(key, tag, substr(sealed, 33));
BEGIN
    -- Hashed once more, so that the time which the comparison takes tells nothing.
    IF (sha256(tag) = sha256(drover.seal_tag(key, purpose, message))) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('no shard of this cluster has sealed this %s', purpose);
    END IF;
    RETURN message;
END $$;

-- The same for a small JSON value, as text.
CREATE FUNCTION drover.seal_json(purpose text, message json) RETURNS text LANGUAGE sql STABLE
RETURN encode(drover.seal(purpose, convert_to(message::text, 'UTF8')), 'hex');

CREATE FUNCTION drover.unseal_json(purpose text, sealed text) RETURNS json LANGUAGE sql STABLE
RETURN convert_from(drover.unseal(purpose, decode(sealed, 'hex')), 'UTF8')::json;

REVOKE EXECUTE ON FUNCTION drover.xor, drover.hmac, drover.seal_tag, drover.seal_mask, drover.seal, drover.unseal,
    drover.seal_json, drover.unseal_json FROM PUBLIC;

-- Whether a login has the rights of Drover's admin. Unlike current_user, it stays the same in a SECURITY DEFINER function.
CREATE FUNCTION drover.session_is_admin(login name DEFAULT session_user) RETURNS boolean LANGUAGE sql STABLE
RETURN pg_has_role(login, (SELECT nspowner FROM pg_namespace WHERE nspname = 'drover'), 'USAGE');
