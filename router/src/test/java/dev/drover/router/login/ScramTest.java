package dev.drover.router.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class ScramTest {
    private static final ScramVerifier VERIFIER = ScramVerifier.of("secret");
    private static final byte[] CERTIFICATE = {1};
    private static final List<String> BOTH = List.of(Scram.PLUS, Scram.PLAIN);

    private static ScramResponse client(List<String> offered, byte[] certificate) {
        return new ScramResponse("me", new ShardSecret.Password("secret"), offered, certificate);
    }

    private static ScramChallenge server(ScramResponse client) {
        return new ScramChallenge(VERIFIER, client.mechanism(), client.first(), CERTIFICATE);
    }

    @Test
    void aProofYieldsTheKeyAndOnlyTheRightSignatureIsAccepted() {
        ScramResponse client = client(BOTH, CERTIFICATE);
        ScramChallenge server = server(client);
        assertThat(client.accepts("")).isFalse();
        ScramChallenge.Passed passed =
                server.check(client.answer(server.text())).orElseThrow();
        assertThat(passed.keys().clientKey).isEqualTo(VERIFIER.unlock("secret").orElseThrow().clientKey);
        assertThat(client.accepts(passed.serverFinal())).isTrue();
        assertThat(client.accepts(Scram.serverFinal(VERIFIER, "another exchange")))
                .isFalse();
    }

    @Test
    void aClientThatSawAnotherCertificateIsRefused() {
        ScramResponse client = client(BOTH, new byte[] {2});
        ScramChallenge server = server(client);
        assertThatThrownBy(() -> server.check(client.answer(server.text()))).hasMessageContaining("binding check");
    }

    @Test
    void aClientThatWasNotOfferedBindingIsRefused() {
        assertThatThrownBy(() -> server(client(List.of(Scram.PLAIN), CERTIFICATE)))
                .hasMessageContaining("binding negotiation");
    }
}
