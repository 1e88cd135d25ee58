package io.dimjoin.jobs.facts;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.TableLocation;
import io.dimjoin.jobs.facts.FactUnit.FactPartition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.List;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What the tests of both kinds of source share. */
final class Facts {
  static final LocalDate DAY = LocalDate.of(2018, 3, 3);

  private Facts() {}

  static FactSpec spec(
      TableLocation location, List<String> columns, String dayFormat, int hours, boolean success) {
    return new FactSpec(
        location,
        columns,
        List.of("day"),
        DateTimeFormatter.ofPattern(dayFormat),
        hours,
        success,
        List.of(),
        List.of(),
        null);
  }

  /** Listing reads no more than the bytes with which a Parquet file starts. */
  static void write(Path root, String... files) throws IOException {
    for (String file : files) {
      Files.createDirectories(root.resolve(file).getParent());
      Files.writeString(root.resolve(file), file.endsWith("_SUCCESS") ? "" : "PAR1");
    }
  }

  static List<String> directories(List<FactUnit> units) {
    return units.stream()
        .flatMap(u -> u.partitions().stream())
        .map(FactPartition::directory)
        .toList();
  }

  static List<String> shortfalls(FactSource source) {
    return source.shortfalls(DAY, source.units(DAY));
  }

  static AbstractThrowableAssert<?, ?> assertFails(
      DimjoinException.Kind kind, ThrowingCallable call) {
    return assertThatThrownBy(call)
        .isInstanceOf(DimjoinException.class)
        .hasFieldOrPropertyWithValue("kind", kind);
  }
}
