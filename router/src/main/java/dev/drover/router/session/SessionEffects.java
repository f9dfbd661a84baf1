package dev.drover.router.session;

import dev.drover.planner.route.Effects;
import dev.drover.planner.route.Effects.Kind;
import dev.drover.planner.route.Effects.SettingChange;
import dev.drover.router.backend.Settings;
import dev.drover.router.exec.Request;
import dev.drover.router.wire.Row;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Follows what queries do to the session through functions: set_config, advisory locks, sequences, users' code. */
final class SessionEffects {
    private static final String ALL_SET = " UNION SELECT name, pg_catalog.current_setting(name)"
            + " FROM pg_catalog.pg_settings WHERE source = 'session'";
    private static final Set<String> TRANSACTION_MODES =
            Set.of("transaction_isolation", "transaction_read_only", "transaction_deferrable");

    private final Session session;
    final SequenceHolder sequences;

    SessionEffects(Session session) {
        this.session = session;
        sequences = new SequenceHolder(session);
    }

    void before(Run run, Participant participant, boolean alone) {
        Effects effects = run.effects();
        participant.mayHoldState |= effects.has(Kind.SESSION_ADVISORY_LOCK)
                || effects.has(Kind.TEMPORARY_OBJECTS)
                || effects.has(Kind.OPAQUE);
        participant.wrote |= effects.has(Kind.NOTIFY);
        if (!effects.settings().isEmpty() || effects.has(Kind.OPAQUE)) {
            participant.lease.settingsChanged();
        }
        if (effects.has(Kind.SETS_SEED)) {
            session.kept().keepForGood(participant.lease);
        }
        if (SequenceHolder.areUsedBy(effects)) {
            sequences.before(run, participant, alone);
        }
    }

    /** Reads back whatever the statement that just ran on this shard may have changed. */
    CompletableFuture<?> after(Run run, Participant participant) {
        Effects effects = run.effects();
        boolean opaque = effects.has(Kind.OPAQUE);
        CompletableFuture<?> inspected =
                opaque && participant.hasBegun() ? session.kept().inspect(run.link(participant)) : Session.DONE;
        Set<String> names = new HashSet<>(effects.customSettings());
        Set<String> local = new HashSet<>();
        boolean unnamed = opaque;
        for (SettingChange change : effects.settings()) {
            String name = change.nameIn(run.arguments());
            unnamed |= name == null;
            if (name != null) {
                (change.isLocalIn(run.arguments()) ? local : names).add(name);
            }
        }
        if (participant.hasBegun()) {
            local.removeAll(names);
            names.addAll(local);
        }
        if (unnamed) {
            names.addAll(session.settings().effective().names());
            names.addAll(List.of(Settings.ROLE, Settings.SESSION_AUTHORIZATION));
        } else if (names.isEmpty()) {
            return inspected;
        }
        boolean inTransaction = participant.hasBegun();
        return run.link(participant).rows(current(names, unnamed)).thenAccept(rows -> {
            Set<String> changed = adopt(rows, inTransaction);
            participant.nowHas(session.settings().effective());
            if (inTransaction) {
                changed.removeAll(local);
                participant.unsettledNames.addAll(changed);
                effects.settings().stream()
                        .map(change -> change.nameIn(run.arguments()))
                        .filter(name -> name != null && !local.contains(name))
                        .forEach(participant.unsettledNames::add);
            }
        });
    }

    /** After COMMIT, the shard that changed them shows which changes were for the session. Never fails. */
    CompletableFuture<?> settleNames(Participant participant) {
        return participant
                .link
                .rows(current(participant.unsettledNames, false))
                .thenAccept(rows -> {
                    adopt(rows, false);
                    session.settings().commit();
                })
                .exceptionally(failure -> {
                    session.close(Session.asError(failure));
                    return null;
                });
    }

    private static Request current(Collection<String> names, boolean andAllThatAreSet) {
        String list = names.stream().sorted().map(Settings::literal).collect(Collectors.joining(", "));
        String named = "SELECT n, pg_catalog.current_setting(n, true) FROM pg_catalog.unnest(ARRAY[" + list
                + "]::pg_catalog.text[]) n";
        return Request.of(named + (andAllThatAreSet ? ALL_SET : "")).prepared();
    }

    /** Returns the names whose values have changed. */
    private Set<String> adopt(List<Row> rows, boolean local) {
        SessionSettings settings = session.settings();
        Set<String> changed = new HashSet<>();
        for (Row row : rows) {
            String name = row.text(0).toLowerCase(Locale.ROOT);
            String value = row.textOrNull(1);
            if (!TRANSACTION_MODES.contains(name) && !settings.shows(name, Objects.requireNonNullElse(value, ""))) {
                settings.set(name, value, local);
                changed.add(name);
            }
        }
        return changed;
    }
}
