package dev.drover.planner.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The XML functions and XMLTABLE. */
final class XmlSyntax {
    private XmlSyntax() {}

    /** Null, with nothing read, if the word before the parenthesis is none of them. */
    static @Nullable Expr call(Tokens in) {
        return switch (in.keyword()) {
            case "xmlconcat" -> KeywordCallSyntax.special(in, ExprSyntax::list);
            case "xmlelement" -> KeywordCallSyntax.special(in, XmlSyntax::element);
            case "xmlexists" -> KeywordCallSyntax.builtin(in, XmlSyntax::pathAndDocument);
            case "xmlforest" -> KeywordCallSyntax.special(in, forest -> forest.list(XmlSyntax::labelled));
            case "xmlparse" -> KeywordCallSyntax.special(in, XmlSyntax::parse);
            case "xmlpi" -> KeywordCallSyntax.special(in, XmlSyntax::instruction);
            case "xmlroot" -> KeywordCallSyntax.special(in, XmlSyntax::root);
            case "xmlserialize" -> KeywordCallSyntax.special(in, XmlSyntax::serialize);
            default -> null;
        };
    }

    private static List<Expr> element(Tokens in) {
        in.expect("name");
        in.label();
        List<Expr> args = new ArrayList<>();
        if (in.at(",", "xmlattributes", "(")) {
            in.expect(",", "xmlattributes");
            args.addAll(in.listInParentheses(XmlSyntax::labelled));
        }
        if (in.accept(",")) {
            args.addAll(ExprSyntax.list(in));
        }
        return args;
    }

    private static Expr labelled(Tokens in) {
        in.descend(CallSyntax.DEPTH);
        Expr value = ExprSyntax.expr(in);
        in.ascend(CallSyntax.DEPTH);
        if (in.accept("as")) {
            in.label();
        }
        return value;
    }

    private static List<Expr> pathAndDocument(Tokens in) {
        Expr path = OperandSyntax.operand(in);
        in.expect("passing");
        passingMechanism(in);
        Expr document = OperandSyntax.operand(in);
        passingMechanism(in);
        return List.of(path, document);
    }

    private static void passingMechanism(Tokens in) {
        if (!in.accept("by", "ref")) {
            in.accept("by", "value");
        }
    }

    private static List<Expr> parse(Tokens in) {
        in.expectAny("document", "content");
        Expr value = ExprSyntax.expr(in);
        if (in.acceptAny("preserve", "strip")) {
            in.expect("whitespace");
        }
        return List.of(value);
    }

    private static List<Expr> instruction(Tokens in) {
        in.expect("name");
        in.label();
        return in.accept(",") ? List.of(ExprSyntax.expr(in)) : List.of();
    }

    private static List<Expr> root(Tokens in) {
        List<Expr> args = new ArrayList<>(List.of(ExprSyntax.expr(in)));
        in.expect(",", "version");
        if (!in.accept("no", "value")) {
            args.add(ExprSyntax.expr(in));
        }
        if (in.accept(",", "standalone") && !in.accept("no", "value")) {
            in.expectAny("yes", "no");
        }
        return args;
    }

    private static List<Expr> serialize(Tokens in) {
        in.expectAny("document", "content");
        Expr value = ExprSyntax.expr(in);
        in.expect("as");
        TypeSyntax.type(in);
        if (!in.accept("no", "indent")) {
            in.accept("indent");
        }
        return List.of(value);
    }

    /** Reads what is between XMLTABLE's parentheses, adding its expressions and its columns to the lists. */
    static void table(Tokens in, List<Expr> args, List<String> columns) {
        if (in.accept("xmlnamespaces", "(")) {
            args.addAll(in.list(XmlSyntax::namespace));
            in.expect(")", ",");
        }
        args.addAll(pathAndDocument(in));
        in.expect("columns");
        do {
            columns.add(in.columnName());
            if (!in.accept("for", "ordinality")) {
                TypeSyntax.type(in);
                columnOptions(in, args);
            }
        } while (in.accept(","));
    }

    private static Expr namespace(Tokens in) {
        boolean unnamed = in.accept("default");
        Expr uri = ExprSyntax.restrictedExpr(in);
        if (!unnamed) {
            in.expect("as");
            in.label();
        }
        return uri;
    }

    private static void columnOptions(Tokens in, List<Expr> args) {
        while (!in.atAny(",", ")")) {
            if (!in.accept("not", "null") && !in.accept("null")) {
                in.expectAny("default", "path");
                args.add(ExprSyntax.restrictedExpr(in));
            }
        }
    }
}
