package io.dimjoin.internal.packed;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.array.ByteArrayMethods;
import org.jspecify.annotations.Nullable;

/**
 * Numbers byte strings from 0, in the order in which they are first met. It allocates nothing for a
 * repeated one, because it is called for every fact row.
 */
public final class DistinctKeys {
  /** What {@link #find} gives for a key that was never added. */
  public static final int NONE = -1;

  private static final int LOOK_AHEAD = 32;

  /** A key often continues in the next cache line. */
  private static final int KEY_TAIL = 48;

  private static final int FIRST_SLOTS = 64;

  private final PackedEntries keys = new PackedEntries();

  // Open addressing. A slot is the key's hash above its number plus one, so that 0 is free.
  private long[] slots = new long[FIRST_SLOTS];

  /** Where each key's entry starts, and then where the last one ends. */
  private int[] positions = new int[FIRST_SLOTS];

  private int count;
  private int usedSlots;

  @SuppressWarnings("UnusedVariable") // Keeps the compiler from dropping the loads in touch().
  private int touched;

  public static int hash(@Nullable Object base, long address, int length) {
    return (int) XXH64.hashUnsafeBytes(base, address, length, 0);
  }

  /** Returns the key's number. */
  public int add(@Nullable Object base, long address, int length) {
    return add(hash(base, address, length), base, address, length);
  }

  public int add(byte[] key) {
    return add(key, Platform.BYTE_ARRAY_OFFSET, key.length);
  }

  private int add(int hash, @Nullable Object base, long address, int length) {
    int slot = slotOf(hash, base, address, length);
    return slots[slot] != 0 ? (int) slots[slot] - 1 : insert(slot, hash, base, address, length);
  }

  private int insert(int slot, int hash, @Nullable Object base, long address, int length) {
    int number = append(base, address, length);
    slots[slot] = ((long) hash << 32) | (number + 1);
    if (++usedSlots * 2 > slots.length) {
      grow();
    }
    return number;
  }

  /** Numbers a key without looking whether it has a number. It is not found afterwards. */
  public int append(@Nullable Object base, long address, int length) {
    if (count + 1 == positions.length) {
      positions = Arrays.copyOf(positions, 2 * positions.length);
    }
    keys.add(base, address, length);
    positions[++count] = keys.size();
    return count - 1;
  }

  public void addAll(byte[] block) {
    addAll(block, block.length, null);
  }

  /**
   * Adds the {@link PackedEntries} in the first {@code size} bytes of a block.
   *
   * @param numbers receives the number of each
   */
  public void addAll(byte[] block, int size, int @Nullable [] numbers) {
    int[] hashes = new int[LOOK_AHEAD];
    int entry = 0;
    for (int at = 0; at < size; ) {
      int some = 0;
      for (int next = at;
          next < size && some < LOOK_AHEAD;
          next = PackedEntries.next(block, next)) {
        hashes[some++] =
            hash(block, PackedEntries.address(next), PackedEntries.length(block, next));
      }
      touch(hashes, some);
      for (int i = 0; i < some; i++, at = PackedEntries.next(block, at)) {
        int number =
            add(hashes[i], block, PackedEntries.address(at), PackedEntries.length(block, at));
        if (numbers != null) {
          numbers[entry++] = number;
        }
      }
    }
  }

  /** Prefetches. In a large set each key costs cache misses, which overlap in a tight loop. */
  private void touch(int[] hashes, int some) {
    int mask = slots.length - 1;
    byte[] held = keys.array();
    int sum = 0;
    for (int i = 0; i < some; i++) {
      sum += (int) slots[hashes[i] & mask];
    }
    for (int i = 0; i < some; i++) {
      sum += positions[Math.max(0, (int) slots[hashes[i] & mask] - 1)];
    }
    for (int i = 0; i < some; i++) {
      int at = positions[Math.max(0, (int) slots[hashes[i] & mask] - 1)];
      sum += held[at] + held[Math.min(at + KEY_TAIL, held.length - 1)];
    }
    touched = sum;
  }

  /** The key's number, or {@link #NONE}. */
  public int find(@Nullable Object base, long address, int length) {
    return (int) slots[slotOf(hash(base, address, length), base, address, length)] - 1;
  }

  public boolean contains(byte[] key) {
    return find(key, Platform.BYTE_ARRAY_OFFSET, key.length) != NONE;
  }

  private int slotOf(int hash, @Nullable Object base, long address, int length) {
    int mask = slots.length - 1;
    byte[] held = keys.array();
    for (int slot = hash & mask; ; slot = (slot + 1) & mask) {
      long entry = slots[slot];
      if (entry == 0) {
        return slot;
      }
      if ((int) (entry >> 32) == hash) {
        int at = positions[(int) entry - 1];
        if (PackedEntries.length(held, at) == length
            && ByteArrayMethods.arrayEquals(
                held, PackedEntries.address(at), base, address, length)) {
          return slot;
        }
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

  public int count() {
    return count;
  }

  /** The keys as {@link PackedEntries}, in an array that the next addition may replace. */
  public byte[] array() {
    return keys.array();
  }

  /** Where a key's bytes start in {@link #array}. */
  public int start(int number) {
    return positions[number] + PackedEntries.HEADER;
  }

  /** {@link #start} with no cache miss, for a set whose keys all have this length. */
  public static int startIfAllHave(int length, int number) {
    return number * (PackedEntries.HEADER + length) + PackedEntries.HEADER;
  }

  public int length(int number) {
    return positions[number + 1] - start(number);
  }

  /** The memory that the keys need. It leaves out spare room, which an emptied set still has. */
  public long bytes() {
    return keys.size() + (3L * Long.BYTES + Integer.BYTES) * count;
  }

  /** A block of the keys from this number on. */
  public byte[] from(int number) {
    return Arrays.copyOfRange(keys.array(), positions[number], keys.size());
  }

  /** The next key gets the number 0 again. */
  public void clear() {
    Arrays.fill(slots, 0);
    count = 0;
    usedSlots = 0;
    keys.clear();
  }

  /** Returns the keys as one block, and empties the set. */
  public byte[] take() {
    byte[] block = from(0);
    clear();
    return block;
  }

  /** In HBase's order. */
  public List<byte[]> sorted() {
    List<byte[]> sorted = PackedEntries.copies(keys.array(), keys.size());
    sorted.sort(Arrays::compareUnsigned);
    return sorted;
  }

  /** Turns one partition's blocks of keys into its one sorted list. */
  public static Iterator<List<byte[]>> sortedRange(Iterator<byte[]> blocks) {
    DistinctKeys keys = new DistinctKeys();
    blocks.forEachRemaining(keys::addAll);
    return List.of(keys.sorted()).iterator();
  }
}
