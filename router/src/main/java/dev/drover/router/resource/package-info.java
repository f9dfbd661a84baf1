/** Reads the SQL that is kept in files beside the classes that run it. */
package dev.drover.router.resource;
