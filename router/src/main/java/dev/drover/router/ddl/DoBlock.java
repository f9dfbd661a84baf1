package dev.drover.router.ddl;

import dev.drover.planner.SqlError;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Utility;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** A DO block that runs DDL, and so runs on every shard. */
record DoBlock(Utility.Do block, boolean standardConformingStrings) {
    private static final String OUTLINE = "drover.outline_digest()";
    private static final Pattern SETS_PASSWORD = Pattern.compile(
            "\\b(?:create|alter)\\s+(?:role|group|user(?!\\s+mapping))\\b[^;]{0,1000}\\bpassword\\b",
            Pattern.CASE_INSENSITIVE);

    void requireNoPassword() {
        if (SETS_PASSWORD.matcher(block.body()).find()) {
            throw SqlError.refusal(
                    "set a password inside a DO block",
                    "Every shard and the catalog must get the same verifier.",
                    "Create the role without a password, and run ALTER ROLE ... PASSWORD after the block.");
        }
    }

    /** The tables and views that it names in ALTER, DROP and CREATE OR REPLACE, as SQL. */
    List<String> targets() {
        if (!block.language().equals("plpgsql")) {
            return List.of();
        }
        Words words = new Words(block.body(), Lexer.tokens(block.body(), standardConformingStrings));
        List<String> targets = new ArrayList<>();
        for (int i = 0; i < words.tokens().size(); i++) {
            if ((words.at(i).is("alter")
                            || words.at(i).is("drop")
                            || words.at(i).is("replace"))
                    && (words.at(i + 1).is("table") || words.at(i + 1).is("view"))) {
                words.names(i + 2).forEach(name -> targets.add(Words.sql(name)));
            }
        }
        return targets;
    }

    /** Runs it, and refuses it if it left the shards with different relations. */
    String run(Shards shards, String sql) {
        boolean agreed = shards.agreeOn(OUTLINE);
        String tag = shards.execution().execute(shards.home(), sql).tag();
        shards.execution().execute(shards.others(), sql);
        shards.call(shards.others(), "drover.require_new_tables_empty()");
        if (agreed && !shards.agreeOn(OUTLINE)) {
            throw SqlError.refusal(
                    "run this DO block on every shard",
                    "It changed one shard's schema differently from another's.",
                    "Let its conditions read only PostgreSQL's catalogs, or run its statements one by one.");
        }
        return tag;
    }
}
