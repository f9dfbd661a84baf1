package dev.drover.router.ddl;

import java.util.List;

/**
 * DDL that locked a table on one shard would deadlock with each transaction that has used it on another and comes to
 * that one next. Once the change is announced no transaction starts to use it, so it is enough to let those finish.
 */
final class TableUsers {
    private TableUsers() {}

    /** @param names as SQL */
    static void await(Shards shards, List<String> names) {
        if (!names.isEmpty() && !shards.others().isEmpty()) {
            shards.call(shards.all(), "drover.await_users(" + Shards.relations(names) + ")");
        }
    }
}
