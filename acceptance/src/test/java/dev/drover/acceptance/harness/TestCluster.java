package dev.drover.acceptance.harness;

import dev.drover.router.Router;
import dev.drover.router.RouterConfig;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.dev.Shop;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Real shards s1, s2 and so on, routers in this JVM, and one plain PostgreSQL to compare them with. */
public final class TestCluster implements AutoCloseable {
    private static final String DATABASE = "app";
    private static final String CALLS_THAT_DO_NOTHING = """
            CREATE FUNCTION create_distributed_table(
                table_name regclass, distribution_column text, colocate_with text DEFAULT 'default')
            RETURNS void LANGUAGE plpgsql AS 'BEGIN END';
            CREATE FUNCTION create_reference_table(table_name regclass) RETURNS void LANGUAGE plpgsql AS 'BEGIN END';
            CREATE FUNCTION create_distributed_function(
                function_name regprocedure, distribution_arg_name text DEFAULT NULL, colocate_with text DEFAULT 'default')
            RETURNS void LANGUAGE plpgsql AS 'BEGIN END'
            """;

    private final List<TestServer> servers = new ArrayList<>();
    private final List<Endpoint> shards = new ArrayList<>();
    private final List<Router> routers = new ArrayList<>();
    private final List<Endpoint> entrances = new ArrayList<>();
    private @Nullable Endpoint oracle;

    private TestCluster() {}

    public static TestCluster start(int shardCount) throws IOException, SQLException {
        return start(shardCount, 1);
    }

    public static TestCluster start(int shardCount, int routerCount) throws IOException, SQLException {
        TestCluster cluster = new TestCluster();
        for (int i = 0; i < shardCount; i++) {
            cluster.shards.add(cluster.newDatabase());
        }
        Endpoint home = cluster.shard(0);
        DatabaseUrl catalog = DatabaseUrl.parse(home.url());
        Installer.install(catalog, "s1");
        for (int i = 1; i < shardCount; i++) {
            Installer.addShard(
                    catalog,
                    "s" + (i + 1),
                    DatabaseUrl.parse(cluster.shard(i).url()).address());
        }
        for (int i = 0; i < routerCount; i++) {
            Router router = Router.start(RouterConfig.of(catalog));
            cluster.routers.add(router);
            int port = router.listen(home.host(), 0).getPort();
            cluster.entrances.add(new Endpoint(port, DATABASE, home.user(), home.password()));
        }
        return cluster;
    }

    private Endpoint newDatabase() throws IOException, SQLException {
        TestServer server = TestServer.lease();
        servers.add(server);
        return server.createDatabase(DATABASE);
    }

    public Endpoint router() {
        return router(0);
    }

    public Endpoint router(int index) {
        return entrances.get(index);
    }

    /** The URL that a serve process gives its jobs: it follows failovers, and leads to no server that routers refuse. */
    public DatabaseUrl catalog() {
        return routers.getFirst().catalog().homeUrl();
    }

    /** A direct way in to a shard. The first is the home shard. */
    public Endpoint shard(int index) {
        return shards.get(index);
    }

    public TestServer server(int shardIndex) {
        return servers.get(shardIndex);
    }

    /** A server of its own, so that it can have roles of the same names. It starts when first asked for. */
    public synchronized Endpoint oracle() {
        if (oracle == null) {
            try {
                oracle = newDatabase();
                oracle.execute(CALLS_THAT_DO_NOTHING);
            } catch (IOException | SQLException e) {
                throw new IllegalStateException("can't start the plain PostgreSQL", e);
            }
        }
        return oracle;
    }

    public void onBoth(String... statements) throws SQLException {
        router().execute(statements);
        oracle().execute(statements);
    }

    /** Loads the shop with psql, through the router and into the plain PostgreSQL. */
    public void loadShop() throws IOException {
        String script = Shop.schema() + Shop.data();
        router().psql().input(script).run().orFail();
        oracle().psql().input(script).run().orFail();
    }

    @Override
    public void close() throws IOException, SQLException {
        routers.forEach(Router::close);
        for (TestServer server : servers) {
            server.close();
        }
    }
}
