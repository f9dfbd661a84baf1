package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.Catalog;
import dev.drover.router.catalog.ClusterState;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The functions with which each shard's guard knows its slots. They are made on the home shard's sealed order, outside
 * the client's transaction, before it needs them, and dropped after it.
 */
final class Keyspaces {
    private static final Logger LOG = LoggerFactory.getLogger(Keyspaces.class);

    private static final String OBEY = "SELECT drover.obey_keyspace_order(?)";

    private final Catalog catalog;
    private final Set<Integer> created = new HashSet<>();

    private record Assigned(int id) {}

    Keyspaces(Catalog catalog) {
        this.catalog = catalog;
    }

    /**
     * Gives the slots of new keyspaces to shards.
     *
     * @param spread those that don't stay on the home shard
     */
    void assign(Shards shards, List<Integer> spread) {
        for (Assigned keyspace :
                shards.atHome().read("drover.assign_slots(" + Shards.ints(spread) + ")", Assigned[].class)) {
            created.add(keyspace.id());
            String order = shards.atHome().evaluate("drover.order_keyspace(" + keyspace.id() + ")");
            shards.all().forEach(shard -> catalog.administer(shard, OBEY, order));
        }
    }

    /** @param kept the keyspaces as the transaction has left them */
    void forgetUnused(ClusterState before, ClusterState kept) {
        Set<Integer> unused = new HashSet<>(created);
        before.keyspaces().stream().map(Keyspace::id).forEach(unused::add);
        kept.keyspaces().stream().map(Keyspace::id).forEach(unused::remove);
        catalog.current().keyspaces().stream().map(Keyspace::id).forEach(unused::remove);
        for (int id : unused) {
            List<String> orders =
                    catalog.administer(before.map().home(), "SELECT drover.order_keyspace_removal(?)", id);
            for (Shard shard : before.map().shards()) {
                try {
                    orders.forEach(order -> catalog.administer(shard, OBEY, order));
                } catch (SqlError e) {
                    LOG.info(
                            "Keyspace {} leaves two unused functions on shard {}: {}",
                            id,
                            shard.name(),
                            e.getMessage());
                }
            }
        }
    }
}
