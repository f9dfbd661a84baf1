package dev.drover.server.console;

import static java.net.HttpURLConnection.HTTP_BAD_METHOD;
import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import dev.drover.planner.SqlError;
import dev.drover.planner.SqlState;
import dev.drover.planner.sql.Lexer;
import dev.drover.planner.sql.Source;
import dev.drover.router.Router;
import dev.drover.router.catalog.AdminSession;
import dev.drover.router.catalog.JsonSource;
import dev.drover.router.resource.SqlFile;
import dev.drover.server.http.HttpPort;
import dev.drover.server.http.Request;
import dev.drover.server.http.Response;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * Serves the page and its calls. A call is a POST to /api/NAME with a JSON object, and with the sign-in's token in a
 * header. There is no cookie, so another site can't make a browser send the token.
 */
public final class Console implements AutoCloseable {
    private static final Pattern FILE = Pattern.compile("/([a-z-]+\\.(html|css|js|svg))");
    private static final Map<String, String> CONTENT_TYPES = Map.of(
            "html", "text/html; charset=utf-8",
            "css", "text/css; charset=utf-8",
            "js", "text/javascript; charset=utf-8",
            "svg", "image/svg+xml");
    /** Each is a file of SQL that takes the call's object and returns JSON. */
    private static final Set<String> SQL_CALLS = Set.of(
            "shards",
            "slots",
            "history",
            "keys",
            "hot-ranges",
            "statements",
            "moves",
            "drift",
            "in-doubt",
            "job",
            "rebalance",
            "rebalance-plan",
            "isolate-key",
            "cancel-move",
            "rollback-move");

    private final SignIns signIns;
    private final String database;

    public Console(Router router, HttpPort port) {
        signIns = new SignIns(router);
        database = router.catalog().current().database();
        port.serve("/", Console::file);
        port.serve("/api/", this::call);
    }

    private static Response file(Request request) {
        Matcher name = FILE.matcher(request.path().equals("/") ? "/index.html" : request.path());
        try (InputStream file = name.matches() ? Console.class.getResourceAsStream("page/" + name.group(1)) : null) {
            return file == null
                    ? Response.text(HTTP_NOT_FOUND, "There is no such page.")
                    : new Response(
                            HTTP_OK, Objects.requireNonNull(CONTENT_TYPES.get(name.group(2))), file.readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Response call(Request request) {
        if (!request.method().equals("POST")) {
            return problem(HTTP_BAD_METHOD, "a call must be a POST");
        }
        try {
            return call(request.path().substring("/api/".length()), request);
        } catch (JacksonException e) {
            return problem(HTTP_BAD_REQUEST, "the call's body is not the JSON that it takes");
        } catch (SqlError e) {
            return Response.json(
                    e.is(SqlState.INSUFFICIENT_PRIVILEGE) ? HTTP_FORBIDDEN : HTTP_BAD_REQUEST,
                    JsonSource.MAPPER.writeValueAsString(Map.of(
                            "message", Objects.toString(e.getMessage()),
                            "detail", e.fields().getOrDefault(SqlError.DETAIL, ""),
                            "hint", e.fields().getOrDefault(SqlError.HINT, ""))));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return problem(HTTP_UNAVAILABLE, "the router is stopping");
        }
    }

    private Response call(String name, Request request) throws InterruptedException {
        JsonNode arguments = JsonSource.MAPPER.readTree(request.body());
        String token = Objects.requireNonNullElse(request.headers().getFirst("Authorization"), "")
                .replaceFirst("^Bearer ", "");
        Function<AdminSession, String> work;
        if (name.equals("sign-in")) {
            return signIn(request, arguments);
        } else if (name.equals("sign-out")) {
            signIns.end(token);
            return Response.json(HTTP_OK, "{}");
        } else if (name.equals("explain")) {
            work = session -> explain(session, arguments.path("sql").asString(""));
        } else if (SQL_CALLS.contains(name)) {
            work = session -> session.value(SqlFile.read(Console.class, name + ".sql"), request.body());
        } else {
            return problem(HTTP_NOT_FOUND, "there is no such call");
        }
        return signIns.as(token, work)
                .map(json -> Response.json(HTTP_OK, json))
                .orElseGet(() -> problem(HTTP_UNAUTHORIZED, "you are not signed in"));
    }

    private Response signIn(Request request, JsonNode arguments) {
        if (!request.isPrivate()) {
            return problem(
                    HTTP_FORBIDDEN, "signing in from another machine needs TLS: set tls_certificate and tls_key");
        }
        String role = arguments.path("role").asString("");
        String password = arguments.path("password").asString("");
        if (role.isEmpty() || password.isEmpty()) {
            return problem(HTTP_BAD_REQUEST, "give a role and its password");
        }
        String token = signIns.add(role, password);
        return Response.json(
                HTTP_OK,
                JsonSource.MAPPER.writeValueAsString(Map.of("token", token, "role", role, "database", database)));
    }

    /** The options in parentheses keep the text from starting with an ANALYZE of its own, which would run it. */
    private static String explain(AdminSession session, String sql) {
        List<Source> statements = Lexer.split(sql, true);
        if (statements.size() != 1) {
            throw SqlError.of(SqlState.SYNTAX_ERROR, "give one statement to explain, not " + statements.size());
        }
        // Only here: on the role's own path, a function that another role made could stand in for a built-in one.
        session.script("BEGIN READ ONLY; SET LOCAL search_path TO DEFAULT; SET LOCAL standard_conforming_strings = on");
        try {
            return JsonSource.MAPPER.writeValueAsString(session.use(connection -> {
                try (Statement statement = connection.createStatement()) {
                    statement.setEscapeProcessing(false);
                    ResultSet rows = statement.executeQuery(
                            "EXPLAIN (ANALYZE false) " + statements.getFirst().text());
                    List<String> lines = new ArrayList<>();
                    while (rows.next()) {
                        lines.add(rows.getString(1));
                    }
                    return lines;
                }
            }));
        } finally {
            session.script("ROLLBACK");
        }
    }

    private static Response problem(int status, String message) {
        return Response.json(status, JsonSource.MAPPER.writeValueAsString(Map.of("message", message)));
    }

    @Override
    public void close() {
        signIns.close();
    }
}
