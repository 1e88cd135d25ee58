package io.dimjoin;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.dimjoin.jobs.Figures;
import io.dimjoin.jobs.JobFailedException;
import io.dimjoin.jobs.Report;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  /** Each package may use only those before it. */
  private static final List<String> ORDER =
      Stream.of(
              "",
              ".hbase",
              ".internal",
              ".internal.packed",
              ".internal.source",
              ".internal.hbase",
              ".internal.table",
              ".key",
              ".hive",
              ".load",
              ".internal.sql",
              ".sql",
              ".jobs.shading",
              ".jobs.config",
              ".jobs.analysis",
              ".jobs.schema",
              ".jobs.metastore",
              ".jobs.iceberg",
              ".jobs.facts",
              ".jobs.parquet",
              ".jobs.output",
              ".jobs.enrich",
              ".jobs",
              ".jobs.local",
              ".jobs.cases",
              ".jobs.cli")
          .map(name -> "io.dimjoin" + name)
          .toList();

  /** What a run gives its caller lies in the users' package, and is made by the packages below. */
  private static final DescribedPredicate<JavaClass> RESULTS =
      belongToAnyOf(Report.class, Figures.class, JobFailedException.class);

  private static final JavaClasses SOURCE =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.dimjoin");

  @Test
  void everyPackageHasItsPlace() {
    assertThat(SOURCE.stream().map(JavaClass::getPackageName).distinct()).hasSameElementsAs(ORDER);
  }

  @Test
  void theArchitecturePageNamesOnlyClassesThatExist() throws IOException {
    String page = Files.readString(Shared.PROJECT.resolve("docs/architecture.md"));
    assertThat(SOURCE.stream().map(JavaClass::getSimpleName))
        .containsAll(
            Pattern.compile("`(?:[a-z]+\\.)*((?:[A-Z][a-z]*){2,})[.`]")
                .matcher(page)
                .results()
                .map(name -> name.group(1))
                .filter(name -> !name.matches(".*Test|[A-Z]+"))
                .toList());
  }

  @Test
  void packagesDependInOneDirection() {
    for (int i = 0; i < ORDER.size() - 1; i++) {
      noClasses()
          .that()
          .resideInAPackage(ORDER.get(i))
          .should()
          .dependOnClassesThat(
              resideInAnyPackage(ORDER.subList(i + 1, ORDER.size()).toArray(String[]::new))
                  .and(not(RESULTS)))
          .check(SOURCE);
    }
  }

  /** The case tester and the demo fill an HBase of their own, so they need its client too. */
  @Test
  void onlyTheHBaseSourceUsesTheHBaseClient() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.dimjoin.internal.hbase", "io.dimjoin.jobs.cases")
        // It writes the demo's rows into the local HBase.
        .and()
        .doNotHaveSimpleName("DemoData")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.hadoop.hbase.client..")
        .check(SOURCE);
  }

  /** Iceberg's runtime is the user's own jar, and most users have none. */
  @Test
  void onlyClassesNamedAfterIcebergUseIt() {
    noClasses()
        .that()
        .haveNameNotMatching(".*\\.Iceberg[^.]*")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.iceberg..")
        .check(SOURCE);
  }

  /**
   * Scala 2.12 and 2.13 mean different classes by {@code Seq}, so such a call links on only one.
   */
  @Test
  void noCallNamesAScalaSeq() {
    assertThat(
            SOURCE.stream()
                .flatMap(type -> type.getCodeUnitAccessesFromSelf().stream())
                .filter(call -> !call.getTargetOwner().getPackageName().startsWith("io.dimjoin"))
                .filter(
                    call ->
                        Stream.concat(
                                call.getTarget().getRawParameterTypes().stream(),
                                Stream.of(call.getTarget().getRawReturnType()))
                            .anyMatch(
                                type ->
                                    type.getName()
                                        .matches("scala\\.collection\\.(immutable\\.)?Seq")))
                .map(Object::toString))
        .isEmpty();
  }
}
