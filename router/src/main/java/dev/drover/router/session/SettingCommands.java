package dev.drover.router.session;

import dev.drover.planner.schema.QualifiedName;
import dev.drover.planner.sql.Command;
import dev.drover.planner.sql.Command.Setting;
import dev.drover.router.exec.Outcome;
import dev.drover.router.wire.ClientEncoding;
import dev.drover.router.wire.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/** SET and RESET. One shard checks the value and says how it is spelt; the others catch up when they are next used. */
final class SettingCommands {
    private static final Outcome SET = new Outcome("SET");
    private static final Outcome RESET = new Outcome("RESET");
    private static final Pattern OWN_NAME = Pattern.compile("drover\\.[a-z_]+");

    private final Session session;

    SettingCommands(Session session) {
        this.session = session;
    }

    CompletableFuture<Outcome> set(Run run, Command.Set set, boolean alone) {
        run.attempt.transaction();
        if (set.local() && alone) {
            run.notice(TransactionCommands.onlyInBlocks("SET LOCAL").withSeverity("WARNING"));
        }
        Setting first = set.settings().getFirst();
        if (OWN_NAME.matcher(first.name()).matches() && first.values().size() == 1) {
            OwnSettings.validate(first.name(), first.values().getFirst());
            session.settings().set(first.name(), first.values().getFirst(), set.local());
            return CompletableFuture.completedFuture(SET);
        }
        if (first.name().equals(SessionSettings.CLIENT_ENCODING)) {
            first.values().forEach(ClientEncoding::charset);
        }
        boolean toDefault = first.values().isEmpty() && !set.fromCurrent();
        List<String> names = set.settings().stream().map(Setting::name).toList();
        return session.inquiries()
                .despiteLosses(run, () -> onAnyShard(run, names, toDefault, set.local(), alone && !set.local()));
    }

    CompletableFuture<Outcome> reset(Run run, Command.Reset reset, boolean alone) {
        run.attempt.transaction();
        String name = reset.name();
        if (name == null) {
            session.settings().resetAll();
            return CompletableFuture.completedFuture(RESET);
        }
        return session.inquiries().despiteLosses(run, () -> onAnyShard(run, List.of(name), true, false, alone));
    }

    private CompletableFuture<Outcome> onAnyShard(
            Run run, List<String> names, boolean toDefault, boolean local, boolean alone) {
        StringBuilder sql = new StringBuilder(run.source().text()).append('\n');
        names.forEach(name -> sql.append("; SHOW ").append(QualifiedName.quote(name)));
        List<String> values = new ArrayList<>();
        Outcome outcome = run.statement().commandOrNull() instanceof Command.Reset ? RESET : SET;
        return session.inquiries().enlistAny(run, alone).thenCompose(participant -> {
            participant.lease.settingsChanged();
            return run.link(participant)
                    .command(
                            sql.toString(),
                            row -> values.add(Row.read(row, run.charset()).text(0)),
                            true)
                    .thenApply(shown -> {
                        for (int i = 0; i < names.size(); i++) {
                            record(participant, names.get(i), values.get(i), toDefault, local);
                        }
                        return outcome;
                    });
        });
    }

    private void record(Participant participant, String name, String value, boolean toDefault, boolean local) {
        SessionSettings settings = session.settings();
        switch (name) {
            case "seed" -> session.kept().keepForGood(participant.lease);
            case "transaction_isolation", "transaction_read_only", "transaction_deferrable" ->
                session.transaction().addModes(TransactionCommands.modes(name, value));
            default -> {
                settings.set(name, toDefault ? null : value, local);
                if (!toDefault) {
                    settings.learnFrom(participant.backend());
                }
                // The shard's default is not the client's, if the client gave a value at login.
                participant.nowHas(toDefault ? settings.effective().with(name, null) : settings.effective());
            }
        }
    }
}
