package io.dimjoin.load;

import io.dimjoin.internal.packed.PackedEntries;
import io.dimjoin.internal.source.RowLayout;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Finds a key's row among blocks of unsafe rows, for under six bytes a row. Open addressing: a slot
 * holds where a row starts, counted through all blocks, and in the bits left over some of its hash.
 */
final class RowIndex {
  /**
   * The address of a key that has no row. Any other is a block number (high bits) and a position.
   */
  static final long NONE = -1;

  /**
   * Entries of unsafe rows start at multiples of this, so an offset (a "place") is counted in such
   * steps.
   */
  private static final int STEP = Integer.BYTES;

  private static final int PAGE_BITS = 12;
  private static final int CACHE_LINE = 64;

  private final byte[][] blocks;

  /**
   * Where an unsafe row has its key's length, and where its bytes: the first after the fixed part.
   */
  private final int keySlot;

  private final int keyBytes;

  private final int[] slots;

  /** Each block's first place, and then the end. Places start at 1, so that 0 is a free slot. */
  private final int[] starts;

  /** For each page of places, the block in which it begins. */
  private final int[] pages;

  private final int placeMask;

  /** How far into a row {@link #touch} goes. */
  private final int reach;

  @SuppressWarnings("UnusedVariable") // Keeps the compiler from dropping findAll's early loads.
  private int touched;

  RowIndex(byte[][] blocks, int rows, int fields) {
    this.blocks = blocks;
    int firstSlot = UnsafeRow.calculateBitSetWidthInBytes(fields);
    this.keySlot = firstSlot + Long.BYTES * RowLayout.KEY;
    this.keyBytes = firstSlot + Long.BYTES * fields;
    this.slots = new int[capacity(rows)];
    this.starts = new int[blocks.length + 1];
    starts[0] = 1;
    for (int block = 0; block < blocks.length; block++) {
      starts[block + 1] = Math.addExact(starts[block], blocks[block].length / STEP);
    }
    int end = starts[blocks.length];
    this.placeMask = -1 >>> Integer.numberOfLeadingZeros(end);
    this.reach = (int) Math.min(2 * CACHE_LINE, (long) end * STEP / Math.max(1, rows) - 1);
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
    for (int at = 0; at < block.length; at = PackedEntries.next(block, at)) {
      long row = PackedEntries.address(at);
      long hash = hash(block, row + keyBytes, (int) Platform.getLong(block, row + keySlot));
      int slot = home(hash);
      while (slots[slot] != 0) {
        slot = after(slot);
      }
      slots[slot] = ((int) hash & ~placeMask) | (starts[number] + at / STEP);
    }
  }

  /** The address of the key's row, or {@link #NONE}. */
  long find(byte[] key) {
    long hash = hash(key);
    for (int slot = candidate(home(hash), hash);
        slots[slot] != 0;
        slot = candidate(after(slot), hash)) {
      long address = address(slots[slot]);
      if (hasKey(address, key)) {
        return address;
      }
    }
    return NONE;
  }

  /**
   * A lookup has one cache miss for its slot and one for its row. Here several keys take each step
   * together, so that their cache misses overlap.
   */
  long[] findAll(byte[] @Nullable [] keys) {
    // Holds each key's hash until its address is known, which saves an array a call.
    long[] addresses = new long[keys.length];
    int sum = 0;
    for (int i = 0; i < keys.length; i++) {
      byte[] key = keys[i];
      addresses[i] = key == null ? 0 : hash(key);
    }
    for (long hash : addresses) {
      sum += slots[home(hash)];
    }
    for (int i = 0; i < keys.length; i++) {
      addresses[i] =
          keys[i] == null ? NONE : address(slots[candidate(home(addresses[i]), addresses[i])]);
    }
    for (long address : addresses) {
      if (address != NONE) {
        sum += touch(address);
      }
    }
    touched = sum;
    for (int i = 0; i < keys.length; i++) {
      byte[] key = keys[i];
      if (key != null && addresses[i] != NONE && !hasKey(addresses[i], key)) {
        addresses[i] = find(key);
      }
    }
    return addresses;
  }

  /** Prefetches a row of average size, and the block's length, which making a string checks. */
  private int touch(long address) {
    byte[] block = block(address);
    int last = block.length - 1;
    int at = position(address);
    return block[at] + block[Math.min(at + reach / 2, last)] + block[Math.min(at + reach, last)];
  }

  byte[] block(long address) {
    return blocks[(int) (address >>> 32)];
  }

  static int position(long address) {
    return (int) address;
  }

  private long address(int slot) {
    int place = slot & placeMask;
    if (place == 0) {
      return NONE;
    }
    int block = blockOf(place, pages[place >>> PAGE_BITS]);
    return (long) block << 32 | (long) (place - starts[block]) * STEP;
  }

  private static long hash(byte[] key) {
    return hash(key, Platform.BYTE_ARRAY_OFFSET, key.length);
  }

  /** Eight bytes at a time. The last eight may overlap the ones before them. */
  private static long hash(byte[] bytes, long start, int length) {
    long hash = length;
    long tail = 0;
    if (length < Long.BYTES) {
      for (int i = 0; i < length; i++) {
        tail = tail << Byte.SIZE | (Platform.getByte(bytes, start + i) & 0xFF);
      }
    } else {
      for (int i = 0; i < length - Long.BYTES; i += Long.BYTES) {
        hash = mix(hash ^ Platform.getLong(bytes, start + i));
      }
      tail = Platform.getLong(bytes, start + length - Long.BYTES);
    }
    return mix(mix(hash ^ tail));
  }

  private static long mix(long bits) {
    long product = bits * 0x9E3779B97F4A7C15L;
    return product ^ product >>> 32;
  }

  /** The first slot from here on that is free or has this hash's bits. */
  private int candidate(int from, long hash) {
    int slot = from;
    while (slots[slot] != 0 && ((slots[slot] ^ (int) hash) & ~placeMask) != 0) {
      slot = after(slot);
    }
    return slot;
  }

  private boolean hasKey(long address, byte[] key) {
    byte[] block = block(address);
    long row = PackedEntries.address(position(address));
    int from = (int) (row - Platform.BYTE_ARRAY_OFFSET) + keyBytes;
    return Arrays.equals(
        block, from, from + (int) Platform.getLong(block, row + keySlot), key, 0, key.length);
  }

  private int blockOf(int place, int earliest) {
    int block = earliest;
    while (starts[block + 1] <= place) {
      block++;
    }
    return block;
  }

  private int home(long hash) {
    return (int) (((hash >>> 32) * slots.length) >>> 32);
  }

  private int after(int slot) {
    return slot + 1 == slots.length ? 0 : slot + 1;
  }
}
