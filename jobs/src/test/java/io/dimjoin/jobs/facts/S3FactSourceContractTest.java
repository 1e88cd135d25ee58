package io.dimjoin.jobs.facts;

import io.dimjoin.testing.Storage;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.provider.Arguments;

@Tag("platforms")
class S3FactSourceContractTest extends FactSourceContractTest {
  S3FactSourceContractTest(Kind kind, Storage storage) throws Exception {
    super(kind, storage);
  }

  static Stream<Arguments> cases() {
    return Storage.forEach(Kind.values(), Storage.S3);
  }
}
