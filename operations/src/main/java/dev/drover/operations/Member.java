package dev.drover.operations;

import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.failover.Listing;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ShardAddress;
import java.util.List;
import java.util.function.BiFunction;
import tools.jackson.databind.JsonNode;

/** A shard, and the routers' login there. */
public record Member(int id, String name, DatabaseUrl url) {
    /** Every shard, the home shard first. */
    public static List<Member> all(DatabaseUrl catalog, AdminSession home) {
        return home.column("SELECT to_json(s) FROM drover.shard s ORDER BY id").stream()
                .map(JsonSource.MAPPER::readTree)
                .map(row -> of(row, catalog, catalog::atShard))
                .toList();
    }

    /** From a row of drover.shard. {@code login} says how to reach any but the home shard. */
    public static Member of(JsonNode row, DatabaseUrl catalog, BiFunction<Integer, ShardAddress, DatabaseUrl> login) {
        int id = row.get("id").asInt();
        ShardAddress address =
                JsonSource.MAPPER.treeToValue(row, Listing.Address.class).reachable();
        return new Member(id, row.get("name").asString(), id == 0 ? catalog : login.apply(id, address));
    }
}
