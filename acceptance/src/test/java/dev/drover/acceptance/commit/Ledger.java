package dev.drover.acceptance.commit;

import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.planner.placement.Shard;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Three shards with a table {@code entry} each, and an ordinary role that writes to it. */
final class Ledger implements AutoCloseable {
    static final Shard HOME = new Shard(0, "s1");
    static final Shard SECOND = new Shard(1, "s2");
    static final Shard THIRD = new Shard(2, "s3");
    static final List<Shard> SHARDS = List.of(HOME, SECOND, THIRD);
    static final String CLERK = "clerk";

    private final List<TestServer> servers = List.of(TestServer.lease(), TestServer.lease(), TestServer.lease());
    private final List<Endpoint> admins = new ArrayList<>();

    Ledger() throws IOException, SQLException {
        for (Shard shard : SHARDS) {
            admins.add(server(shard).createDatabase(shard.name()));
        }
        DatabaseUrl home = DatabaseUrl.parse(admin(HOME).url());
        Installer.install(home, HOME.name());
        for (Shard shard : List.of(SECOND, THIRD)) {
            Installer.addShard(
                    home, shard.name(), DatabaseUrl.parse(admin(shard).url()).address());
        }
        for (Endpoint admin : admins) {
            admin.execute(
                    "CREATE ROLE auditor",
                    "CREATE ROLE clerk LOGIN PASSWORD '" + TestServer.PASSWORD + "' IN ROLE auditor",
                    "GRANT clerk TO admin",
                    "CREATE TABLE entry (id int PRIMARY KEY)",
                    "GRANT ALL ON entry TO clerk, auditor");
        }
    }

    TestServer server(Shard shard) {
        return servers.get(shard.id());
    }

    Endpoint admin(Shard shard) {
        return admins.get(shard.id());
    }

    Endpoint clerk(Shard shard) {
        return admin(shard).as(CLERK, TestServer.PASSWORD);
    }

    /** The shards on which the entry shows. */
    List<Shard> holding(int entry) throws SQLException {
        List<Shard> holding = new ArrayList<>();
        for (Shard shard : SHARDS) {
            if (!admin(shard).column("SELECT id FROM entry WHERE id = " + entry).isEmpty()) {
                holding.add(shard);
            }
        }
        return holding;
    }

    List<String> prepared() throws SQLException {
        List<String> names = new ArrayList<>();
        for (Shard shard : List.of(SECOND, THIRD)) {
            names.addAll(admin(shard).column("SELECT gid FROM pg_prepared_xacts"));
        }
        return names;
    }

    List<String> inDoubt() throws SQLException {
        return clerk(HOME).column("SELECT shard || ': ' || reason FROM drover.in_doubt ORDER BY shard");
    }

    @Override
    public void close() throws IOException, SQLException {
        for (TestServer server : servers) {
            server.close();
        }
    }
}
