/**
 * Spring Boot's auto-configuration of the starter's beans, and their properties.
 * It is the same for a jdbc:drover: URL and for a proxy's.
 */
package dev.drover.spring.autoconfigure;
