/**
 * Each shard's health and the starter's meters, for Spring Boot's Actuator.
 * Both are read through the router, with the application's own login.
 */
package dev.drover.spring.actuate;
