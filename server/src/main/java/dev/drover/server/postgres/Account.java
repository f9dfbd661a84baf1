package dev.drover.server.postgres;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The system account that servers run under: the current one, or an unprivileged one, since PostgreSQL refuses root. */
public record Account(String name, List<String> commandPrefix) {
    public static boolean isRoot() {
        return System.getProperty("user.name").equals("root");
    }

    /** Under root, the owner of existing data keeps it; new data goes to postgres, or to nobody. */
    static Account forData(Path data) throws IOException {
        if (!isRoot()) {
            return new Account(System.getProperty("user.name"), List.of());
        }
        if (!Programs.isInstalled("setpriv")) {
            throw new IOException("PostgreSQL won't run as root, and setpriv (from util-linux) isn't installed to"
                    + " start it under another account. Install it, or run as an ordinary user.");
        }
        String name = Files.exists(data) ? Files.getOwner(data).getName() : "root";
        if (name.equals("root")) {
            name = Programs.run(List.of("id", "postgres")).status() == 0 ? "postgres" : "nobody";
        }
        String group = Programs.output("id", "-g", name);
        return new Account(name, List.of("setpriv", "--reuid=" + name, "--regid=" + group, "--clear-groups"));
    }

    /** Makes a file, or a folder with all in it, this account's. */
    void take(Path path) throws IOException {
        if (isRoot() && !Files.getOwner(path).getName().equals(name)) {
            Programs.output("chown", "-R", name + ":", path.toString());
        }
    }

    /** Whether the account can enter this folder, or run this program. */
    boolean canReach(Path path) throws IOException {
        List<String> test = new ArrayList<>(commandPrefix);
        test.addAll(List.of("test", "-x", path.toString()));
        return commandPrefix.isEmpty() || Programs.run(test).status() == 0;
    }
}
