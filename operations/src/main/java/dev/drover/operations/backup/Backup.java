package dev.drover.operations.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.drover.operations.DumpPrograms;
import dev.drover.operations.Member;
import dev.drover.operations.ServerCheck;
import dev.drover.operations.rows.Cut;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.router.resource.SqlFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Runs one pg_dump for each shard, all at once and on the snapshots of one cut. */
public final class Backup {
    static final String CLUSTER = "SELECT drover.cluster_identity()";
    static final String PROGRAMS_HINT = "Install them on this host, or name their folder with --pg-bin.";

    /** pg_dump locks them too, but later: by then a TRUNCATE or a rewrite could have emptied them for its snapshot. */
    private static final Cut.Locks TABLES =
            Cut.Locks.on("ACCESS SHARE", "SELECT relation FROM drover.outline WHERE relkind IN ('r', 'p')");

    private static final Duration POLL = Duration.ofMillis(20);

    private final DatabaseUrl catalog;
    private final IntFunction<Optional<Path>> finder;
    private final @Nullable String encrypt;
    private final Consumer<String> progress;

    /** The backup that was made, and the names of the older ones that were removed. */
    public record Result(Path folder, Manifest manifest, List<String> removed) {}

    /** Each file goes through {@code encrypt}, a shell command, before it is stored. */
    public Backup(
            DatabaseUrl catalog,
            IntFunction<Optional<Path>> finder,
            @Nullable String encrypt,
            Consumer<String> progress) {
        this.catalog = catalog;
        this.finder = finder;
        this.encrypt = encrypt;
        this.progress = progress;
    }

    /** Adds a backup to a folder of them, and then keeps only so many. */
    public Result into(Path root, int keep) throws IOException {
        try (AdminSession home = AdminSession.open(catalog, 0)) {
            Installer.requireFormat(home);
        }
        try (Shelf shelf = new Shelf(root)) {
            Manifest manifest = write(shelf);
            byte[] json = JsonSource.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsBytes(manifest);
            store(shelf.draft().resolve(Manifest.FILE), new ByteArrayInputStream(json));
            Path folder = shelf.publish();
            try (AdminSession home = AdminSession.open(catalog, 0)) {
                home.execute(
                        "INSERT INTO drover.backup_record VALUES (?, ?, ?::timestamptz, DEFAULT, ?, ?)",
                        manifest.name(),
                        folder.toString(),
                        manifest.cutAt(),
                        manifest.bytes(),
                        manifest.encrypted());
                // A restored copy has the same identity as its original, whose backups it must leave alone.
                Set<String> own = Set.copyOf(home.column("SELECT name FROM drover.backup_record"));
                return new Result(folder, manifest, shelf.keepNewest(keep, own));
            }
        }
    }

    private Manifest write(Shelf shelf) throws IOException {
        progress.accept("Taking a consistent cut");
        List<Child> dumps = new ArrayList<>();
        try (Cut cut = Cut.take(catalog, TABLES)) {
            AdminSession home = cut.home();
            int newest = cut.members().stream()
                    .mapToInt(member -> ServerCheck.major(cut.on(member)))
                    .max()
                    .orElseThrow();
            DumpPrograms programs = DumpPrograms.find(finder, newest, "a backup", PROGRAMS_HINT);
            String roles = Images.roles(home);
            List<String> states = new ArrayList<>();
            for (Member member : cut.members()) {
                dumps.add(startDump(programs, member, cut.on(member).value("SELECT pg_export_snapshot()")));
                String slots = home.value(
                        "SELECT coalesce(json_object_agg(id, drover.slots_of(id, ?)), '{}') FROM drover.keyspace",
                        member.id());
                states.add(cut.on(member).value(SqlFile.read(Backup.class, "state.sql"), roles, slots));
            }
            awaitSchemas(cut, dumps);
            progress.accept("Dumping " + dumps.size() + (dumps.size() == 1 ? " shard" : " shards"));
            List<CompletableFuture<Manifest.Shard>> parts = new ArrayList<>();
            for (Member member : cut.members()) {
                Child dump = dumps.get(parts.size());
                String state = states.get(parts.size());
                parts.add(CompletableFuture.supplyAsync(
                        () -> writePart(shelf.draft(), member, cut.on(member), dump, state),
                        Thread.ofPlatform().daemon()::start));
            }
            List<Manifest.Shard> shards = awaitAll(parts, dumps);
            return new Manifest(
                    Manifest.FORMAT,
                    Installer.FORMAT,
                    shelf.name(),
                    home.value(CLUSTER),
                    home.value("SELECT to_json(now()) #>> '{}'"),
                    home.number("SELECT epoch FROM drover.cluster"),
                    home.value("SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'drover'"),
                    encrypt != null,
                    version(programs, catalog),
                    shards);
        } finally {
            dumps.forEach(Child::close);
        }
    }

    static int version(DumpPrograms programs, DatabaseUrl login) throws IOException {
        try (Child program = Child.start("pg_dump", programs.command("pg_dump", login, List.of("--version")))) {
            String text = new String(program.output().readAllBytes(), UTF_8);
            program.awaitSuccess();
            return Integer.parseInt(text.replaceFirst("(?s)\\D*(\\d+).*", "$1"));
        }
    }

    private static Child startDump(DumpPrograms programs, Member member, String snapshot) throws IOException {
        List<String> arguments = List.of(
                "--no-password",
                "--format=custom",
                "--encoding=UTF8",
                "--snapshot=" + snapshot,
                "--lock-wait-timeout=60s",
                "--exclude-schema=drover",
                "--no-publications",
                "--no-subscriptions");
        return Child.start("pg_dump of shard " + member.name(), programs.command("pg_dump", member.url(), arguments));
    }

    /** Definitions are printed as they are now, not as in the snapshot. pg_dump has read all when it begins to write. */
    private static void awaitSchemas(Cut cut, List<Child> dumps) throws IOException {
        for (Child dump : dumps) {
            while (dump.output().available() == 0 && dump.isRunning()) {
                cut.keepSchemaStill();
                LockSupport.parkNanos(POLL.toNanos());
            }
        }
        cut.letSchemaChange();
    }

    /** The first failure stops the other dumps. */
    private static List<Manifest.Shard> awaitAll(List<CompletableFuture<Manifest.Shard>> parts, List<Child> dumps) {
        CompletableFuture<Throwable> firstFailure = new CompletableFuture<>();
        CompletableFuture.allOf(parts.stream()
                        .map(part -> part.handle((done, failure) -> {
                            if (failure != null && firstFailure.complete(failure)) {
                                dumps.forEach(Child::close);
                            }
                            return part;
                        }))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
        if (firstFailure.isDone()) {
            throw firstFailure.join().getCause() instanceof RuntimeException cause
                    ? cause
                    : new CompletionException(firstFailure.join());
        }
        return parts.stream().map(CompletableFuture::join).toList();
    }

    /** A file's name has the shard's id too, for file systems that ignore case. */
    private Manifest.Shard writePart(Path folder, Member member, AdminSession shard, Child dump, String state) {
        String stem = member.id() + "-" + member.name();
        try {
            Manifest.File stateFile = encode(folder, stem + ".state", new ByteArrayInputStream(state.getBytes(UTF_8)));
            Manifest.File dumpFile = encode(folder, stem + ".dump", dump.output());
            dump.awaitSuccess();
            return new Manifest.Shard(
                    member.id(),
                    member.name(),
                    member.url().toString(),
                    ServerCheck.major(shard),
                    Loader.collation(shard),
                    dumpFile,
                    stateFile);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Manifest.File encode(Path folder, String name, InputStream plain) throws IOException {
        if (encrypt == null) {
            return store(folder.resolve(name), plain);
        }
        try (Child cipher = Child.start("Encrypting " + name, Child.shell(encrypt))) {
            CompletableFuture<Boolean> fed = cipher.feed(plain);
            Manifest.File file = store(folder.resolve(name + ".enc"), cipher.output());
            cipher.awaitSuccess();
            if (!fed.join() || file.bytes() == 0) {
                throw new IOException(
                        "the encrypting command must read all of its standard input, and write to its standard output");
            }
            return file;
        }
    }

    private static Manifest.File store(Path path, InputStream bytes) throws IOException {
        try (FileChannel channel = FileChannel.open(path, CREATE_NEW, WRITE)) {
            Manifest.File file =
                    Archive.measure(path.getFileName().toString(), bytes, Channels.newOutputStream(channel));
            channel.force(true);
            return file;
        }
    }
}
