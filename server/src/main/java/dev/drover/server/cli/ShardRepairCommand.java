package dev.drover.server.cli;

import dev.drover.operations.check.Problem;
import dev.drover.operations.failover.Repair;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.login.DatabaseUrl;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "repair",
        description = "Accept an older copy of a shard, such as a restored one, and let it serve. It gets the catalog's"
                + " slots and the reference tables, and loses the rows that other shards own now. What was written to the shard"
                + " after the copy was made stays lost.",
        footer = {
            "%nExamples:",
            "  drover shard repair s2",
            "  drover shard repair s1 --catalog postgresql://admin@db1:5432/shop"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ShardRepairCommand implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The shard's name.")
    String name;

    @Option(
            names = "--catalog",
            paramLabel = "URL",
            converter = CatalogOption.Hosts.class,
            description = "The home shard, to do without a router. Its own repair needs this.")
    @Nullable
    DatabaseUrl catalog;

    @Mixin
    Question question;

    @Mixin
    RouterOption router;

    @Mixin
    Output output;

    @Override
    public Integer call() throws InterruptedException {
        question.insist("Shard " + name + " would serve without what was written to it after its copy was made.");
        List<String> notes;
        if (catalog != null) {
            notes = Problem.lines(new Repair(Logins.complete(catalog), name, output::step).run());
        } else {
            try (AdminSession session = router.connect()) {
                notes = JobWatch.report(session, session.number("SELECT drover.repair_shard(?)", name));
            }
        }
        StringJoiner text = new StringJoiner("\n");
        notes.forEach(note -> text.add(Output.printable(note)));
        text.add("Shard " + name + " serves again.");
        output.result(Map.of("shard", name, "notes", notes), text.toString());
        return ExitCode.OK;
    }
}
