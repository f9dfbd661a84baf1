/**
 * What every Spring application touches: the key-scope annotation and the migration that makes the starter's tables.
 * Each pattern built on those tables has a package of its own.
 */
package dev.drover.spring;
