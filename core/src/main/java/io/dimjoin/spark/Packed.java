package io.dimjoin.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import org.apache.commons.lang3.SerializationUtils;

/** Carries a task's result to the driver as bytes, since Spark's Kryo cannot serialize records. */
public final class Packed {
  private Packed() {}

  public static byte[] pack(Serializable value) {
    return SerializationUtils.serialize(value);
  }

  public static <T> T unpack(byte[] bytes, Class<T> type) {
    // Read here, not in a library: the stream finds classes through its caller's class loader.
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      return type.cast(in.readObject());
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("A task's result could not be read", e);
    }
  }
}
