package dev.drover.operations.backup;

import dev.drover.operations.DumpPrograms;
import dev.drover.operations.Member;
import dev.drover.operations.Sessions;
import dev.drover.operations.check.Check;
import dev.drover.operations.check.Problem;
import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.Reinstaller;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.login.ScramVerifier;
import dev.drover.router.login.ShardAddress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Makes a cluster of new databases, one for each shard. It never reaches the servers that the shards were on. */
public final class Restore {
    private final DatabaseUrl catalog;
    private final Map<String, ShardAddress> addresses;
    private final Consumer<String> progress;

    /** The login, which becomes the admin's, is at the new home shard. The addresses are by shard's name. */
    public Restore(DatabaseUrl catalog, Map<String, ShardAddress> addresses, Consumer<String> progress) {
        this.catalog = catalog;
        this.addresses = addresses;
        this.progress = progress;
    }

    /** Fills empty databases, and returns what a check then finds. */
    public List<Problem> from(Archive archive, IntFunction<Optional<Path>> finder) throws IOException {
        Manifest manifest = archive.manifest();
        requireEveryShard(manifest.shards().stream().map(Manifest.Shard::name).toList());
        progress.accept("Comparing the checksums of backup " + manifest.name());
        archive.verify(manifest.files());
        DumpPrograms programs = DumpPrograms.find(finder, manifest.dumpVersion(), "this restore", Backup.PROGRAMS_HINT);
        List<Member> members = new ArrayList<>();
        List<Loader> loaders = new ArrayList<>();
        for (Manifest.Shard shard : manifest.shards()) {
            members.add(member(shard.id(), shard.name()));
            loaders.add(new Loader(archive, shard, members.getLast().url(), programs));
            loaders.getLast().requireFitTarget();
        }
        try (Sessions sessions = new Sessions(members)) {
            requireOwnServers(sessions);
        }
        progress.accept("Loading " + members.size() + (members.size() == 1 ? " shard" : " shards"));
        load(loaders);
        try (Sessions sessions = new Sessions(members)) {
            setAdminPassword(sessions);
            settle(sessions);
        }
        List<Problem> problems =
                new ArrayList<>(refresh(catalog, loaders.getFirst().filledViews(), progress));
        problems.addAll(new Check(catalog, progress).inspect());
        return problems;
    }

    /** The same for databases that have all been recovered to one restore point. */
    public List<Problem> recovered() {
        List<Member> members;
        String cluster;
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            Installer.requireFormat(home);
            cluster = home.value(Backup.CLUSTER);
            List<Member> former = Member.all(catalog, home);
            requireEveryShard(former.stream().map(Member::name).toList());
            members = former.stream()
                    .map(shard -> member(shard.id(), shard.name()))
                    .toList();
        }
        try (Sessions sessions = new Sessions(members)) {
            for (Member member : members) {
                AdminSession shard = sessions.on(member.id());
                OneShard.requireIsShard(shard, member, cluster);
                if (OneShard.hasRouters(shard)) {
                    throw SqlError.of(SqlState.OBJECT_IN_USE, "routers are connected to " + member.url())
                            .with(
                                    SqlError.HINT,
                                    "Name the recovered servers, and start no router on them before this has run.");
                }
            }
            settle(sessions);
        }
        return new Check(catalog, progress).inspect();
    }

    private Member member(int id, String name) {
        return new Member(id, name, catalog.at(Objects.requireNonNull(addresses.get(name))));
    }

    private void requireEveryShard(List<String> names) {
        if (!addresses.keySet().equals(Set.copyOf(names))) {
            throw SqlError.of(
                            SqlState.INVALID_PARAMETER_VALUE,
                            "give one --shard NAME=URL for each of " + String.join(", ", names))
                    .with(SqlError.HINT, "\"drover restore shard\" restores one alone.");
        }
    }

    private static void requireOwnServers(Sessions sessions) {
        Set<String> servers = new HashSet<>();
        for (Member member : sessions.members()) {
            if (!servers.add(sessions.on(member.id()).value("SELECT extract(epoch FROM pg_postmaster_start_time())"))) {
                throw SqlError.refusal(
                        "restore shard " + member.name() + " to another shard's server",
                        "Each role would be created twice there.",
                        "Give each shard a PostgreSQL server of its own.");
            }
        }
    }

    private void load(List<Loader> loaders) {
        List<CompletableFuture<Void>> loads = loaders.stream()
                .map(loader -> CompletableFuture.runAsync(
                        () -> {
                            try {
                                loader.load(this::forgetFormerServers);
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        },
                        Thread.ofPlatform().daemon()::start))
                .toList();
        try {
            CompletableFuture.allOf(loads.toArray(CompletableFuture<?>[]::new)).join();
        } catch (CompletionException e) {
            progress.accept("The databases are half filled. Drop them and create them again before another try.");
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** A catalog that still named one of them could write to the cluster that the backup was taken of, or remove its backups. */
    private void forgetFormerServers(AdminSession shard) {
        shard.script(
                "DELETE FROM drover.catalog_copy; DELETE FROM drover.standing_note; INSERT INTO drover.standing_note DEFAULT VALUES");
        if (shard.isTrue("drover.is_home()")) {
            shard.script("""
                    DELETE FROM drover.replica; DELETE FROM drover.router; DELETE FROM drover.in_doubt_report;
                    DELETE FROM drover.shadow_run; DELETE FROM drover.backup_record;
                    UPDATE drover.shard_primary SET (generation, system, timeline, stamp) = (DEFAULT, DEFAULT, DEFAULT, DEFAULT);
                    UPDATE drover.shard SET port = -id""");
            addresses.forEach((name, address) -> setAddress(shard, name, address));
        }
    }

    static void setAddress(AdminSession home, String name, ShardAddress address) {
        home.execute(
                "UPDATE drover.shard SET (host, port, database, sslmode, sslrootcert) = (?, ?, ?, ?, ?) WHERE name = ?",
                address.host(),
                address.port(),
                address.database(),
                address.sslMode().keyword(),
                address.sslRootCert(),
                name);
    }

    /** It stays the one that the new servers know, with one verifier on all of them. */
    private void setAdminPassword(Sessions sessions) {
        String password = catalog.password();
        if (password != null) {
            String verifier = ScramVerifier.of(password).format();
            sessions.members()
                    .forEach(member -> Reinstaller.setVerifier(sessions.on(member.id()), catalog.role(), verifier));
            sessions.on(0).execute("SELECT drover.set_verifier(?::name, ?)", catalog.role(), verifier);
        }
    }

    private void settle(Sessions sessions) {
        progress.accept("Ending the moves that were under way");
        for (Member member : sessions.members()) {
            sessions.on(member.id()).script("BEGIN");
            forgetFormerServers(sessions.on(member.id()));
            sessions.on(member.id()).script("COMMIT");
        }
        new Settlement(sessions).all();
        sessions.on(0).execute("UPDATE drover.cluster SET format = ?", Installer.FORMAT);
    }

    /** Through a router. One that reads a view which is still empty goes to the end of the line. Returns those that stay empty. */
    static List<Problem> refresh(DatabaseUrl catalog, List<String> views, Consumer<String> progress) {
        if (views.isEmpty()) {
            return List.of();
        }
        List<Problem> problems = new ArrayList<>();
        progress.accept("Refreshing materialized views");
        try (Router router = Router.start(RouterConfig.of(catalog));
                AdminSession session = router.openSession()) {
            Deque<String> waiting = new ArrayDeque<>(views);
            for (int failures = 0; !waiting.isEmpty(); ) {
                String view = waiting.poll();
                try {
                    session.script("REFRESH MATERIALIZED VIEW " + view);
                    failures = 0;
                } catch (SqlError e) {
                    if (++failures > waiting.size()) {
                        problems.add(Problem.of(
                                "empty view",
                                null,
                                view,
                                null,
                                "It could not be refreshed: " + e.getMessage() + ".",
                                "Mend that, and run REFRESH MATERIALIZED VIEW."));
                    } else {
                        waiting.add(view);
                    }
                }
            }
        }
        return problems;
    }
}
