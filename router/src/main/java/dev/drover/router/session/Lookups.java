package dev.drover.router.session;

import dev.drover.planner.placement.Key;
import dev.drover.planner.placement.KeyReader;
import dev.drover.planner.placement.Shard;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.placement.Transit;
import dev.drover.planner.route.Lookup;
import dev.drover.planner.sql.Command;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Outcome;
import dev.drover.router.exec.Request;
import dev.drover.router.query.FanoutSettings;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.Row;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends a {@link Lookup} to the one shard that a global index points to. The index is read in another snapshot than the
 * row, so it is only advice: if that shard has no such row after all, the statement runs on every shard.
 */
final class Lookups {
    private record Planned(@Nullable Lookup lookup) {}

    private final Run run;
    private final Lookup lookup;
    private final ShardSet shards;
    private final Portal portal;
    private final Delivery delivery;
    private @Nullable Shard tried;
    private Outcome nothing = Dispatcher.EMPTY;

    private Lookups(Run run, Lookup lookup, ShardSet shards, Portal portal, Delivery delivery) {
        this.run = run;
        this.lookup = lookup;
        this.shards = shards;
        this.portal = portal;
        this.delivery = delivery;
    }

    /** Null unless the statement is a look-up. None is while its slots are gated, as the map may be behind. */
    static @Nullable Lookups of(Run run, ShardSet shards, Portal portal, Delivery delivery) {
        if (!run.schema().hasGlobalIndexes() || (delivery.maxRows != 0 && ShapeNotes.of(run.plan()).mayReturnRows)) {
            return null;
        }
        Lookup lookup = run.plan()
                .across(
                        run.source(),
                        Planned.class,
                        analysis -> new Planned(Lookup.of(analysis).orElse(null)))
                .lookup();
        if (lookup == null
                || run.attempt.transaction().isolation() == Command.Isolation.SERIALIZABLE
                || run.map().transits().stream()
                        .filter(Transit::gated)
                        .anyMatch(transit -> transit.keyspaceId()
                                        == lookup.keyspace().id()
                                || transit.keyspaceId() == lookup.index().keyspaceId())) {
            return null;
        }
        if (lookup.newKey() != null) {
            // A row can't enter a move's stream by an UPDATE.
            int slot = lookup.newSlot(run.map(), run.arguments());
            if (slot < 0 || run.map().isInTransit(lookup.keyspace(), slot)) {
                return null;
            }
        }
        return new Lookups(run, lookup, shards, portal, delivery);
    }

    CompletableFuture<Outcome> run() {
        int slot = lookup.entrySlot(run.arguments());
        int newSlot = lookup.newSlot(run.map(), run.arguments());
        Shard first = newSlot >= 0
                ? run.map().owner(lookup.keyspace(), newSlot)
                : slot < 0 ? run.anyShard() : ownerOfEntry(slot);
        run.lifetime.dependsOnAllOf(run.map());
        run.lifetime.touches(1);
        run.session.metering().start(run, run.map().only(first), null);
        // The shard that issued an id has its entry, and mostly its row.
        boolean guesses = slot >= 0 && lookup.index().blockWidth() > 0 && shards.contains(first);
        return Spread.announce(run, run.map().only(first), delivery)
                .thenCompose(announced -> Dispatcher.withoutPosition(
                        newSlot >= 0
                                ? tryOn(first, this::everywhere)
                                : guesses ? tryOn(first, () -> find(first)) : find(first)));
    }

    private Shard ownerOfEntry(int slot) {
        return run.map().owner(lookup.index().keyspace(), slot);
    }

    private CompletableFuture<Outcome> find(Shard shard) {
        Request request = Request.of(lookup.find().render(run.source()), run.parameters(), Formats.TEXT);
        return run.enlist(shard, Access.READ, readsAlone())
                .thenCompose(on -> run.link(on).rows(lookup.find().literals().isEmpty() ? request.prepared() : request))
                .thenCompose(rows -> {
                    Row entry = rows.getFirst();
                    if (entry.textOrNull(0) == null) {
                        return everywhere();
                    }
                    Shard owner = ownerOfEntry((int) entry.number(0));
                    if (!owner.equals(shard)) {
                        return find(owner);
                    } else if (entry.textOrNull(1) != null) {
                        return tryEach(holders(entry.text(1)));
                    } else if (!entry.isTrue(2) || !lookup.needsEntry() || mayPredateIndex()) {
                        return everywhere();
                    }
                    // Only PostgreSQL can say that the client may run the statement.
                    return tried != null
                            ? CompletableFuture.completedFuture(nothing)
                            : tryOn(
                                    shards.contains(shard) ? shard : shards.first(),
                                    () -> CompletableFuture.completedFuture(nothing));
                });
    }

    /** The key comes as the hexadecimal digits of its text, which no client's encoding can garble. */
    private List<Shard> holders(String key) {
        byte[] text = HexFormat.of().parseHex(key);
        Key read = KeyReader.comparing(lookup.keyspace().keyType())
                .ofTextFormat(text, 0, text.length, StandardCharsets.UTF_8);
        return run.map().owners(lookup.keyspace(), read).list().stream()
                .filter(shard -> !shard.equals(tried))
                .toList();
    }

    private CompletableFuture<Outcome> tryEach(List<Shard> holders) {
        return holders.isEmpty()
                ? everywhere()
                : tryOn(holders.getFirst(), () -> tryEach(holders.subList(1, holders.size())));
    }

    private boolean mayPredateIndex() {
        return run.attempt.transaction().keepsSnapshot();
    }

    private boolean readsAlone() {
        return delivery.alone && run.plan().isPure();
    }

    /** A shard on which it has changed no row needs no part in the commit. */
    private CompletableFuture<Outcome> tryOn(Shard shard, Supplier<CompletableFuture<Outcome>> ifNoRow) {
        Request request = Request.of(run.source().text(), run.parameters(), run.resultFormats());
        return run.enlist(shard, Access.READ, readsAlone())
                .thenCompose(on -> run.link(on)
                        .run(run.isReusable() ? request.prepared() : request, run.toClient())
                        .thenCompose(outcome -> {
                            if (run.mayWrite() && outcome.rows() > 0) {
                                Enlistment.wroteOn(run, on);
                            }
                            if (outcome.rows() > 0) {
                                return run.mayWrite()
                                        ? OneShard.carry(run).thenApply(carried -> outcome)
                                        : CompletableFuture.completedFuture(outcome);
                            }
                            tried = shard;
                            nothing = outcome;
                            return ifNoRow.get();
                        }));
    }

    private CompletableFuture<Outcome> everywhere() {
        run.lifetime.touches(shards.size());
        FanoutSettings.requireAllowed(run, shards.size());
        return Spread.deliver(run, portal, delivery);
    }
}
