/** What the person on call sees and does: metrics, probes, traces, logs, signals and shadowing. */
package dev.drover.acceptance.observe;
