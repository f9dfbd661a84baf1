package dev.drover.operations.backup;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A folder of backups, each in a folder that is named for its time and appears only when it is whole. */
final class Shelf implements AutoCloseable {
    private static final DateTimeFormatter NAME =
            DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss.SSS'Z'").withZone(ZoneOffset.UTC);
    private static final String NAMED = "\\d{8}T\\d{6}\\.\\d{3}Z";
    private static final String UNFINISHED = ".unfinished";

    private final Path root;
    private final FileChannel lock;
    private final String name = NAME.format(Instant.now());

    /** Takes the folder for one new backup, and removes what an interrupted one left. */
    Shelf(Path root) throws IOException {
        this.root = Files.createDirectories(root).toAbsolutePath().normalize();
        lock = FileChannel.open(root.resolve(".lock"), CREATE, WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw new IOException("another backup is being written to " + root);
        }
        removeUnfinished();
        Files.createDirectory(
                draft(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    /** Oldest first. */
    static List<Path> backupsIn(Path root) throws IOException {
        return named(root, NAMED).stream()
                .filter(folder -> Files.exists(folder.resolve(Manifest.FILE)))
                .toList();
    }

    private static List<Path> named(Path folder, String pattern) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> entry.getFileName().toString().matches(pattern))
                    .sorted()
                    .toList();
        }
    }

    String name() {
        return name;
    }

    /** Where the new backup's files go. */
    Path draft() {
        return root.resolve(name + UNFINISHED);
    }

    Path publish() throws IOException {
        flush(draft());
        Path folder = Files.move(draft(), root.resolve(name));
        flush(root);
        return folder;
    }

    private static void flush(Path folder) throws IOException {
        try (FileChannel channel = FileChannel.open(folder)) {
            channel.force(true);
        }
    }

    /** Removes all but so many of the backups with these names, never the new one, and returns the names of those removed. */
    List<String> keepNewest(int count, Set<String> own) throws IOException {
        List<String> removed = new ArrayList<>();
        int kept = 1;
        for (Path folder : backupsIn(root).reversed()) {
            if (!folder.endsWith(name) && own.contains(folder.getFileName().toString()) && ++kept > count) {
                Files.move(folder, Path.of(folder + UNFINISHED));
                removed.add(folder.getFileName().toString());
            }
        }
        return removed;
    }

    /** A file that no backup wrote stays, and so does its folder. */
    private void removeUnfinished() throws IOException {
        for (Path folder : named(root, NAMED + UNFINISHED)) {
            for (Path file : named(folder, ".*\\.(dump|state)(\\.enc)?|" + Manifest.FILE)) {
                Files.delete(file);
            }
            if (named(folder, ".*").isEmpty()) {
                Files.delete(folder);
            }
        }
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            removeUnfinished();
        }
    }
}
