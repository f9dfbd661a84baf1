/** What every layer shares: the error that clients see, and the catalogue of its codes. */
package dev.drover.planner;
