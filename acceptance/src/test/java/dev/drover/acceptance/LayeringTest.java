package dev.drover.acceptance;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class LayeringTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages(
                    "dev.drover.planner",
                    "dev.drover.router",
                    "dev.drover.operations",
                    "dev.drover.server",
                    "dev.drover.jdbc");

    @Test
    void dependenciesPointDown() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("server")
                .definedBy("dev.drover.server..")
                .layer("jdbc")
                .definedBy("dev.drover.jdbc..")
                .layer("operations")
                .definedBy("dev.drover.operations..")
                .layer("router")
                .definedBy("dev.drover.router..")
                .layer("planner")
                .definedBy("dev.drover.planner..")
                .whereLayer("server")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("jdbc")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("operations")
                .mayOnlyBeAccessedByLayers("server")
                .whereLayer("router")
                .mayOnlyBeAccessedByLayers("server", "jdbc", "operations")
                .check(PRODUCT);
    }

    @Test
    void thePlannerDoesNoInputOrOutput() {
        noClasses()
                .that()
                .resideInAPackage("dev.drover.planner..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.net..",
                        "java.nio.channels..",
                        "java.nio.file..",
                        "java.sql..",
                        "io.netty..",
                        "org.postgresql..")
                .check(PRODUCT);
    }

    @Test
    void onlyTheRouterTouchesNetty() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.drover.router..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.netty..")
                .check(PRODUCT);
    }
}
