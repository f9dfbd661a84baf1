package dev.drover.operations;

import dev.drover.router.catalog.AdminSession;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One session on each shard, opened when it is first needed. */
public final class Sessions implements AutoCloseable {
    private final List<Member> members;
    private final Map<Integer, AdminSession> open = new HashMap<>();

    public Sessions(List<Member> members) {
        this.members = members;
    }

    public List<Member> members() {
        return members;
    }

    public AdminSession on(int shardId) {
        return open.computeIfAbsent(shardId, id -> AdminSession.open(member(id).url(), 0));
    }

    public Member member(int shardId) {
        return members.stream()
                .filter(member -> member.id() == shardId)
                .findFirst()
                .orElseThrow();
    }

    @Override
    public void close() {
        open.values().forEach(AdminSession::close);
    }
}
