package dev.drover.server.cli;

import static java.util.stream.Collectors.joining;

import dev.drover.operations.Finding;
import dev.drover.operations.ServerCheck;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.Installer;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "init",
        description = "Make an existing database the home shard, s1. Its data stays as it is.",
        footer = {"%nExample:", "  drover init --catalog postgresql://admin@db1/shop --dry-run"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class InitCommand implements Callable<Integer> {
    private static final int ANSWER_LIMIT_MILLIS = 60_000;
    private static final Finding SCHEMA_TAKEN = new Finding(
            true,
            "The database has a schema named drover, which is not a catalog.",
            "If it is a shard, give the URL of its home shard. If the schema is yours, rename it.",
            false);

    @Mixin
    CatalogOption catalog;

    @Option(names = "--dry-run", description = "Change nothing; list the grants, settings and restarts needed.")
    boolean dryRun;

    @Mixin
    Output output;

    @Override
    public Integer call() {
        DatabaseUrl url = catalog.login(Optional.empty());
        List<Finding> findings;
        boolean wasHome;
        try (AdminSession database = AdminSession.open(url, ANSWER_LIMIT_MILLIS)) {
            findings = Stream.concat(ServerCheck.of(database).stream(), ServerCheck.ofOwners(database, false).stream())
                    .toList();
            wasHome = database.isTrue("to_regclass('drover.cluster') IS NOT NULL");
            if (!wasHome && database.isTrue("to_regnamespace('drover') IS NOT NULL")) {
                findings = Stream.concat(findings.stream(), Stream.of(SCHEMA_TAKEN))
                        .toList();
            }
        }
        if (!dryRun) {
            ServerCheck.require(url.toString(), findings);
            if (!wasHome) {
                Installer.install(url, Installer.HOME_NAME);
            }
        }
        boolean ready = findings.stream().noneMatch(Finding::required);
        output.result(
                Map.of("catalog", url.toString(), "ready", ready, "installed", wasHome || !dryRun, "changes", findings),
                section("Needed now", findings, true)
                        + section("Not needed until data moves between shards", findings, false)
                        + verdict(url, wasHome, ready));
        return ExitCode.OK;
    }

    private String verdict(DatabaseUrl url, boolean wasHome, boolean ready) {
        if (wasHome) {
            return url + " is a home shard already.";
        }
        if (!dryRun) {
            return url + " is now the home shard. Start a router with drover serve and the same --catalog.";
        }
        return url + (ready ? " is" : " isn't") + " ready to be the home shard. Nothing was changed.";
    }

    private static String section(String title, List<Finding> findings, boolean required) {
        String lines = findings.stream()
                .filter(finding -> finding.required() == required)
                .map(finding -> finding.toString().indent(2))
                .collect(joining());
        return lines.isEmpty() ? "" : title + ":\n" + lines + "\n";
    }
}
