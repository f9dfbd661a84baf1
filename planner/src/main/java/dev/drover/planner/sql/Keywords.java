package dev.drover.planner.sql;

import java.util.Set;

/** The keywords that PostgreSQL 18 doesn't allow as every kind of name. */
final class Keywords {
    private static final Set<String> RESERVED = words("""
            all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
            current_catalog current_date current_role current_time current_timestamp current_user default deferrable
            desc distinct do else end except false fetch for foreign from grant group having in initially intersect
            into lateral leading limit localtime localtimestamp not null offset on only or order placing primary
            references returning select session_user some symmetric system_user table then to trailing true union
            unique user using variadic when where window with""");

    private static final Set<String> FUNCTION_OR_TYPE_ONLY = words("""
            authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join
            left like natural notnull outer overlaps right similar tablesample verbose""");

    private static final Set<String> COLUMN_ONLY = words("""
            between bigint bit boolean char character coalesce dec decimal exists extract float greatest grouping
            inout int integer interval json json_array json_arrayagg json_exists json_object json_objectagg
            json_query json_scalar json_serialize json_table json_value least merge_action national nchar none
            normalize nullif numeric out overlay position precision real row setof smallint substring time timestamp
            treat trim values varchar xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse
            xmlpi xmlroot xmlserialize xmltable""");

    private static final Set<String> LABEL_NEEDS_AS = words("""
            array as char character create day except fetch filter for from grant group having hour intersect into
            isnull limit minute month notnull offset on order over overlaps precision returning second to union
            varying where window with within without year""");

    private Keywords() {}

    static Set<String> words(String text) {
        return Set.of(text.split("\\s+", -1));
    }

    static boolean isRestricted(String word) {
        return RESERVED.contains(word) || FUNCTION_OR_TYPE_ONLY.contains(word) || COLUMN_ONLY.contains(word);
    }

    /** Whether it can name a column, a table or an alias. */
    static boolean isColumnName(Token token) {
        return isNonReserved(token) && !isIn(FUNCTION_OR_TYPE_ONLY, token);
    }

    /** Whether it can name a function or a type. */
    static boolean isFunctionName(Token token) {
        return isNonReserved(token) && !isIn(COLUMN_ONLY, token);
    }

    static boolean isNonReserved(Token token) {
        return token.isName() && !isIn(RESERVED, token);
    }

    /** Whether it can name an output column without AS. */
    static boolean isBareLabel(Token token) {
        return token.isName() && !isIn(LABEL_NEEDS_AS, token);
    }

    static boolean isIn(Set<String> words, Token token) {
        return token.kind() == Token.Kind.WORD && words.contains(token.text());
    }
}
