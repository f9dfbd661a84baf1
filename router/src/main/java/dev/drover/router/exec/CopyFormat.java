package dev.drover.router.exec;

/** What CopyInResponse and CopyOutResponse announce. */
public record CopyFormat(boolean binary, int columns) {}
