package io.dimjoin.jobs.parquet;

import io.dimjoin.internal.packed.DistinctKeys;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.RecordConsumer;
import org.apache.spark.unsafe.Platform;

/**
 * Numbers the distinct values of one leaf, as Spark's encoder or a {@link ValueCopier} hands them
 * over. Each is held as Parquet's plain encoding has it, except that a flag takes a byte.
 */
final class ValueNumbers extends RecordConsumer {
  private static final int MANY = 32 << 10;

  private final DistinctKeys values = new DistinctKeys();
  private final ByteBuffer bits = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private int last;
  private boolean findsRepeats = true;

  DistinctKeys values() {
    return values;
  }

  /** The number of the value that was added last. */
  int last() {
    return last;
  }

  /** Repeats are worth finding while a dictionary may come of them, or while the set is small. */
  void setForDictionary(boolean isWanted) {
    findsRepeats = isWanted || values.count() < MANY;
  }

  private void add(long value, int width) {
    add(bits.putLong(0, value).array(), width);
  }

  private void add(byte[] value, int length) {
    last =
        findsRepeats
            ? values.add(value, Platform.BYTE_ARRAY_OFFSET, length)
            : values.append(value, Platform.BYTE_ARRAY_OFFSET, length);
  }

  @Override
  public void addInteger(int value) {
    add(value, Integer.BYTES);
  }

  @Override
  public void addLong(long value) {
    add(value, Long.BYTES);
  }

  @Override
  public void addBoolean(boolean value) {
    add(value ? 1 : 0, 1);
  }

  @Override
  public void addBinary(Binary value) {
    add(value.getBytesUnsafe(), value.length());
  }

  @Override
  public void addFloat(float value) {
    addInteger(Float.floatToIntBits(value));
  }

  @Override
  public void addDouble(double value) {
    addLong(Double.doubleToLongBits(value));
  }

  @Override
  public void startMessage() {}

  @Override
  public void endMessage() {}

  @Override
  public void startField(String field, int index) {}

  @Override
  public void endField(String field, int index) {}

  @Override
  public void startGroup() {}

  @Override
  public void endGroup() {}
}
