package dev.drover.router.login;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Settles whether a client's connection is encrypted, then makes way for TLS or for nothing.
 *
 * <pre>
 * TLS ClientHello                 direct TLS, which must negotiate ALPN
 * GSSENCRequest → N               at most once
 * SSLRequest    → S and TLS, or N at most once
 * anything else                   plaintext
 * </pre>
 */
final class TlsOffer extends ByteToMessageDecoder {
    private static final byte TLS_HANDSHAKE_RECORD = 0x16;

    private final @Nullable ServerTls tls;
    private boolean sslDeclined;
    private boolean gssDeclined;
    private boolean direct;

    TlsOffer(@Nullable ServerTls tls) {
        this.tls = tls;
    }

    boolean isDirect() {
        return direct;
    }

    @Override
    protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
        if (in.getByte(in.readerIndex()) == TLS_HANDSHAKE_RECORD && tls != null && !gssDeclined) {
            direct = true;
            ctx.pipeline().replace(this, null, tls.newHandler(ctx.alloc()));
            return;
        }
        if (in.readableBytes() < Integer.BYTES) {
            return;
        }
        if (in.getInt(in.readerIndex()) != Handshake.REQUEST_BYTES) {
            ctx.pipeline().remove(this);
        } else if (in.readableBytes() >= Handshake.REQUEST_BYTES) {
            answer(ctx, in, in.getInt(in.readerIndex() + Integer.BYTES));
        }
    }

    private void answer(ChannelHandlerContext ctx, ByteBuf in, int code) {
        boolean ssl = code == Handshake.SSL_REQUEST && !sslDeclined;
        boolean gss = code == Handshake.GSSENC_REQUEST && !gssDeclined;
        if (!ssl && !gss) {
            ctx.pipeline().remove(this);
            return;
        }
        if (in.skipBytes(Handshake.REQUEST_BYTES).isReadable()) {
            in.skipBytes(in.readableBytes());
            ctx.fireExceptionCaught(Handshake.violation("received unencrypted data after an encryption request"));
        } else if (ssl && tls != null) {
            ctx.writeAndFlush(ctx.alloc().buffer(1).writeByte('S'));
            ctx.pipeline().replace(this, null, tls.newHandler(ctx.alloc()));
        } else {
            sslDeclined |= ssl;
            gssDeclined |= gss;
            ctx.writeAndFlush(ctx.alloc().buffer(1).writeByte('N'));
        }
    }
}
