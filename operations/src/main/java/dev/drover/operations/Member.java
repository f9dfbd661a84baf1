package dev.drover.operations;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import dev.drover.router.login.SslMode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A shard, and the routers' login there. */
public record Member(int id, String name, DatabaseUrl url) {
    private record Row(
            int id,
            String name,
            String host,
            int port,
            String database,
            String sslmode,
            @Nullable String sslrootcert) {
        Member member(DatabaseUrl catalog) {
            ShardAddress address = new ShardAddress(host, port, database, SslMode.parse(sslmode), sslrootcert);
            return new Member(id, name, id == 0 ? catalog : catalog.atShard(id, address));
        }
    }

    /** Every shard, the home shard first. */
    public static List<Member> all(DatabaseUrl catalog, AdminSession home) {
        return home
                .column(
                        "SELECT json_build_object('id', id, 'name', name, 'host', host, 'port', port, 'database', database,"
                                + " 'sslmode', sslmode, 'sslrootcert', sslrootcert) FROM drover.shard ORDER BY id")
                .stream()
                .map(json -> JsonSource.MAPPER.readValue(json, Row.class).member(catalog))
                .toList();
    }
}
