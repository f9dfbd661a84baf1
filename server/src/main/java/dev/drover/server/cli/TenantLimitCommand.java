package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "limit",
        description = "Cap a key's rate and concurrency over all routers, replacing its earlier limits. Work past a"
                + " limit waits its turn. Routers follow within two seconds.",
        footer = {
            "%nExamples:",
            "  drover tenant limit --table orders --key 42 --rate 500 --concurrency 4",
            "  drover tenant limit --table orders --key 42 --lift"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TenantLimitCommand extends RouterCommand {
    @Spec
    CommandSpec command;

    @Mixin
    KeyOptions tenant;

    @Option(names = "--rate", paramLabel = "N", description = "Statements a second.")
    @Nullable
    Double rate;

    @Option(names = "--concurrency", paramLabel = "N", description = "Transactions at a time.")
    @Nullable
    Integer concurrency;

    @Option(names = "--lift", description = "Remove the key's limits.")
    boolean lift;

    @Override
    void checkUsage() {
        if (lift == (rate != null || concurrency != null)) {
            throw new ParameterException(command.commandLine(), "give --rate, --concurrency or both, or else --lift");
        }
    }

    @Override
    int run(AdminSession session) {
        tenant.findTable(session);
        session.execute(
                "SELECT drover.limit_key(?::regclass, ?, ?::float8, ?::int)",
                tenant.table,
                tenant.key,
                rate,
                concurrency);
        List<Map<String, @Nullable Object>> limits = Rows.read(
                session, "SELECT keyspace, key, per_second, concurrency FROM drover.key_limits ORDER BY 1, 2");
        output.result(Map.of("limits", limits), Output.table("Limits", limits));
        return ExitCode.OK;
    }
}
