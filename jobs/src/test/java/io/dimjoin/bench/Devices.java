package io.dimjoin.bench;

import java.util.HexFormat;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * The numbered devices that facts and dimensions are about. Keys look like hashes, but ascend with
 * the number, so that HBase's files can be written without a sort.
 */
record Devices(int count) {
  private static final HexFormat HEX = HexFormat.of();

  static Devices at(Scale scale) {
    return new Devices(10 * scale.of(500_000));
  }

  /** A row key of 38 characters. */
  String key(int device) {
    return prefix(device) + hex(device, 1, 30);
  }

  /** A key that no table has, and that would lie beside the device's own. */
  String unknownKey(int device) {
    return prefix(device) + hex(device, 2, 30);
  }

  boolean isKnown(String key) {
    return key.equals(key((int) (HexFormat.fromHexDigitsToLong(key, 0, 8) / spacing())));
  }

  /** Every {@code stride}th device, in a random order that is the same each time. */
  int[] shuffled(int stride) {
    int[] order = IntStream.range(0, count / stride).map(i -> i * stride).toArray();
    SplittableRandom random = new SplittableRandom(count);
    for (int i = order.length - 1; i > 0; i--) {
      int j = random.nextInt(i + 1);
      int moved = order[i];
      order[i] = order[j];
      order[j] = moved;
    }
    return order;
  }

  /** Up to 32 random hex digits that depend on the number and the salt alone. */
  static String hex(int number, int salt, int digits) {
    SplittableRandom random = random(number, salt);
    return (HEX.toHexDigits(random.nextLong()) + HEX.toHexDigits(random.nextLong()))
        .substring(0, digits);
  }

  static SplittableRandom random(int number, int salt) {
    return new SplittableRandom(((long) salt << 32) + number);
  }

  private String prefix(int device) {
    return HEX.toHexDigits((int) (device * spacing()));
  }

  private long spacing() {
    return (1L << 32) / count;
  }
}
