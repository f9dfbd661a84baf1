package dev.drover.acceptance.commands;

import dev.drover.acceptance.harness.Command;
import dev.drover.acceptance.harness.Endpoint;
import dev.drover.acceptance.harness.TestServer;
import dev.drover.operations.JobRunner;
import dev.drover.router.login.DatabaseUrl;
import dev.drover.server.cli.DroverCommand;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Runs commands against a router in this JVM, which saves starting one for each. */
public record Cli(Endpoint router) {

    static Command.Result execute(String... words) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = DroverCommand.commandLine(words)
                .setOut(new PrintWriter(out, true))
                .setErr(new PrintWriter(err, true))
                .execute(words);
        return new Command.Result(status, out.toString(), err.toString());
    }

    public static JobRunner runJobs(Endpoint home) {
        return runJobs(DatabaseUrl.parse(home.url()));
    }

    static JobRunner runJobs(DatabaseUrl catalog) {
        return JobRunner.start(catalog, major -> Optional.of(TestServer.BINARIES.folder()));
    }

    /** Runs the words of {@code line}, which {@code more} follow as they are. */
    public Command.Result run(String line, String... more) {
        return execute(Stream.of(line.split(" "), more, new String[] {"--url", router.url()})
                .flatMap(Stream::of)
                .toArray(String[]::new));
    }

    public JsonNode json(String line) {
        return JsonMapper.shared().readTree(run(line, "--json").orFail().out());
    }
}
