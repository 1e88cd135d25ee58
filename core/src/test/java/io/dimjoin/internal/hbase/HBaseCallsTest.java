package io.dimjoin.internal.hbase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.dimjoin.DimjoinException;
import java.time.Duration;
import org.apache.hadoop.hbase.regionserver.WrongRegionException;
import org.junit.jupiter.api.Test;

class HBaseCallsTest {
  @Test
  void theClientsOwnTextIsShownAndNotStored() {
    HBaseCalls calls = new HBaseCalls("HBase", "users", Duration.ofMinutes(1));
    HBaseCalls.Call<String> failing =
        () -> {
          throw new WrongRegionException("Requested row out of range, row='13800138000'");
        };

    assertThatExceptionOfType(DimjoinException.class)
        .isThrownBy(() -> calls.run(failing))
        .withMessageContaining("13800138000")
        .satisfies(
            e ->
                assertThat(e.storableMessage())
                    .contains("users", "WrongRegionException")
                    .doesNotContain("13800138000"));
  }
}
