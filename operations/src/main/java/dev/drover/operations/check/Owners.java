package dev.drover.operations.check;

import dev.drover.operations.Member;
import dev.drover.operations.rows.Cut;
import java.util.ArrayList;
import java.util.List;

/** Whether each shard's guard claims the slots of a keyspace that the catalog gives it. */
record Owners(int id, String name) implements Subject {
    static final String ALL =
            "SELECT json_build_object('id', id, 'name', format('keyspace %s (%s)', name, id)) FROM drover.keyspace ORDER BY id";

    private static final String OTHER_MAPPING = """
            EXISTS (SELECT FROM drover.guarded_keyspace, CAST(? AS jsonb) listed
                    WHERE id = ? AND mapping -> 'version' >= listed -> 'version' AND mapping <> listed)""";

    /** As a multirange. */
    static String slotsOf(Cut cut, int keyspaceId, Member shard) {
        return cut.home().value("SELECT drover.slots_of(?, ?)", keyspaceId, shard.id());
    }

    /** The catalog's, of which a shard may have an older version. */
    static String mapping(Cut cut, int keyspaceId) {
        return cut.home().value("SELECT drover.describe_mapping(?)", keyspaceId);
    }

    /** SQL for "the catalog gives this row of the table to the shard". */
    static String ownedRows(Cut cut, String table, int keyspaceId, Member shard) {
        return cut.on(shard)
                .value(
                        "SELECT drover.rows_under(?::regclass, ?::jsonb, ?::int4multirange)",
                        table,
                        mapping(cut, keyspaceId),
                        slotsOf(cut, keyspaceId, shard));
    }

    @Override
    public List<String> tables() {
        return List.of();
    }

    @Override
    public List<Problem> inspect(Cut cut) {
        List<Problem> problems = new ArrayList<>();
        String mapping = mapping(cut, id);
        for (Member shard : cut.members()) {
            String given = slotsOf(cut, id, shard);
            String claimed = cut.on(shard)
                    .value("SELECT drover.claims_under(?, ?::jsonb, ?::int4multirange)", id, mapping, given);
            if (cut.on(shard).isTrue(OTHER_MAPPING, mapping, id)) {
                problems.add(disagreement(
                        shard, "Its guard has placed keys or ranges in a way that the catalog doesn't know."));
            } else if (!claimed.equals(given)) {
                String detail = cut.home().value("""
                        SELECT concat_ws(' ',
                            'It claims slots ' || drover.format_slots(claimed - given) || ', which the catalog gives to others.',
                            'It disowns slots ' || drover.format_slots(given - claimed) || ', which the catalog gives to it.')
                        FROM CAST(? AS int4multirange) claimed, CAST(? AS int4multirange) given""", claimed, given);
                problems.add(disagreement(shard, detail));
            }
        }
        return problems;
    }

    private Problem disagreement(Member shard, String detail) {
        return Problem.of(
                "ownership",
                shard.name(),
                name,
                null,
                detail,
                "If the shard went back in time, run \"drover shard repair\". If the catalog did, run"
                        + " \"drover restore catalog\".");
    }
}
