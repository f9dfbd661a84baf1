package dev.drover.router.session;

import dev.drover.planner.route.Plan;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Query;
import dev.drover.planner.sql.Token;
import dev.drover.planner.sql.Utility;
import dev.drover.router.ddl.SchemaChange;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Outcome;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Runs the statements that change definitions, which every shard has, or Drover's catalog. */
final class Definitions {
    private Definitions() {}

    static boolean changesSchema(Run run) {
        Plan plan = run.plan();
        return plan.statement() instanceof Ddl
                || plan.statement() instanceof Utility.CreateAs
                || (plan.statement() instanceof Query query && query.into() != null)
                || plan.isSchemaChangeBlock()
                || plan.callsCatalog();
    }

    static CompletableFuture<Outcome> run(Run run, Portal portal, Delivery delivery) {
        Session session = run.session;
        // It takes its own locks, and other routers' DDL must not wait for it to end.
        run.lifetime.forgetPlan();
        if (run.plan().callsCatalog() && !run.plan().isSchemaChangeBlock()) {
            return catalogCall(run, portal, delivery.inTransaction());
        }
        if (run.plan().statement() instanceof Ddl ddl && ddl.outsideTransaction()) {
            Transaction transaction = session.transactionOrNull();
            boolean inBlock = (transaction != null && (transaction.explicit || transaction.anyAtWork() != null))
                    || (delivery.simple && !delivery.alone);
            if (inBlock || namesTemporaryRelation(run)) {
                // In a block, the home shard refuses it in its own words.
                Delivery atHome = inBlock ? delivery.inTransaction() : delivery;
                return run.enlist(run.map().home(), Access.READ, !inBlock)
                        .thenCompose(home -> session.dispatcher().oneShard().forward(run, home, portal, atHome));
            }
        }
        delivery.announceNoRows(session.output());
        return run.attempt
                .transaction()
                .changeSchema()
                .call(run, SchemaChange::run)
                .thenCompose(tag -> inspectTemporaries(run)
                        .thenCompose(inspected -> OnlineIndexes.fill(run))
                        .thenApply(filled -> new Outcome(tag)));
    }

    /** The relation follows ON if there is one, as in CREATE INDEX; a column may have any name. */
    private static boolean namesTemporaryRelation(Run run) {
        Set<String> temporary = run.session.kept().temporaryRelations();
        List<String> words =
                Lexer.tokens(run.source()).stream().map(Token::text).toList();
        int depth = 0;
        for (int i = words.indexOf("on") + 1; i < words.size(); i++) {
            depth += words.get(i).equals("(") ? 1 : words.get(i).equals(")") ? -1 : 0;
            boolean elsewhere =
                    i >= 2 && words.get(i - 1).equals(".") && !words.get(i - 2).startsWith("pg_temp");
            if (depth == 0 && !elsewhere && temporary.contains(words.get(i))) {
                return true;
            }
        }
        return false;
    }

    private static CompletableFuture<Outcome> catalogCall(Run run, Portal portal, Delivery delivery) {
        // It runs on the home shard alone, so this refuses it if it needs another too.
        run.plan().footprint().shards(run.map(), run.arguments());
        SchemaChanges changes = run.attempt.transaction().changeSchema();
        return changes.run(run, SchemaChange::beforeCatalogCall)
                .thenCompose(ready -> run.enlist(run.map().home(), Access.WRITE, false))
                .thenCompose(home ->
                        run.session.dispatcher().oneShard().forward(run, home, portal, delivery.withoutRowLimit()))
                .thenCompose(outcome -> {
                    run.lifetime.decideHere();
                    return changes.run(run, SchemaChange::afterCatalogCall).thenApply(done -> outcome);
                });
    }

    /** Any DDL may have made or dropped temporary relations, which only the home shard has. */
    static CompletableFuture<?> inspectTemporaries(Run run) {
        Participant home = run.attempt.transaction().on(run.map().home());
        if (home == null || !home.hasBegun()) {
            return Session.DONE;
        }
        Session session = run.session;
        return session.kept().inspect(run.link(home)).thenAccept(hasState -> {
            home.mayHoldState |= hasState || session.kept().on(home.shard()) != null;
            session.meaningChanged();
        });
    }
}
