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
 * whether it ran. So a transaction's writes that meet a deferrable constraint must stay on that shard.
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
        boolean meets = run.plan().mayMeetDeferrable();
        if (sets && meets && shards.size() > 1) {
            throw refusal();
        }
        if (!alone && (sets || meets)) {
            Transaction transaction = run.attempt.transaction();
            transaction.codeConstraints.note(
                    run, shards.isAny() ? run.map().only(run.anyShard()) : shards, transaction.constraintModes());
        }
    }

    private void note(Run run, ShardSet shards, List<String> clientModes) {
        State before = last != null && last.refersTo(run) ? beforeLast : state;
        boolean meets = run.plan().mayMeetDeferrable();
        ShardSet written = meets ? before.written.union(shards) : before.written;
        ShardSet setOn = isOverruled(before, clientModes) ? ShardSet.ANY : before.setOn;
        if ((meets && isBeyond(setOn, shards)) || (run.plan().mayCheckConstraints() && isBeyond(written, shards))) {
            throw refusal();
        }
        last = new WeakReference<>(run);
        beforeLast = before;
        state = run.plan().maySetConstraints()
                ? new State(written, setOn.union(shards), clientModes)
                : new State(written, before.setOn, before.clientModes);
    }

    private static boolean isBeyond(ShardSet earlier, ShardSet shards) {
        return !earlier.isAny() && earlier.union(shards).size() > 1;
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
                "There it acts on one shard alone, and the writes meet deferrable constraints.",
                "Run SET CONSTRAINTS as a statement of its own, or call that code in a transaction of its own.");
    }
}
