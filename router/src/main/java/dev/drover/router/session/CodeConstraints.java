package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.placement.ShardSet;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import java.lang.ref.WeakReference;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * SET CONSTRAINTS in a function, procedure or trigger reaches the shard that runs it alone, and no shard can be asked
 * whether it ran. So a transaction's writes that it could bear on must stay on that shard.
 */
final class CodeConstraints {
    private record State(ShardSet written, ShardSet setOn, List<String> clientModes) {}

    private State state = new State(ShardSet.ANY, ShardSet.ANY, List.of());

    /** A statement that is rerouted comes again, and hasn't run where it was first sent. */
    private State beforeLast = state;

    /** Weak, as a run holds its arguments and plan, which an idle transaction must not keep. */
    private @Nullable WeakReference<Run> last;

    static void admit(Run run, ShardSet shards, boolean alone) {
        boolean sets = run.plan().maySetConstraints();
        if (sets && shards.size() > 1) {
            throw refusal();
        }
        if (!alone && (sets || run.plan().mayWrite())) {
            Transaction transaction = run.attempt.transaction();
            transaction.codeConstraints.note(
                    run, shards.isAny() ? run.map().only(run.anyShard()) : shards, transaction.constraintModes());
        }
    }

    private void note(Run run, ShardSet shards, List<String> clientModes) {
        State before = last != null && last.refersTo(run) ? beforeLast : state;
        ShardSet written = before.written.union(shards);
        ShardSet setOn = isOverruled(before, clientModes) ? ShardSet.ANY : before.setOn;
        if ((!setOn.isAny() && setOn.union(shards).size() > 1)
                || (run.plan().mayCheckConstraints() && written.size() > 1)) {
            throw refusal();
        }
        last = new WeakReference<>(run);
        beforeLast = before;
        state = run.plan().maySetConstraints()
                ? new State(written, shards, clientModes)
                : new State(written, before.setOn, before.clientModes);
    }

    /** The client's own SET CONSTRAINTS ALL reaches every shard. Each change of its modes gives a new list. */
    @SuppressWarnings("ReferenceEquality")
    private static boolean isOverruled(State state, List<String> clientModes) {
        return !state.setOn.isAny()
                && clientModes != state.clientModes
                && !clientModes.isEmpty()
                && Parser.parse(Source.of(clientModes.getLast())) instanceof Command.SetConstraints set
                && set.constraints().isEmpty();
    }

    private static SqlError refusal() {
        return SqlError.refusal(
                "write on several shards in a transaction that runs SET CONSTRAINTS inside a function, procedure or trigger",
                "There it acts on one shard alone.",
                "Run SET CONSTRAINTS as a statement of its own, or call that code in a transaction of its own.");
    }
}
