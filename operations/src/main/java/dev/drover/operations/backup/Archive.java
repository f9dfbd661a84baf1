package dev.drover.operations.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A finished backup, to be read.
 *
 * @param decrypt a shell command that turns a stored file into what was written
 */
public record Archive(
        Path folder, Manifest manifest, @Nullable String decrypt) {

    /** Opens a backup's own folder, or the newest backup in a folder of them. */
    public static Archive open(Path place, @Nullable String decrypt) throws IOException {
        Path folder = place;
        if (!Files.exists(place.resolve(Manifest.FILE))) {
            List<Path> backups = Shelf.backupsIn(place);
            if (backups.isEmpty()) {
                throw new IOException(
                        place + " holds no finished backup: there is no " + Manifest.FILE + " in it or in its folders");
            }
            if (backups.stream().flatMap(Archive::clusterOf).distinct().count() > 1) {
                throw new IOException(place + " holds backups of several clusters; name one backup's own folder");
            }
            folder = backups.getLast();
        }
        return new Archive(folder, Manifest.read(folder), decrypt);
    }

    /** An older backup that is damaged, or another version's, doesn't stand in the newest's way. */
    private static Stream<String> clusterOf(Path backup) {
        try {
            return Stream.of(Manifest.read(backup).cluster());
        } catch (IOException unreadable) {
            return Stream.empty();
        }
    }

    public Manifest.Shard shard(String name) throws IOException {
        return manifest.shards().stream()
                .filter(shard -> shard.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IOException("the backup has no shard \"" + name + "\"; its shards are "
                        + manifest.shards().stream().map(Manifest.Shard::name).collect(Collectors.joining(", "))));
    }

    /** Fails, naming every file that is missing or isn't as it was written. */
    public void verify(List<Manifest.File> files) throws IOException {
        List<String> faults = new ArrayList<>();
        for (Manifest.File file : files) {
            Path path = folder.resolve(file.name());
            if (!Files.exists(path)) {
                faults.add(file.name() + " is missing");
                continue;
            }
            try (InputStream in = Files.newInputStream(path)) {
                if (!measure(file.name(), in, OutputStream.nullOutputStream()).equals(file)) {
                    faults.add(file.name() + " doesn't match its checksum");
                }
            }
        }
        if (!faults.isEmpty()) {
            throw new IOException("the backup in " + folder + " is damaged: " + String.join("; ", faults));
        }
    }

    /** Copies the bytes, and returns their size and checksum. */
    static Manifest.File measure(String name, InputStream in, OutputStream out) throws IOException {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            long bytes = in.transferTo(new DigestOutputStream(out, digest));
            return new Manifest.File(name, bytes, HexFormat.of().formatHex(digest.digest()));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Fails if it can't be decrypted. */
    public void requireReadable() throws IOException {
        state(manifest.shards().getFirst());
    }

    String state(Manifest.Shard shard) throws IOException {
        if (manifest.encrypted() && decrypt == null) {
            throw new IOException("the backup is encrypted; give the command that decrypts it with --decrypt");
        }
        try (Child reader = read(shard.state())) {
            String state = new String(reader.output().readAllBytes(), UTF_8);
            reader.awaitSuccess();
            if (!state.startsWith("{")) {
                throw new IOException("the decrypting command doesn't give back what was written to "
                        + shard.state().name());
            }
            return state;
        }
    }

    /** The file's contents are the program's output. */
    Child read(Manifest.File file) throws IOException {
        ProcessBuilder command =
                manifest.encrypted() && decrypt != null ? Child.shell(decrypt) : new ProcessBuilder("cat");
        return Child.start(
                "Reading " + file.name(),
                command.redirectInput(folder.resolve(file.name()).toFile()));
    }
}
