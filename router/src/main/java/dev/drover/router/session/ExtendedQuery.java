package dev.drover.router.session;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Source;
import dev.drover.router.exec.Outcome;
import dev.drover.router.wire.ClientEncoding;
import dev.drover.router.wire.ClientMessage.Bind;
import dev.drover.router.wire.ClientMessage.Close;
import dev.drover.router.wire.ClientMessage.Describe;
import dev.drover.router.wire.ClientMessage.Execute;
import dev.drover.router.wire.ClientMessage.Parse;
import dev.drover.router.wire.Formats;
import dev.drover.router.wire.FromServer;
import dev.drover.router.wire.Parameters;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What Parse, Bind, Describe, Execute and Close mean. Statements and portals live here, not on any shard. */
final class ExtendedQuery {
    private final Session session;
    private final ClientOutput output;
    /** Drivers that never name a statement parse the same text over and over. */
    private @Nullable Parse lastParse;

    private @Nullable ClientStatement lastParsed;
    private @Nullable Object lastParsedUnder;

    ExtendedQuery(Session session, ClientOutput output) {
        this.session = session;
        this.output = output;
    }

    CompletableFuture<?> parse(Parse parse) {
        session.names().requireFreeStatement(parse.name());
        session.names().closeStatement(parse.name());
        ClientStatement statement = read(parse);
        return session.descriptions().check(statement).thenRun(() -> {
            session.names().put(parse.name(), statement);
            output.empty(FromServer.PARSE_COMPLETE);
        });
    }

    private ClientStatement read(Parse parse) {
        SessionSettings settings = session.settings();
        String text = ClientEncoding.decode(parse.sql(), settings.charset());
        List<Source> sources = Lexer.split(text, settings.standardConformingStrings());
        if (sources.size() > 1) {
            throw SqlError.of(SqlState.SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
        }
        Source source = sources.isEmpty() ? null : sources.getFirst();
        return new ClientStatement(
                text, source, parse.parameterTypes(), !parse.name().isEmpty());
    }

    private ClientStatement readUnnamed(Parse parse) {
        Object meaning = session.meaning();
        if (lastParse == null
                || lastParsed == null
                || lastParsedUnder != meaning
                || !Arrays.equals(lastParse.sql(), parse.sql())
                || !Arrays.equals(lastParse.parameterTypes(), parse.parameterTypes())) {
            ClientStatement statement = read(parse);
            if (parse.sql().length + Namespace.textBytes(statement) > Namespace.UNCOUNTED_BYTES) {
                return statement;
            }
            lastParsed = statement;
            lastParse = parse;
            lastParsedUnder = meaning;
        }
        return lastParsed;
    }

    /** Takes the batch's Parse and Bind. A shard checks the statement when it runs it. */
    Portal portalOf(Batch batch) {
        Parse parse = batch.parse();
        if (parse != null) {
            session.names().closeStatement("");
            session.names().put("", readUnnamed(parse));
        }
        Portal portal =
                portal(batch.bind(), session.names().statement(batch.bind().statement()));
        session.names().put(batch.bind().portal(), portal);
        return portal;
    }

    /** Null, with nothing done, unless the batch can follow the statements under way without waiting for them. */
    @Nullable
    CompletableFuture<Outcome> tryStream(Batch batch) {
        ClientStatement statement;
        Portal portal;
        try {
            Parse parse = batch.parse();
            statement = parse != null
                    ? readUnnamed(parse)
                    : session.names().statement(batch.bind().statement());
            portal = portal(batch.bind(), statement);
        } catch (SqlError raisedAgainInItsTurn) {
            return null;
        }
        if (Namespace.textBytes(statement) + Namespace.argumentBytes(portal) > Namespace.UNCOUNTED_BYTES) {
            // It could be refused room, which must be known before it is sent.
            return null;
        }
        CompletableFuture<Outcome> outcome = session.dispatcher().tryStream(portal, batch.delivery(false));
        if (outcome != null) {
            if (batch.parse() != null) {
                session.names().put("", statement);
            }
            session.names().put("", portal);
        }
        return outcome;
    }

    private static Portal portal(Bind bind, ClientStatement statement) {
        int given = bind.values().length;
        if (!bind.formats().fits(given)) {
            throw SqlError.of(
                    SqlState.PROTOCOL_VIOLATION,
                    "bind message has " + bind.formats().count() + " parameter formats but " + given + " parameters");
        }
        if (given != statement.parameterCount()) {
            throw SqlError.of(
                    SqlState.PROTOCOL_VIOLATION,
                    "bind message supplies %d parameters, but prepared statement \"%s\" requires %d"
                            .formatted(given, bind.statement(), statement.parameterCount()));
        }
        Parameters parameters = new Parameters(statement.parameterTypes, bind.formats(), bind.values());
        return new Portal(statement, parameters, bind.resultFormats());
    }

    CompletableFuture<?> bind(Bind bind) {
        Portal portal = portal(bind, session.names().statement(bind.statement()));
        session.names().put(bind.portal(), portal);
        return session.dispatcher().bind(portal).thenRun(() -> output.empty(FromServer.BIND_COMPLETE));
    }

    CompletableFuture<?> describe(Describe describe) {
        if (describe.isPortal()) {
            Portal portal = portal(describe.name(), 0);
            return session.descriptions()
                    .of(portal.statement)
                    .thenAccept(description -> output.columns(description.columns(), portal.resultFormats));
        }
        return session.descriptions()
                .of(session.names().statement(describe.name()))
                .thenAccept(description -> {
                    output.parameterTypes(description.parameterTypes());
                    output.columns(description.columns(), Formats.TEXT);
                });
    }

    CompletableFuture<Outcome> execute(Execute execute, boolean alone) {
        Portal portal = portal(execute.portal(), execute.maxRows());
        return session.dispatcher().execute(portal, Delivery.extended(false, execute.maxRows(), alone));
    }

    /** A cursor that DECLARE made is a portal too. */
    private Portal portal(String name, int maxRows) {
        Portal portal = session.names().findPortal(name);
        if (portal != null) {
            return portal;
        }
        if (name.isEmpty()
                || (session.transactionOrNull() == null && !session.cursors().isKnown(name))) {
            throw SqlError.of(SqlState.INVALID_CURSOR_NAME, "portal \"" + name + "\" does not exist");
        }
        return Portal.withoutArguments(Cursors.fetchStatement(name, maxRows));
    }

    void close(Close close) {
        if (close.isPortal()) {
            session.names().closePortal(close.name());
        } else {
            session.names().closeStatement(close.name());
        }
        output.empty(FromServer.CLOSE_COMPLETE);
    }
}
