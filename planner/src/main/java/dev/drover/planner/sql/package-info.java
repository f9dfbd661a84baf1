/**
 * PostgreSQL's SQL as text and as a tree: the lexer, the parser, and templates that splice the original text.
 * Nothing here knows the schema.
 */
package dev.drover.planner.sql;
