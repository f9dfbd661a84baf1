package dev.drover.router.session;

import dev.drover.planner.route.Plan;
import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.schema.Schema;
import dev.drover.router.backend.Backend;
import dev.drover.router.backend.Reply;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Outcome;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Makes pg_prepared_statements show a client its own statements, and not those that others left on the connection. */
final class OwnPreparedStatements {
    private static final QualifiedName VIEW = new QualifiedName(Schema.PG_CATALOG, "pg_prepared_statements");

    private OwnPreparedStatements() {}

    static boolean areReadBy(Plan plan) {
        return plan.relations().stream().anyMatch(relation -> relation.name().equals(VIEW));
    }

    /** Puts them on the connection for the length of one query. */
    static CompletableFuture<Outcome> during(Run run, Participant on, Supplier<CompletableFuture<Outcome>> query) {
        Backend backend = on.backend();
        Map<String, ClientStatement> statements = run.session.names().namedStatements();
        on.lease.markDirty();
        backend.query("DEALLOCATE ALL", Reply.SWALLOW);
        backend.forgetAll();
        statements.forEach((name, statement) -> {
            String madeBy = statement.madeBy;
            if (madeBy != null) {
                backend.query(madeBy, Reply.SWALLOW);
            } else {
                int[] types = run.oids(on.shard()).typesToShard(statement.parameterTypes);
                backend.parse(name, statement.text(), types, Reply.SWALLOW);
                backend.sync(Reply.SWALLOW);
            }
        });
        CompletableFuture<Outcome> outcome = Futures.attempt(query);
        backend.sync(Reply.SWALLOW);
        statements.keySet().forEach(backend::closeStatement);
        return outcome;
    }
}
