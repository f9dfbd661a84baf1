package dev.drover.planner.sql;

/** BEGIN, COMMIT, ROLLBACK and savepoints. */
final class TransactionSyntax {
    private TransactionSyntax() {}

    static Command statement(Tokens in) {
        Span span = in.source().body();
        String verb = in.next().text();
        return switch (verb) {
            case "begin" -> {
                in.acceptAny("work", "transaction");
                yield new Command.Begin(span, false, modes(in));
            }
            case "start" -> {
                in.expect("transaction");
                yield new Command.Begin(span, true, modes(in));
            }
            case "savepoint" -> new Command.Savepoint(span, in.columnName());
            case "release" -> new Command.Release(span, savepoint(in));
            default -> finish(in, span, verb);
        };
    }

    private static Command finish(Tokens in, Span span, String verb) {
        boolean commit = verb.equals("commit") || verb.equals("end");
        if ((verb.equals("commit") || verb.equals("rollback")) && in.accept("prepared")) {
            return new Command.FinishPrepared(span, commit, in.string());
        }
        in.acceptAny("work", "transaction");
        if (verb.equals("rollback") && in.accept("to")) {
            return new Command.RollbackTo(span, savepoint(in));
        }
        boolean chain = false;
        if (in.accept("and")) {
            chain = !in.accept("no");
            in.expect("chain");
        }
        return commit ? new Command.Commit(span, chain) : new Command.Rollback(span, chain);
    }

    private static String savepoint(Tokens in) {
        if (in.peek(1).isName()) {
            in.expect("savepoint");
        }
        return in.columnName();
    }

    /** The modes up to the end of the statement, with or without commas. */
    static Command.Modes modes(Tokens in) {
        Command.Isolation isolation = null;
        Boolean readOnly = null;
        Boolean deferrable = null;
        boolean more = !in.atEnd();
        while (more) {
            if (in.accept("isolation")) {
                in.expect("level");
                isolation = isolation(in);
            } else if (in.accept("read")) {
                readOnly = in.expectAny("only", "write").equals("only");
            } else {
                deferrable = !in.accept("not");
                in.expect("deferrable");
            }
            more = in.accept(",") || !in.atEnd();
        }
        return new Command.Modes(isolation, readOnly, deferrable);
    }

    private static Command.Isolation isolation(Tokens in) {
        if (in.accept("serializable")) {
            return Command.Isolation.SERIALIZABLE;
        }
        if (in.accept("repeatable")) {
            in.expect("read");
            return Command.Isolation.REPEATABLE_READ;
        }
        in.expect("read");
        return in.expectAny("committed", "uncommitted").equals("committed")
                ? Command.Isolation.READ_COMMITTED
                : Command.Isolation.READ_UNCOMMITTED;
    }
}
