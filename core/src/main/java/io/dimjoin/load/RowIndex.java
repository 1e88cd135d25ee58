package io.dimjoin.load;

import io.dimjoin.cell.RowDecoder;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Finds a key's row among blocks of unsafe rows, for under six bytes a row. Open addressing: a slot
 * holds where a row starts, counted through all blocks, and in the bits left over some of its hash.
 */
final class RowIndex {
  /** Entries of unsafe rows start at multiples of this, so a place is counted in such steps. */
  private static final int STEP = Integer.BYTES;

  private static final int PAGE_BITS = 12;
  private static final int CACHE_LINE = 64;

  private final byte[][] blocks;
  private final int fields;
  private final int[] slots;

  /** Each block's first place, and then the end. Places start at 1, so that 0 is a free slot. */
  private final int[] starts;

  /** For each page of places, the block in which it begins. */
  private final int[] pages;

  private final int placeMask;

  @SuppressWarnings("UnusedVariable") // Keeps the compiler from dropping findAll's early loads.
  private int touched;

  RowIndex(byte[][] blocks, int rows, int fields) {
    this.blocks = blocks;
    this.fields = fields;
    this.slots = new int[capacity(rows)];
    this.starts = new int[blocks.length + 1];
    starts[0] = 1;
    for (int block = 0; block < blocks.length; block++) {
      starts[block + 1] = Math.addExact(starts[block], blocks[block].length / STEP);
    }
    int end = starts[blocks.length];
    this.placeMask = -1 >>> Integer.numberOfLeadingZeros(end);
    this.pages = new int[((end - 1) >>> PAGE_BITS) + 1];
    for (int page = 1; page < pages.length; page++) {
      pages[page] = blockOf(page << PAGE_BITS, pages[page - 1]);
    }
    for (int block = 0; block < blocks.length; block++) {
      add(block);
    }
  }

  static long bytesFor(int rows) {
    return (long) Integer.BYTES * capacity(rows);
  }

  private static int capacity(int rows) {
    return rows + rows / 3 + 1;
  }

  private void add(int number) {
    byte[] block = blocks[number];
    for (int at = 0; at < block.length; at = Entries.next(block, at)) {
      UTF8String key = row(block, at).getUTF8String(RowDecoder.KEY);
      long hash = XXH64.hashUnsafeBytes(block, key.getBaseOffset(), key.numBytes(), 0);
      int slot = home(hash);
      while (slots[slot] != 0) {
        slot = after(slot);
      }
      slots[slot] = ((int) hash & ~placeMask) | (starts[number] + at / STEP);
    }
  }

  @Nullable UnsafeRow find(byte[] key) {
    return find(key, hash(key));
  }

  /**
   * A lookup waits on memory for its slot and then for its row. Here a few keys take each step
   * together, and so wait side by side.
   */
  @Nullable UnsafeRow[] findAll(byte[] @Nullable [] keys) {
    @Nullable UnsafeRow[] rows = new UnsafeRow[keys.length];
    long[] hashes = new long[keys.length];
    int sum = 0;
    for (int i = 0; i < keys.length; i++) {
      byte[] key = keys[i];
      hashes[i] = key == null ? 0 : hash(key);
    }
    for (long hash : hashes) {
      sum += slots[home(hash)];
    }
    int[] places = new int[keys.length];
    for (int i = 0; i < keys.length; i++) {
      places[i] = slots[candidate(home(hashes[i]), hashes[i])] & placeMask;
    }
    for (int place : places) {
      if (place != 0) {
        int block = blockOf(place, pages[place >>> PAGE_BITS]);
        int at = (place - starts[block]) * STEP;
        byte[] bytes = blocks[block];
        sum +=
            bytes[at]
                + bytes[Math.min(at + CACHE_LINE, bytes.length - 1)]
                + bytes[Math.min(at + 2 * CACHE_LINE, bytes.length - 1)];
      }
    }
    touched = sum;
    for (int i = 0; i < keys.length; i++) {
      byte[] key = keys[i];
      rows[i] = key == null ? null : find(key, hashes[i]);
    }
    return rows;
  }

  private static long hash(byte[] key) {
    return XXH64.hashUnsafeBytes(key, Platform.BYTE_ARRAY_OFFSET, key.length, 0);
  }

  /** The first slot from here on that is free or has this hash's bits. */
  private int candidate(int from, long hash) {
    int slot = from;
    while (slots[slot] != 0 && ((slots[slot] ^ (int) hash) & ~placeMask) != 0) {
      slot = after(slot);
    }
    return slot;
  }

  private @Nullable UnsafeRow find(byte[] key, long hash) {
    for (int slot = candidate(home(hash), hash);
        slots[slot] != 0;
        slot = candidate(after(slot), hash)) {
      int place = slots[slot] & placeMask;
      int block = blockOf(place, pages[place >>> PAGE_BITS]);
      int at = (place - starts[block]) * STEP;
      if (hasKey(blocks[block], at, key)) {
        return row(blocks[block], at);
      }
    }
    return null;
  }

  /**
   * The key is the first value after the row's fixed part. Going straight there lets the processor
   * fetch both ends of the row at once.
   */
  private boolean hasKey(byte[] block, int at, byte[] key) {
    int from = at + STEP + UnsafeRow.calculateBitSetWidthInBytes(fields) + Long.BYTES * fields;
    return from + key.length <= block.length
        && Arrays.equals(block, from, from + key.length, key, 0, key.length)
        && row(block, at).getUTF8String(RowDecoder.KEY).numBytes() == key.length;
  }

  private int blockOf(int place, int earliest) {
    int block = earliest;
    while (starts[block + 1] <= place) {
      block++;
    }
    return block;
  }

  private UnsafeRow row(byte[] block, int at) {
    UnsafeRow row = new UnsafeRow(fields);
    row.pointTo(block, Entries.address(at), Entries.length(block, at));
    return row;
  }

  private int home(long hash) {
    return (int) (((hash >>> 32) * slots.length) >>> 32);
  }

  private int after(int slot) {
    return slot + 1 == slots.length ? 0 : slot + 1;
  }
}
