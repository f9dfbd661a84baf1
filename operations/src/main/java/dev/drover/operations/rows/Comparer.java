package dev.drover.operations.rows;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.catalog.AdminSession;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** Compares rows on two shards by counts and checksums. Only those travel, one of each for a group. */
public final class Comparer {
    private static final int LOCK_ATTEMPTS = 600;

    /** The groups in which the two shards differ, and how many rows each has in them. */
    public record Difference(Rows rows, List<Integer> groups, long leftCount, long rightCount) {}

    public record Sum(long count, BigInteger checksum) {
        static final Sum NONE = new Sum(0, BigInteger.ZERO);

        public Sum plus(Sum other) {
            return new Sum(count + other.count, checksum.add(other.checksum));
        }
    }

    private Comparer() {}

    /** Each session has {@link Rows#SETTINGS}, and is in a repeatable-read transaction with the snapshot to compare. */
    public static List<Difference> compare(AdminSession left, AdminSession right, List<Rows> tables) {
        List<Difference> differences = new ArrayList<>();
        for (Rows rows : tables) {
            CompletableFuture<Map<Integer, Sum>> rightSums =
                    CompletableFuture.supplyAsync(() -> sums(right, rows), Thread.ofVirtual()::start);
            Map<Integer, Sum> leftSums = sums(left, rows);
            try {
                difference(rows, leftSums, rightSums.join()).ifPresent(differences::add);
            } catch (CompletionException e) {
                throw e.getCause() instanceof SqlError cause ? cause : e;
            }
        }
        return differences;
    }

    public static Optional<Difference> difference(Rows rows, Map<Integer, Sum> left, Map<Integer, Sum> right) {
        TreeSet<Integer> groups = new TreeSet<>(left.keySet());
        groups.addAll(right.keySet());
        groups.removeIf(group -> left.getOrDefault(group, Sum.NONE).equals(right.getOrDefault(group, Sum.NONE)));
        List<Integer> differing = List.copyOf(groups);
        return groups.isEmpty()
                ? Optional.empty()
                : Optional.of(new Difference(rows, differing, count(left, differing), count(right, differing)));
    }

    private static long count(Map<Integer, Sum> sums, List<Integer> groups) {
        return groups.stream()
                .mapToLong(group -> sums.getOrDefault(group, Sum.NONE).count())
                .sum();
    }

    /** By group. The session is as for {@link #compare}. */
    public static Map<Integer, Sum> sums(AdminSession shard, Rows rows) {
        shard.script("SET LOCAL lock_timeout = '1s'; SET LOCAL enable_seqscan = off; SAVEPOINT unlocked");
        Pages pages = unlocking(shard, () -> Pages.of(shard, rows.table()));
        Map<Integer, Sum> sums = new HashMap<>();
        for (var run = pages.next(Pages.RUN_BYTES); run.isPresent(); run = pages.next(Pages.RUN_BYTES)) {
            String query = "SELECT concat_ws(' ', " + rows.group() + ", count(*), sum(hashtextextended(ROW("
                    + rows.columns() + ")::text COLLATE \"C\", 0)))"
                    + rows.within(run.get().condition()) + " GROUP BY " + rows.group();
            for (String line : unlocking(shard, () -> shard.column(query))) {
                String[] fields = line.split(" ", 3);
                sums.merge(
                        Integer.valueOf(fields[0]),
                        new Sum(Long.parseLong(fields[1]), new BigInteger(fields[2])),
                        Sum::plus);
            }
        }
        shard.script("RELEASE unlocked");
        return sums;
    }

    /** Going back to a savepoint gives up the table's lock, and keeps the snapshot. */
    private static <T> T unlocking(AdminSession shard, Supplier<T> read) {
        for (int attempt = 1; ; attempt++) {
            try {
                T result = read.get();
                shard.script("ROLLBACK TO unlocked");
                return result;
            } catch (SqlError e) {
                if (!e.is(SqlState.LOCK_NOT_AVAILABLE) || attempt == LOCK_ATTEMPTS) {
                    throw e;
                }
                shard.script("ROLLBACK TO unlocked");
            }
        }
    }
}
