package io.dimjoin.internal.packed;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.IOUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * One task's byte strings, numbered from 0 and read in any order. The first are held in memory.
 * Those beyond a limit go to a file in Spark's local directory, which is encrypted if Spark's own
 * spills are, and is deleted when the task ends.
 */
public final class NumberedBytes {
  /** So many bytes of the entries last read from the file are kept in memory. */
  public static final int RECENT_BYTES = 2 << 20;

  private final long mostHeldBytes;
  private final List<byte[]> pages = new ArrayList<>();
  private final ByteArrayOutputStream unwritten = new ByteArrayOutputStream();
  private final Map<Integer, byte[]> recent = new HashMap<>();

  /** A page's number above a position in it; from {@link #held} on, a position in the file. */
  private long[] places = new long[64];

  private int[] lengths = new int[64];
  private int count;
  private int held;
  private long heldBytes;
  private int pageEnd;
  private int largest;
  private int generation;
  private long recentBytes;
  private long written;
  private @Nullable FileChannel file;

  public NumberedBytes(long mostHeldBytes) {
    this.mostHeldBytes = mostHeldBytes;
  }

  public void add(UnsafeRow row) {
    add(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
  }

  public void add(@Nullable Object base, long address, int length) {
    if (count == places.length) {
      places = Arrays.copyOf(places, 2 * count);
      lengths = Arrays.copyOf(lengths, 2 * count);
    }
    largest = Math.max(largest, length);
    if (held == count && heldBytes + length <= mostHeldBytes) {
      hold(base, address, length);
    } else {
      spill(UTF8String.fromAddress(base, address, length).getBytes());
    }
    count++;
  }

  private void hold(@Nullable Object base, long address, int length) {
    if (pages.isEmpty() || pageEnd + length > pages.get(pages.size() - 1).length) {
      pages.add(new byte[Math.max(length, (int) Math.min(heldBytes, PackedEntries.BLOCK_BYTES))]);
      pageEnd = 0;
    }
    int page = pages.size() - 1;
    Platform.copyMemory(
        base, address, pages.get(page), Platform.BYTE_ARRAY_OFFSET + (long) pageEnd, length);
    places[count] = (long) page << 32 | pageEnd;
    lengths[count] = length;
    pageEnd += length;
    heldBytes += length;
    held++;
  }

  private void spill(byte[] bytes) {
    int start = unwritten.size();
    try (OutputStream out = spills().wrapForEncryption(unwritten)) {
      out.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    places[count] = written + start;
    lengths[count] = unwritten.size() - start;
    if (unwritten.size() >= PackedEntries.BLOCK_BYTES) {
      flush();
    }
  }

  private static SerializerManager spills() {
    return SparkEnv.get().serializerManager();
  }

  private FileChannel flush() {
    try {
      if (file == null) {
        var path =
            SparkEnv.get().blockManager().diskBlockManager().createTempLocalBlock()._2().toPath();
        FileChannel opened = FileChannel.open(path, CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
        TaskContext.get()
            .addTaskCompletionListener(
                (TaskCompletionListener) task -> IOUtils.closeQuietly(opened));
        file = opened;
      }
      if (unwritten.size() > 0) {
        unwritten.writeTo(Channels.newOutputStream(file.position(written)));
        written += unwritten.size();
        unwritten.reset();
      }
      return file;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes the row show an entry that is an unsafe row, and returns it. */
  public UnsafeRow row(int number, UnsafeRow row) {
    if (number < held) {
      long place = places[number];
      row.pointTo(
          pages.get((int) (place >>> 32)),
          Platform.BYTE_ARRAY_OFFSET + (long) (int) place,
          lengths[number]);
    } else {
      byte[] bytes = spilled(number);
      row.pointTo(bytes, bytes.length);
    }
    return row;
  }

  /** The caller may not change the array. */
  public byte[] get(int number) {
    if (number >= held) {
      return spilled(number);
    }
    int at = (int) places[number];
    return Arrays.copyOfRange(pages.get((int) (places[number] >>> 32)), at, at + lengths[number]);
  }

  private byte[] spilled(int number) {
    byte[] bytes = recent.get(number);
    if (bytes == null) {
      if (recentBytes > RECENT_BYTES) {
        recent.clear();
        recentBytes = 0;
      }
      bytes = read(places[number], lengths[number]);
      recent.put(number, bytes);
      recentBytes += bytes.length;
    }
    return bytes;
  }

  private byte[] read(long position, int length) {
    ByteBuffer stored = ByteBuffer.allocate(length);
    try {
      while (stored.hasRemaining()) {
        if (flush().read(stored, position + stored.position()) < 0) {
          throw new EOFException("A task's spill file is too short");
        }
      }
      if (!spills().encryptionEnabled()) {
        return stored.array();
      }
      try (InputStream in = spills().wrapForEncryption(new ByteArrayInputStream(stored.array()))) {
        return in.readAllBytes();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public int count() {
    return count;
  }

  /** The length of the longest entry. */
  public int largest() {
    return largest;
  }

  /** Changes whenever the numbers start again. */
  public int generation() {
    return generation;
  }

  public void clear() {
    pages.clear();
    recent.clear();
    unwritten.reset();
    count = held = largest = 0;
    heldBytes = recentBytes = written = 0;
    generation++;
  }
}
