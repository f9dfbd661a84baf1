package dev.drover.server;

import dev.drover.server.cli.DroverCommand;
import dev.drover.server.log.Logs;

/** The {@code drover} program. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        Logs.install();
        System.exit(DroverCommand.commandLine(arguments).execute(arguments));
    }
}
