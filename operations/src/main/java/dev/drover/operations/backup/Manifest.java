package dev.drover.operations.backup;

import dev.drover.router.catalog.Installer;
import dev.drover.router.catalog.JsonSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;

/**
 * What a backup holds. It is never encrypted, and has no secret in it.
 *
 * @param cluster the same for all backups of one cluster, and of those restored from it
 * @param dumpVersion pg_dump's major version
 * @param shards the home shard first
 */
public record Manifest(
        int format,
        int catalogFormat,
        String name,
        String cluster,
        String cutAt,
        long epoch,
        String admin,
        boolean encrypted,
        int dumpVersion,
        List<Shard> shards) {
    static final int FORMAT = 1;
    static final String FILE = "manifest.json";

    /**
     * One shard's part.
     *
     * @param collation the options of CREATE DATABASE that decide how it sorts text
     */
    public record Shard(
            int id, String name, String address, int serverVersion, String collation, File dump, File state) {}

    /** A file as it is stored. */
    public record File(String name, long bytes, String sha256) {}

    public List<File> files() {
        return shards.stream()
                .flatMap(shard -> Stream.of(shard.dump(), shard.state()))
                .toList();
    }

    public long bytes() {
        return files().stream().mapToLong(File::bytes).sum();
    }

    static Manifest read(Path folder) throws IOException {
        Path file = folder.resolve(FILE);
        try {
            JsonNode tree = JsonSource.MAPPER.readTree(Files.readAllBytes(file));
            if (tree.path("format").asInt(0) != FORMAT
                    || tree.path("catalogFormat").asInt(0) != Installer.FORMAT) {
                throw new IOException(
                        "%s has format %s with catalog format %s, and this version of Drover reads %d with %d"
                                .formatted(
                                        file, tree.get("format"), tree.get("catalogFormat"), FORMAT, Installer.FORMAT));
            }
            Manifest manifest = JsonSource.MAPPER
                    .readerFor(Manifest.class)
                    .with(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
                    .readValue(tree);
            if (manifest.shards.isEmpty()
                    || manifest.shards.getFirst().id() != 0
                    || !manifest.files().stream().allMatch(each -> each.name().matches("\\w[\\w.-]*"))) {
                throw new IOException(
                        file + " is damaged: it lacks the home shard, or names a file outside its folder");
            }
            return manifest;
        } catch (JacksonException e) {
            throw new IOException(file + " is damaged: " + e.getOriginalMessage(), e);
        }
    }
}
