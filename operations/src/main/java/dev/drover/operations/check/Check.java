package dev.drover.operations.check;

import dev.drover.operations.Gently;
import dev.drover.operations.Job;
import dev.drover.operations.Member;
import dev.drover.operations.rows.Cut;
import dev.drover.planner.SqlError;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Looks at everything in one cut, holding no lock for long. DDL or TRUNCATE can spoil what that cut shows of a table,
 * so whatever seems wrong gets a second look, with its tables locked against them, and only that counts.
 */
public final class Check {
    private static final String EXISTING =
            "SELECT name FROM unnest(?::text[]) name WHERE to_regclass(name) IS NOT NULL";

    private final DatabaseUrl catalog;
    private final Consumer<String> progress;

    public Check(DatabaseUrl catalog, Consumer<String> progress) {
        this.catalog = catalog;
        this.progress = progress;
    }

    /** The job behind {@code drover.check}. */
    public void run(Job job) {
        List<Problem> problems = Boolean.parseBoolean(job.argument("repair")) ? repair(inspect()) : inspect();
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            home.execute("""
                    WITH earlier AS (DELETE FROM drover.check_finding WHERE job_id = ?)
                    INSERT INTO drover.check_finding
                    SELECT ?, problem, shard, object, rows, detail, remedy, repaired
                    FROM json_populate_recordset(NULL::drover.check_finding, ?::json)""", job.id(), job.id(), JsonSource.MAPPER.writeValueAsString(problems));
        }
    }

    public List<Problem> inspect() {
        progress.accept("Checking rows, copies and indexes");
        List<Subject> suspects;
        try (Cut cut = Cut.take(catalog, Cut.Locks.NONE)) {
            cut.letSchemaChange();
            suspects = subjects(cut).stream()
                    .filter(subject -> seemsWrong(cut, subject))
                    .toList();
        }
        return suspects.isEmpty() ? List.of() : lookAgain(suspects);
    }

    private List<Problem> lookAgain(List<Subject> suspects) {
        progress.accept("Looking closer at what differs");
        List<String> names = suspects.stream().map(Subject::name).toList();
        try (Cut cut =
                Cut.take(catalog, locks("ACCESS SHARE", suspects.stream().flatMap(each -> each.tables().stream())))) {
            cut.letSchemaChange();
            return subjects(cut).stream()
                    .filter(subject -> names.contains(subject.name()))
                    .flatMap(subject -> subject.inspect(cut).stream())
                    .toList();
        }
    }

    /** Going back to the savepoints also gives up the subject's locks. */
    private static boolean seemsWrong(Cut cut, Subject subject) {
        cut.members().forEach(member -> cut.on(member).script("SAVEPOINT subject"));
        boolean wrong;
        try {
            wrong = !subject.inspect(cut).isEmpty();
        } catch (SqlError e) {
            wrong = true;
        }
        cut.members().forEach(member -> cut.on(member).script("ROLLBACK TO subject; RELEASE subject"));
        return wrong;
    }

    private static Cut.Locks locks(String mode, Stream<String> tables) {
        return Cut.Locks.on(mode, EXISTING, (Object) tables.distinct().toArray(String[]::new));
    }

    private static List<Subject> subjects(Cut cut) {
        List<Subject> subjects = new ArrayList<>(cut.home().jsonColumn(Owners.class, Owners.ALL));
        subjects.addAll(cut.home().jsonColumn(PlacedRows.class, PlacedRows.ALL));
        subjects.addAll(cut.home().jsonColumn(IndexEntries.class, IndexEntries.ALL));
        return subjects;
    }

    /** Makes again what follows from the rest, and returns the problems, both those repaired and those that remain. */
    public List<Problem> repair(List<Problem> found) {
        if (found.isEmpty()) {
            return found;
        }
        progress.accept("Repairing");
        Map<String, String> obstacles = new HashMap<>();
        List<Problem> problems = new ArrayList<>(found);
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            List<Member> members = Member.all(catalog, home);
            if (found.stream().anyMatch(problem -> problem.problem().equals(PlacedRows.GUARD))) {
                members.forEach(member -> guard(home, member, objects(found, PlacedRows.GUARD, member)));
                inspect().stream()
                        .filter(now -> found.stream().noneMatch(now::isLike))
                        .forEach(problems::add);
            }
            for (Member member : members) {
                List<String> copies = objects(problems, PlacedRows.COPY, member);
                try {
                    if (!copies.isEmpty()) {
                        ReferenceRepair.copy(catalog, copies, members.getFirst().name(), member.name());
                    }
                } catch (SqlError e) {
                    obstacles.put(member.name(), "The repair failed: " + e.getMessage() + ".");
                }
            }
            home.jsonColumn(IndexEntries.class, IndexEntries.ALL).stream()
                    .filter(index -> problems.stream()
                            .anyMatch(problem -> problem.object().equals(index.name())))
                    .forEach(this::repair);
        }
        List<Problem> left = inspect();
        return Stream.concat(
                        problems.stream()
                                .filter(problem -> left.stream().noneMatch(problem::isLike))
                                .map(Problem::asRepaired),
                        left.stream()
                                .map(problem -> problem.problem().equals(PlacedRows.COPY)
                                        ? problem.withRemedy(obstacles.getOrDefault(problem.shard(), problem.remedy()))
                                        : problem))
                .toList();
    }

    private void repair(IndexEntries index) {
        try (Cut cut = Cut.take(catalog, locks("SHARE", Stream.of(index.table())))) {
            cut.letSchemaChange();
            index.repair(cut);
        }
    }

    private static List<String> objects(List<Problem> problems, String kind, Member shard) {
        return problems.stream()
                .filter(problem ->
                        problem.problem().equals(kind) && shard.name().equals(problem.shard()))
                .map(Problem::object)
                .toList();
    }

    private static void guard(AdminSession home, Member member, List<String> tables) {
        try (AdminSession shard = AdminSession.open(member.url(), 0)) {
            Gently.beginWithoutDdl(home);
            String described =
                    home.value("SELECT drover.describe_tables(ARRAY(SELECT to_regclass(unnest(?::text[]))))", (Object)
                            tables.toArray(String[]::new));
            shard.script("BEGIN");
            Gently.run(shard, () -> shard.execute("SELECT drover.guard_tables(?::json, true)", described));
            shard.script("COMMIT");
            home.script("COMMIT");
        }
    }
}
