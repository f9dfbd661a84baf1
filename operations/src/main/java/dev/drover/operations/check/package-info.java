/**
 * Checks, in one cut of a running cluster, that rows are on their owners, that reference tables' copies are equal and
 * that global indexes match their tables; and repairs what can be made again from the rest.
 */
package dev.drover.operations.check;
