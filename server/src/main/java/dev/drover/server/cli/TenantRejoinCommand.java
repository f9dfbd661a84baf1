package dev.drover.server.cli;

import dev.drover.router.catalog.AdminSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "rejoin",
        description =
                "Undo \"move --key\" or \"tenant split\": the key's rows go back to the slot of its hash or range.",
        footer = {"%nExample:", "  drover tenant rejoin --table orders --key 42"})
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class TenantRejoinCommand extends RouterCommand {
    @Mixin
    KeyOptions tenant;

    @Mixin
    FoldOptions options;

    @Override
    int run(AdminSession session) throws InterruptedException {
        tenant.findTable(session);
        new Remapping(session, output).fold("drover.rejoin_key", tenant, options);
        return ExitCode.OK;
    }
}
