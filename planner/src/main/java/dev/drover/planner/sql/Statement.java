package dev.drover.planner.sql;

/** A whole statement. Its span leaves out the comments around it. */
public sealed interface Statement extends Node permits Query, Dml, Command, Utility, Ddl {}
