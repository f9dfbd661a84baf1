package dev.drover.router.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.ScramMechanism;
import com.ongres.scram.common.StringPreparation;
import com.ongres.scram.common.util.TlsServerEndpoint;
import java.io.ByteArrayOutputStream;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** The arithmetic of SCRAM-SHA-256 (RFC 5802), shared by the router's two sides. */
final class Scram {
    static final String PLAIN = "SCRAM-SHA-256";
    static final String PLUS = "SCRAM-SHA-256-PLUS";
    static final String BOUND_HEADER = "p=tls-server-end-point,,";
    static final int KEY_BYTES = 32;

    private static final ScramMechanism SHA_256 = ScramMechanism.SCRAM_SHA_256;
    private static final int NONCE_BYTES = 18;
    private static final SecureRandom RANDOM = new SecureRandom();

    private Scram() {}

    /** As in PostgreSQL, the password goes through SASLprep, and is used as it is if SASLprep rejects it. */
    static byte[] saltedPassword(String password, byte[] salt, int iterations) {
        return ScramFunctions.saltedPassword(
                SHA_256, StringPreparation.POSTGRESQL_PREPARATION, password.toCharArray(), salt, iterations);
    }

    static byte[] hmac(byte[] key, String text) {
        return ScramFunctions.hmac(SHA_256, key, text.getBytes(UTF_8));
    }

    static byte[] storedKey(byte[] clientKey) {
        return ScramFunctions.storedKey(SHA_256, clientKey);
    }

    /** Turns a client's key into its proof, and its proof back into its key. */
    static byte[] mask(byte[] keyOrProof, byte[] storedKey, String exchange) {
        return ScramFunctions.clientProof(keyOrProof, hmac(storedKey, exchange));
    }

    /** The value of the attribute {@code c}, which ties the exchange to its header and to the TLS certificate. */
    static String binding(String header, byte @Nullable [] certificateHash) {
        ByteArrayOutputStream whole = new ByteArrayOutputStream();
        whole.writeBytes(header.getBytes(UTF_8));
        if (certificateHash != null) {
            whole.writeBytes(certificateHash);
        }
        return encode(whole.toByteArray());
    }

    /** Null for a kind of certificate that channel binding isn't defined for, such as Ed25519. */
    static byte @Nullable [] certificateHash(Certificate certificate) {
        try {
            return TlsServerEndpoint.getChannelBindingHash((X509Certificate) certificate);
        } catch (GeneralSecurityException undefined) {
            return null;
        }
    }

    static String serverFinal(ScramVerifier verifier, String exchange) {
        return "v=" + encode(hmac(verifier.serverKey, exchange));
    }

    static String nonce() {
        return encode(random(NONCE_BYTES));
    }

    static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static String encode(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }

    static byte[] decode(String text) {
        return Base64.getDecoder().decode(text);
    }
}
