package dev.drover.router.shadow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.drover.router.wire.FromServer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class RowDigestTest {
    @Property(tries = 2000, seed = "8")
    void sumsAreEqualJustWhenTheRowsAre(
            @ForAll @Size(max = 3) List<@IntRange(max = 3) Integer> one,
            @ForAll @Size(max = 3) List<@IntRange(max = 3) Integer> other) {
        boolean sameRows =
                one.stream().sorted().toList().equals(other.stream().sorted().toList());
        assertThat(sum(one).rows()).isEqualTo(one.size());
        assertThat(sum(one).inAnyOrder() == sum(other).inAnyOrder()).isEqualTo(sameRows);
        assertThat(sum(one).inOrder() == sum(other).inOrder()).isEqualTo(one.equals(other));
    }

    private static RowDigest.Sum sum(List<Integer> values) {
        ByteBuf frames = Unpooled.buffer().writeByte(FromServer.NO_DATA).writeInt(4);
        values.forEach(value -> frames.writeByte(FromServer.DATA_ROW)
                .writeInt(14)
                .writeShort(1)
                .writeInt(4)
                .writeInt(value));
        RowDigest digest = new RowDigest();
        digest.accept(frames);
        assertThat(frames.readerIndex()).isZero();
        return digest.take();
    }
}
