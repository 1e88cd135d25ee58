package io.dimjoin.load;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.array.ByteArrayMethods;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.jspecify.annotations.Nullable;

/**
 * A set of keys that allocates nothing for a repeated key, because it is called for every fact row.
 */
final class DistinctKeys {
  private static final int LOOK_AHEAD = 32;

  /** A key often continues in the next cache line. */
  private static final int KEY_TAIL = 40;

  private final PackedEntries keys = new PackedEntries();
  // Open addressing. A slot is the key's hash above its position plus one, so that 0 is free.
  private long[] slots = new long[1 << 10];
  private int count;

  @SuppressWarnings("UnusedVariable") // Keeps the compiler from dropping the loads in touch().
  private int touched;

  static int hash(@Nullable Object base, long address, int length) {
    return Murmur3_x86_32.hashUnsafeBytes2(base, address, length, 0);
  }

  private void add(int hash, byte[] base, long address, int length) {
    int slot = slotOf(hash, base, address, length);
    if (slots[slot] == 0) {
      slots[slot] = ((long) hash << 32) | (keys.add(base, address, length) + 1L);
      if (++count * 2 > slots.length) {
        grow();
      }
    }
  }

  void add(byte[] key) {
    long address = Platform.BYTE_ARRAY_OFFSET;
    add(hash(key, address, key.length), key, address, key.length);
  }

  void addAll(byte[] block) {
    int[] hashes = new int[LOOK_AHEAD];
    for (int at = 0; at < block.length; ) {
      int some = 0;
      for (int next = at;
          next < block.length && some < LOOK_AHEAD;
          next = PackedEntries.next(block, next)) {
        hashes[some++] =
            hash(block, PackedEntries.address(next), PackedEntries.length(block, next));
      }
      touch(hashes, some);
      for (int i = 0; i < some; i++, at = PackedEntries.next(block, at)) {
        add(hashes[i], block, PackedEntries.address(at), PackedEntries.length(block, at));
      }
    }
  }

  /** Prefetches. In a large set each key costs two cache misses, which overlap in a tight loop. */
  private void touch(int[] hashes, int some) {
    int mask = slots.length - 1;
    byte[] held = keys.array();
    int sum = 0;
    for (int i = 0; i < some; i++) {
      sum += (int) slots[hashes[i] & mask];
    }
    for (int i = 0; i < some; i++) {
      int at = (int) slots[hashes[i] & mask];
      sum += held[at] + held[Math.min(at + KEY_TAIL, held.length - 1)];
    }
    touched = sum;
  }

  boolean contains(byte[] key) {
    long address = Platform.BYTE_ARRAY_OFFSET;
    return slots[slotOf(hash(key, address, key.length), key, address, key.length)] != 0;
  }

  private int slotOf(int hash, @Nullable Object base, long address, int length) {
    int mask = slots.length - 1;
    byte[] held = keys.array();
    for (int slot = hash & mask; ; slot = (slot + 1) & mask) {
      long entry = slots[slot];
      int at = (int) entry - 1;
      if (entry == 0
          || ((int) (entry >> 32) == hash
              && PackedEntries.length(held, at) == length
              && ByteArrayMethods.arrayEquals(
                  held, PackedEntries.address(at), base, address, length))) {
        return slot;
      }
    }
  }

  private void grow() {
    long[] old = slots;
    slots = new long[old.length * 2];
    int mask = slots.length - 1;
    for (long entry : old) {
      if (entry != 0) {
        int slot = (int) (entry >> 32) & mask;
        while (slots[slot] != 0) {
          slot = (slot + 1) & mask;
        }
        slots[slot] = entry;
      }
    }
  }

  long bytes() {
    return keys.size() + (long) Long.BYTES * slots.length;
  }

  /** Returns the keys as one block, and empties the set. */
  byte[] take() {
    Arrays.fill(slots, 0);
    count = 0;
    return keys.take();
  }

  /** In HBase's order. */
  List<byte[]> sorted() {
    List<byte[]> sorted = PackedEntries.copies(keys.array(), keys.size());
    sorted.sort(Arrays::compareUnsigned);
    return sorted;
  }

  /** Turns one partition's blocks of keys into its one sorted list. */
  static Iterator<List<byte[]>> sortedRange(Iterator<byte[]> blocks) {
    DistinctKeys keys = new DistinctKeys();
    blocks.forEachRemaining(keys::addAll);
    return List.of(keys.sorted()).iterator();
  }
}
