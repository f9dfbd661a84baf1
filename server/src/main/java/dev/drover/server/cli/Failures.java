package dev.drover.server.cli;

import dev.drover.planner.SqlError;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** How a command that went wrong ends. Only a fault in Drover itself shows a stack trace. */
final class Failures {
    private static final Pattern URL_PASSWORD = Pattern.compile("(://[^:/\\s]*:)\\S*@");

    private Failures() {}

    static int wrongUsage(ParameterException mistake) {
        CommandLine command = mistake.getCommandLine();
        PrintWriter err = command.getErr();
        err.println("error: " + describe(mistake));
        if (command.getSubcommands().isEmpty()) {
            UnmatchedArgumentException.printSuggestions(mistake, err);
            err.println("See " + command.getCommandSpec().qualifiedName() + " --help.");
        } else if (!UnmatchedArgumentException.printSuggestions(mistake, err)) {
            command.usage(err);
        }
        return ExitCode.USAGE;
    }

    /** A stray word may be a password, so it isn't repeated unless it is meant as a command or an option. */
    private static String describe(ParameterException mistake) {
        if (mistake instanceof UnmatchedArgumentException unmatched) {
            String word = unmatched.getUnmatched().getFirst();
            if (unmatched.isUnknownOption()) {
                return "unknown option " + word.replaceFirst("(?s)=.*", "");
            }
            boolean wantsCommand = !mistake.getCommandLine().getSubcommands().isEmpty();
            return wantsCommand && word.matches("[\\w-]+") ? "unknown command " + word : "too many arguments";
        }
        return URL_PASSWORD.matcher(String.valueOf(mistake.getMessage())).replaceAll("$1***@");
    }

    static int failed(Exception failure, CommandLine command) throws Exception {
        Map<Character, String> fields = fields(failure);
        PrintWriter err = command.getErr();
        print(err, "error: " + fields.get(SqlError.MESSAGE));
        print(err, fields.getOrDefault(SqlError.DETAIL, ""));
        if (fields.containsKey(SqlError.HINT)) {
            print(err, "hint: " + fields.get(SqlError.HINT));
        }
        if (command.getParseResult().hasMatchedOption(Output.JSON_OPTION)) {
            Map<String, @Nullable String> error = new LinkedHashMap<>();
            error.put("sqlstate", fields.get(SqlError.CODE));
            error.put("message", fields.get(SqlError.MESSAGE));
            error.put("detail", fields.get(SqlError.DETAIL));
            error.put("hint", fields.get(SqlError.HINT));
            command.getOut().println(Output.toJson(Map.of("error", error)));
        }
        return ExitCode.SOFTWARE;
    }

    /** An error may quote a key or a row. */
    private static void print(PrintWriter err, String text) {
        text.replace('\t', ' ').lines().map(Output::printable).forEach(err::println);
    }

    private static Map<Character, String> fields(Exception failure) throws Exception {
        return switch (failure) {
            case SqlError e -> e.fields();
            case UncheckedIOException e when e.getCause() != null -> fields(e.getCause());
            case NoSuchFileException e -> message(e.getFile() + " doesn't exist");
            case NotDirectoryException e -> message(e.getFile() + " isn't a folder");
            case AccessDeniedException e -> message("permission denied for " + e.getFile());
            case FileAlreadyExistsException e -> message("the file " + e.getFile() + " is in the way");
            case IOException e -> message(String.valueOf(e.getMessage()));
            default -> throw failure;
        };
    }

    private static Map<Character, String> message(String text) {
        return Map.of(SqlError.MESSAGE, text);
    }
}
