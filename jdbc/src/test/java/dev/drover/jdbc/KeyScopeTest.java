package dev.drover.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.List;
import org.junit.jupiter.api.Test;

class KeyScopeTest {
    private final Shards shards = new Shards(null);

    @Test
    void theSameKeyMayBeEnteredAgain() {
        shards.keyspace("orders").forKey(7L, () -> {
            assertThat(shards.forKey(7, KeyScope::current)).contains(new KeyScope("orders", "7"));
            assertThat(KeyScope.current()).contains(new KeyScope("orders", "7"));
        });
        assertThat(KeyScope.current()).isEmpty();
    }

    @Test
    void anotherKeyOrKeyspaceIsRefusedAndTheOuterScopeStays() {
        shards.keyspace("orders").forKey(7, () -> {
            assertThatIllegalStateException()
                    .isThrownBy(() -> shards.forKey(8, () -> {}))
                    .withMessageContaining("key 8 inside the scope of key 7 of orders");
            assertThatIllegalStateException()
                    .isThrownBy(() -> shards.keyspace("stock").forKey(7, () -> {}));
            assertThat(KeyScope.current()).contains(new KeyScope("orders", "7"));
        });
    }

    @Test
    void whatCouldBeTakenForNoKeyOrAnotherIsRefused() {
        for (Object key : List.of("", "a\0b", "\uD800", "x".repeat(9000), 1.0, new byte[1])) {
            assertThatIllegalArgumentException().isThrownBy(() -> shards.scope(key));
        }
        assertThatIllegalArgumentException().isThrownBy(() -> KeyScope.textOf(null));
    }
}
