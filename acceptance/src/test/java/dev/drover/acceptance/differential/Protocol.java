package dev.drover.acceptance.differential;

/** How a statement is sent, and the format of its parameters and results. */
public enum Protocol {
    SIMPLE,
    EXTENDED_TEXT,
    EXTENDED_BINARY
}
