package io.dimjoin.jobs.output;

import io.dimjoin.testing.Storage;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.provider.Arguments;

@Tag("platforms")
class S3OutputTableContractTest extends OutputTableContractTest {
  S3OutputTableContractTest(Kind kind, Storage storage) throws IOException {
    super(kind, storage);
  }

  static Stream<Arguments> cases() {
    return Storage.forEach(Kind.values(), Storage.S3);
  }
}
