package dev.drover.router.session;

import dev.drover.planner.introspect.Introspection;
import dev.drover.planner.sql.Quote;
import dev.drover.planner.write.Substitution;
import dev.drover.router.exec.Access;
import dev.drover.router.exec.Futures;
import dev.drover.router.exec.Request;
import dev.drover.router.query.FanoutSettings;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Chooses the form in which a session's query on the catalogs runs. */
final class Introspections {
    static final String SHOW_INTERNALS = "drover.show_internals";

    private Introspections() {}

    /** Null if the planned statement is to run as it is. */
    static @Nullable Substitution<String> formOf(Run run) {
        Introspection forms = ShapeNotes.of(run.plan()).introspection;
        if (forms == null || run.isIntrospected || showsInternals(run::setting)) {
            return null;
        }
        return isDump(run.session.settings()) ? forms.dumped() : forms.plain();
    }

    static boolean showsInternals(Function<String, @Nullable String> settings) {
        return FanoutSettings.flag(settings, SHOW_INTERNALS, false);
    }

    /** pg_dump goes by any name that its user likes, but always starts by setting these two. */
    private static boolean isDump(SessionSettings settings) {
        return "off".equals(settings.get("synchronize_seqscans"))
                && settings.effective().get("row_security") != null;
    }

    /** The value for the statement's form. */
    static CompletableFuture<String> gather(Run run) {
        Introspection forms = ShapeNotes.of(run.plan()).introspection;
        if (forms == null || forms.sequences() == null || !isDump(run.session.settings())) {
            return CompletableFuture.completedFuture("");
        }
        Request ask = Request.of("SELECT drover.last_values(" + forms.sequences() + ")");
        return run.join(List.copyOf(run.map().shards()), Access.READ)
                .thenCompose(links ->
                        Futures.all(links.stream().map(link -> link.rows(ask)).toList()))
                .thenApply(answers -> Quote.literal(answers.stream()
                        .map(rows -> rows.getFirst().text(0))
                        .collect(Collectors.joining(", ", "[", "]"))));
    }
}
