package dev.drover.server;

import dev.drover.server.cli.DroverCommand;

/** The {@code drover} program. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        System.exit(DroverCommand.commandLine().execute(arguments));
    }
}
