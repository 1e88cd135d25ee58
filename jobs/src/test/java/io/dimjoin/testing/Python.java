package io.dimjoin.testing;

import static org.assertj.core.api.Assertions.assertThat;

/** The Python of the tests that are tagged {@code platforms}. */
public final class Python {
  private Python() {}

  public static String executable() {
    String python = System.getProperty("python");
    assertThat(python)
        .as("-Dpython, the path of a Python with PySpark, pyarrow and pandas")
        .isNotBlank();
    return python;
  }
}
