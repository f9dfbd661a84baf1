package dev.drover.operations.backup;

import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.router.catalog.AdminSession;
import java.util.List;

/** Who owns which slots, by the catalog and by each shard's guard. A set of slots is the text of an int4multirange. */
record SlotBook(Sessions sessions) {
    static final String NOTHING = "{}";

    record Keyspace(int id, String name) {}

    private AdminSession home() {
        return sessions.on(0);
    }

    List<Keyspace> keyspaces() {
        return home().column("SELECT id || ' ' || name FROM drover.keyspace ORDER BY id").stream()
                .map(line -> line.split(" ", 2))
                .map(parts -> new Keyspace(Integer.parseInt(parts[0]), parts[1]))
                .toList();
    }

    String claimed(Member member, Keyspace keyspace) {
        return sessions.on(member.id())
                .value(
                        "SELECT drover.claims_under(?, ?::jsonb, ?::int4multirange)",
                        keyspace.id(),
                        mapping(keyspace),
                        given(member, keyspace));
    }

    String mapping(Keyspace keyspace) {
        return home().value("SELECT drover.describe_mapping(?)", keyspace.id());
    }

    String given(Member member, Keyspace keyspace) {
        return home().value("SELECT drover.slots_of(?, ?)", keyspace.id(), member.id());
    }

    /** Each ? of the expression is a set of slots. */
    String slots(String expression, String... sets) {
        return home().value("SELECT " + expression.replace("?", "?::int4multirange"), (Object[]) sets);
    }

    void give(Keyspace keyspace, Member member, String slots) {
        home().execute(
                        "DELETE FROM drover.slot_range WHERE (keyspace_id, shard_id) = (?, ?)",
                        keyspace.id(),
                        member.id());
        home().execute("""
                INSERT INTO drover.slot_range (keyspace_id, first_slot, last_slot, shard_id)
                SELECT ?, lower(run), upper(run) - 1, ? FROM unnest(?::int4multirange) run""", keyspace.id(), member.id(), slots);
    }
}
