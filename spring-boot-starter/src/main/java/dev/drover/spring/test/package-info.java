/**
 * Points the contexts of Spring's tests at the cluster of a @DroverTest.
 * It is loaded only in tests.
 */
package dev.drover.spring.test;
