package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.placement.Keyspace;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.schema.Distribution;
import dev.drover.planner.schema.Relation;
import dev.drover.planner.schema.Schema;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Name;
import dev.drover.planner.sql.Span;
import dev.drover.planner.sql.Token;
import dev.drover.router.backend.Settings;
import dev.drover.router.catalog.ClusterState;
import dev.drover.router.exec.Request;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Keeps a session's {@link PlanContext} in step with the schema, its settings and its temporary relations. */
final class PlanContexts {
    private static final Request SCHEMAS = Request.of("SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))");

    private final Session session;
    private @Nullable PlanContext context;
    private @Nullable ClusterState ofCluster;
    private @Nullable Settings ofSettings;
    private Set<String> ofTemporaries = Set.of();
    private @Nullable SqlError scopeFault;
    private List<String> privatePath = List.of();
    private @Nullable Object privatePathUnder;

    PlanContexts(Session session) {
        this.session = session;
    }

    /** Null if the search path must be loaded first. */
    @Nullable
    PlanContext known(ClusterState cluster) {
        SessionSettings settings = session.settings();
        Set<String> temporaries = session.kept().temporaryRelations();
        if (cluster == ofCluster && settings.effective() == ofSettings && temporaries == ofTemporaries) {
            return context;
        }
        List<String> path = session.hasPrivateSchema()
                ? (session.meaning().equals(privatePathUnder) ? privatePath : null)
                : session.worker().searchPaths().find(key(cluster));
        if (path == null) {
            return null;
        }
        scopeFault = null;
        PlanContext next = new PlanContext(cluster.schema(), settings.currentRole(), path, temporaries, null);
        Keyspace scope = settings.scopeKey() == null ? null : keyspace(next);
        if (scope != null) {
            next = new PlanContext(cluster.schema(), settings.currentRole(), path, temporaries, scope);
        }
        ofCluster = cluster;
        ofSettings = settings.effective();
        ofTemporaries = temporaries;
        // Prepared statements keep their plans for as long as this stays the same object.
        context = next.equals(context) ? context : next;
        return context;
    }

    private SearchPaths.Key key(ClusterState cluster) {
        SessionSettings settings = session.settings();
        String setting = Objects.requireNonNullElse(settings.get("search_path"), "");
        return new SearchPaths.Key(cluster.epoch(), cluster.schema().version(), settings.currentRole(), setting);
    }

    CompletableFuture<?> load(Run run) {
        SearchPaths.Key key = key(session.cluster());
        Object meaning = session.meaning();
        boolean isPrivate = session.hasPrivateSchema();
        return session.inquiries().ask(run, link -> link.rows(SCHEMAS)).thenAccept(rows -> {
            List<String> path = rows.stream().map(row -> row.text(0)).toList();
            if (isPrivate) {
                privatePath = path;
                privatePathUnder = meaning;
            } else {
                session.worker().searchPaths().add(key, path);
            }
        });
    }

    private @Nullable Keyspace keyspace(PlanContext unscoped) {
        Schema schema = unscoped.schema();
        String table = session.settings().get("drover.keyspace");
        if (table == null || table.isEmpty()) {
            if (schema.declaredKeyspaces().size() == 1) {
                return schema.declaredKeyspaces().getFirst();
            }
            scopeFault = SqlError.of(
                            SqlState.INVALID_PARAMETER_VALUE,
                            "drover.key is set, and there are "
                                    + schema.declaredKeyspaces().size() + " keyspaces")
                    .with(SqlError.HINT, "Set drover.keyspace to the name of one of the key's tables.");
            return null;
        }
        List<String> parts = Lexer.tokens(table, true).stream()
                .filter(token -> token.kind() != Token.Kind.PUNCTUATION)
                .map(Token::text)
                .toList();
        Relation relation = parts.isEmpty() ? null : unscoped.names().relation(new Name(new Span(0, 0), parts));
        if (relation != null && relation.distribution() instanceof Distribution.Distributed distributed) {
            return distributed.keyspace();
        }
        scopeFault = SqlError.of(
                SqlState.INVALID_PARAMETER_VALUE,
                "drover.keyspace names \"" + table + "\", which is no distributed table");
        return null;
    }

    /** A scope that names no keyspace is an error only once it matters, since its two settings come one by one. */
    void requireKeyspace(Plan plan) {
        if (scopeFault != null && !plan.footprint().parts().isEmpty()) {
            throw scopeFault;
        }
    }
}
