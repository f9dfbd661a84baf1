package dev.drover.planner.sql;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Tells the kind of a statement that Drover passes on without parsing it. */
final class DdlSyntax {
    static final Set<String> PERSISTENCE = Keywords.words("global local temp temporary unlogged");

    private static final Set<String> MODIFIERS = Keywords.words("unique recursive trusted procedural");

    /** A kind comes before any other that is its beginning. */
    private static final List<String[]> KINDS =
            Stream.of("""
                    access method,aggregate,cast,collation,column,constraint,conversion,database,default privileges,\
                    domain,event trigger,extension,foreign data wrapper,foreign server,foreign table,function,group,\
                    index,language,large object,materialized view,operator class,operator family,operator,owned,\
                    parameter,policy,procedure,publication,role,routine,rule,schema,sequence,server,statistics,\
                    subscription,system,table,tablespace,text search configuration,text search dictionary,\
                    text search parser,text search template,transform,trigger,type,user mapping for,\
                    user mapping if,user,view""".split(",", -1)).map(kind -> kind.split(" ", -1)).toList();

    private final Tokens in;
    private final String verb;
    private String kind = "";
    private boolean temporary;
    private boolean concurrently;
    private boolean outsideTransaction;

    private DdlSyntax(Tokens in, String verb) {
        this.in = in;
        this.verb = verb;
    }

    static Ddl ddl(Tokens in) {
        String verb;
        if (in.accept("security", "label")) {
            verb = "security label";
        } else if (in.accept("analyse")) {
            verb = "analyze";
        } else {
            verb = in.expectAny(
                    "create",
                    "alter",
                    "drop",
                    "grant",
                    "revoke",
                    "comment",
                    "vacuum",
                    "analyze",
                    "cluster",
                    "reindex",
                    "checkpoint",
                    "load",
                    "reassign",
                    "import");
        }
        DdlSyntax syntax = new DdlSyntax(in, verb);
        syntax.classify();
        while (!in.atEnd()) {
            in.next();
        }
        return new Ddl(
                in.source().body(),
                verb,
                syntax.kind,
                syntax.temporary,
                syntax.concurrently,
                syntax.outsideTransaction || syntax.concurrently);
    }

    /** Reads TEMP, UNLOGGED and their like, and tells whether the relation is temporary. */
    static boolean persistence(Tokens in) {
        if (in.peek(1).is("temp") || in.peek(1).is("temporary")) {
            in.acceptAny("global", "local");
        }
        return !in.accept("unlogged") && in.acceptAny("temp", "temporary");
    }

    static boolean isTemporary(Name name) {
        return "pg_temp".equals(name.schema());
    }

    private void classify() {
        switch (verb) {
            case "create" -> create();
            case "alter" -> alter();
            case "drop" -> {
                kind = requiredKind();
                concurrently = kind.equals("index") && in.at("concurrently");
                outsideTransaction =
                        Set.of("database", "tablespace", "subscription").contains(kind);
            }
            case "grant", "revoke" -> kind = skipPast("on") ? grantedKind() : "role";
            case "comment", "security label" -> {
                in.require(skipPast("on"));
                kind = requiredKind();
            }
            case "reindex" -> reindex();
            case "cluster" -> {
                options();
                in.accept("verbose");
                outsideTransaction = in.atEnd();
            }
            case "reassign" -> kind = "owned";
            case "import" -> kind = "foreign schema";
            default -> outsideTransaction = verb.equals("vacuum");
        }
    }

    private void create() {
        in.accept("or", "replace");
        temporary = persistence(in);
        if (!in.accept("default")) {
            in.accept("constraint");
        }
        kind = requiredKind();
        concurrently = kind.equals("index") && in.at("concurrently");
        in.accept("if", "not", "exists");
        temporary |= Keywords.isColumnName(in.peek()) && isTemporary(in.qualifiedName());
        outsideTransaction = kind.equals("database") || kind.equals("tablespace");
        if (kind.equals("subscription")) {
            List<Utility.Option> options = skipPast("with") ? options() : List.of();
            outsideTransaction = !isOff(options, "connect") && !isOff(options, "create_slot");
        }
    }

    private void alter() {
        kind = requiredKind();
        switch (kind) {
            case "system" -> outsideTransaction = true;
            case "table" -> concurrently = skipPast("detach", "partition") && skipPast("concurrently");
            case "database" -> {
                in.next();
                in.acceptAny("set", "with");
                outsideTransaction = in.at("tablespace");
            }
            case "subscription" -> {
                in.next();
                outsideTransaction = in.peek(1).is("publication") && !(skipPast("with") && isOff(options(), "refresh"));
            }
            default -> {}
        }
    }

    private void reindex() {
        Utility.Option option = Utility.Option.find(options(), "concurrently");
        kind = requiredKind();
        concurrently = in.at("concurrently") || (option != null && option.isOn());
        outsideTransaction = !kind.equals("index") && !kind.equals("table");
    }

    private String grantedKind() {
        if (in.accept("all")) {
            String plural = in.expectAny("tables", "sequences", "functions", "procedures", "routines");
            return plural.substring(0, plural.length() - 1);
        }
        // A table may go by a kind's name: GRANT SELECT ON type TO r.
        boolean named =
                in.peek(1).isName() && !in.peek(1).is("to") && !in.peek(1).is("from");
        return named ? requiredKind() : "table";
    }

    private String requiredKind() {
        while (Keywords.isIn(MODIFIERS, in.peek())) {
            in.next();
        }
        for (String[] words : KINDS) {
            if (in.accept(words)) {
                String found = String.join(" ", words);
                return switch (found) {
                    case "user", "group" -> "role";
                    case "user mapping for", "user mapping if" -> "user mapping";
                    case "foreign server" -> "server";
                    default -> found;
                };
            }
        }
        throw in.unexpected();
    }

    private boolean skipPast(String... sequence) {
        while (!in.atEnd()) {
            if (in.accept(sequence)) {
                return true;
            }
            in.next();
        }
        return false;
    }

    private List<Utility.Option> options() {
        return in.at("(") ? in.listInParentheses(UtilitySyntax::option) : List.of();
    }

    private static boolean isOff(List<Utility.Option> options, String name) {
        Utility.Option option = Utility.Option.find(options, name);
        return option != null && !option.isOn();
    }
}
