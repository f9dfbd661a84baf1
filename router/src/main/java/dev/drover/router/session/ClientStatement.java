package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.route.Plan;
import dev.drover.planner.route.PlanContext;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Ddl;
import dev.drover.planner.sql.Parser;
import dev.drover.planner.sql.Source;
import dev.drover.router.exec.Description;
import java.lang.ref.SoftReference;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A statement as a client gave it, by Parse, PREPARE or in a simple Query, with what has been learnt about it. */
final class ClientStatement {
    static final int[] NO_TYPES = {};

    /** PostgreSQL fixes these when it parses, so another client's prepared statement would hold a stale time. */
    private static final Pattern MOMENT = Pattern.compile("(?i)\\b(now|today|tomorrow|yesterday)\\b");

    private static final String[] COMMAND_WORDS = ("abort begin close commit deallocate declare discard end execute"
                    + " fetch listen move notify prepare release reset rollback savepoint set show start unlisten")
            .split(" ");

    /** Null for an empty statement. */
    final @Nullable Source source;

    final boolean isNamed;

    /** As declared, until PostgreSQL has resolved them. */
    int[] parameterTypes;

    /** What the client was told or may assume, and the {@link Session#meaning()} under which that was true. */
    @Nullable
    Description description;

    @Nullable
    Object describedUnder;

    /** The PREPARE that made it, if one did. */
    @Nullable
    String madeBy;

    private final String sentText;
    /** The plan cache has a limit, which idle clients must not undo by holding what it has dropped. */
    private @Nullable SoftReference<Planned> planned;

    private boolean classified;
    private @Nullable Command command;
    private @Nullable Boolean namesAMoment;
    private @Nullable Boolean ownsItsParameters;

    private record Planned(Plan plan, PlanContext context) {}

    ClientStatement(String sentText, @Nullable Source source, int[] parameterTypes, boolean isNamed) {
        this.sentText = sentText;
        this.source = source;
        this.parameterTypes = parameterTypes;
        this.isNamed = isNamed;
    }

    static ClientStatement unnamed(String sentText, @Nullable Source source, int[] parameterTypes) {
        return new ClientStatement(sentText, source, parameterTypes, false);
    }

    static ClientStatement internal(Source source, int[] parameterTypes) {
        return unnamed("", source, parameterTypes);
    }

    /** The statement if it is one about the session, which needs no plan; else null. */
    @Nullable
    Command commandOrNull() {
        if (!classified) {
            classified = true;
            try {
                command = source != null && startsLikeCommand(source) && Parser.parse(source) instanceof Command parsed
                        ? parsed
                        : null;
            } catch (SqlError raisedAgainByThePlanner) {
                command = null;
            }
        }
        return command;
    }

    String text() {
        return source == null ? "" : source.text();
    }

    @Nullable
    Plan planUnder(PlanContext context) {
        Planned known = planned == null ? null : planned.get();
        return known != null && known.context == context ? known.plan : null;
    }

    void keep(Plan plan, PlanContext context) {
        planned = new SoftReference<>(new Planned(plan, context));
    }

    void forgetPlan() {
        planned = null;
    }

    boolean hasAllTypes() {
        return parameterTypes.length == parameterCount()
                && Arrays.stream(parameterTypes).noneMatch(type -> type == 0);
    }

    void resolveTypes(int[] resolved) {
        if (!Arrays.equals(resolved, parameterTypes)) {
            parameterTypes = resolved;
            forgetPlan();
        }
    }

    void describedAs(Description told, Object meaning) {
        description = told;
        describedUnder = meaning;
        resolveTypes(told.parameterTypes());
    }

    private static boolean startsLikeCommand(Source source) {
        String text = source.text();
        int start = source.body().start();
        int end = start;
        while (end < text.length() && Character.isLetter(text.charAt(end))) {
            end++;
        }
        for (String word : COMMAND_WORDS) {
            if (word.length() == end - start && text.regionMatches(true, start, word, 0, word.length())) {
                return true;
            }
        }
        return false;
    }

    int parameterCount() {
        return Math.max(
                parameterTypes.length, source == null || ownsItsParameters(source) ? 0 : source.parameterCount());
    }

    /** In PREPARE, and in the body of a function being defined, {@code $1} is not the statement's. */
    private boolean ownsItsParameters(Source text) {
        if (ownsItsParameters == null) {
            boolean defines = text.text().regionMatches(true, text.body().start(), "create", 0, "create".length());
            ownsItsParameters = text.parameterCount() > 0
                    && (commandOrNull() instanceof Command.Prepare || (defines && Parser.parse(text) instanceof Ddl));
        }
        return ownsItsParameters;
    }

    /** Whether one prepared statement on a shard can stand for this text, whoever parsed it and when. */
    boolean isTimeless() {
        if (namesAMoment == null) {
            namesAMoment = source != null && namesAMoment(source);
        }
        return !namesAMoment;
    }

    private static boolean namesAMoment(Source source) {
        for (int i = 0; i < source.literalCount(); i++) {
            if (!source.literalKind(i).isInteger()
                    && MOMENT.matcher(source.literalText(i)).find()) {
                return true;
            }
        }
        return false;
    }

    /** Makes an error's position count from the start of the text that the client sent. */
    SqlError locate(SqlError error) {
        String position = error.fields().get(SqlError.POSITION);
        if (position == null || source == null || source.offset() == 0 || sentText.isEmpty()) {
            return error;
        }
        int before = sentText.codePointCount(0, source.offset());
        return error.with(SqlError.POSITION, Integer.toString(Integer.parseInt(position) + before));
    }
}
