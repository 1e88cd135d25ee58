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
  private final DistinctKeys values = new DistinctKeys();
  private final ByteBuffer bits = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private int last;

  DistinctKeys values() {
    return values;
  }

  /** The number of the value that was added last. */
  int last() {
    return last;
  }

  private void add(long value, int width) {
    last = values.add(bits.putLong(0, value).array(), Platform.BYTE_ARRAY_OFFSET, width);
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
    last = values.add(value.getBytesUnsafe());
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
