package io.dimjoin.jobs.cases;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class JobsTest {
  @AutoClose static final CaseTester TESTER = new CaseTester();

  static List<Path> cases() {
    return CaseTester.casesIn(Path.of("../conf"));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void passes(Path file) {
    TESTER.check(file);
  }
}
