package dev.drover.server.dev;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What a dev cluster keeps, locked while it runs.
 *
 * <pre>
 * password  shards  names  lock
 * s1/data  s1/port  s1/server.log
 * </pre>
 */
final class DevFolder implements AutoCloseable {
    private static final int PASSWORD_BYTES = 16;

    private final Path path;
    private final FileChannel lock;

    DevFolder(Path path) throws IOException {
        this.path = Files.createDirectories(path);
        this.lock = FileChannel.open(path.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw new IOException("another drover dev is using " + path + ". Stop it, or choose another --dir.");
        }
    }

    /** A shard may be called "password", as one of the files here is. */
    Path shard(String name) {
        return path.resolve(name.matches("s\\d+") ? name : "shard-" + name);
    }

    /** The shards' names: those that the cluster has once it is complete, and until then s1, s2 and so on. */
    List<String> shardNames(Optional<Integer> asked, int byDefault) throws IOException {
        Optional<Integer> existing = major().isPresent() ? read("shards").map(Integer::valueOf) : Optional.empty();
        int count = existing.or(() -> asked).orElse(byDefault);
        List<String> names = isComplete()
                ? read("names").orElseThrow().lines().toList()
                : IntStream.rangeClosed(1, count)
                        .mapToObj(number -> "s" + number)
                        .toList();
        if (asked.isPresent() && asked.get() != count && asked.get() != names.size()) {
            throw new IOException("the cluster in " + path + " was made with --shards " + count
                    + ". Leave the option out to start it, and change it with \"drover shard add\" and \"remove\".");
        }
        write("shards", Integer.toString(count));
        return names;
    }

    /** Whether the shards that the cluster was made with have all joined it. */
    boolean isComplete() throws IOException {
        return major().isPresent() && Files.exists(path.resolve("names"));
    }

    void saveNames(Collection<String> names) throws IOException {
        write("names", String.join("\n", names));
    }

    /** The PostgreSQL version that made the data, if there is any yet. */
    Optional<Integer> major() throws IOException {
        return read("s1/data/PG_VERSION").map(Integer::valueOf);
    }

    String password() throws IOException {
        Optional<String> saved = read("password");
        if (saved.isPresent()) {
            return saved.get();
        }
        if (major().isPresent()) {
            throw new IOException(path.resolve("password") + " is missing. Put the cluster's password in that file.");
        }
        byte[] random = new byte[PASSWORD_BYTES];
        new SecureRandom().nextBytes(random);
        String password = HexFormat.of().formatHex(random);
        write("password", password);
        return password;
    }

    Optional<Integer> port(String shard) throws IOException {
        return read(path.relativize(shard(shard)) + "/port").map(Integer::valueOf);
    }

    void savePort(String shard, int port) throws IOException {
        write(path.relativize(shard(shard)) + "/port", Integer.toString(port));
    }

    @Override
    public void close() throws IOException {
        lock.close();
    }

    private Optional<String> read(String name) throws IOException {
        Path file = path.resolve(name);
        return Files.exists(file) ? Optional.of(Files.readString(file).strip()) : Optional.empty();
    }

    /** Through a temporary file, which only its owner can read. */
    private void write(String name, String value) throws IOException {
        Path draft = Files.createTempFile(path, null, null);
        Files.writeString(draft, value + "\n", StandardOpenOption.SYNC);
        Files.move(draft, path.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
