package io.dimjoin;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.Serializable;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.util.Bytes;
import org.jspecify.annotations.Nullable;

/** Immutable bytes in HBase's order: a row key, family or qualifier. */
public final class ByteString implements Comparable<ByteString>, Serializable {
  private static final long serialVersionUID = 1L;
  private static final Pattern ESCAPE = Pattern.compile("\\\\x(\\p{XDigit}{2})");

  private static final Pattern HIDDEN = Pattern.compile("[\\p{C}\\p{Z}\\\\&&[^ ]]");

  private final byte[] bytes;

  private ByteString(byte[] bytes) {
    this.bytes = bytes;
  }

  public static ByteString copyOf(byte[] bytes) {
    return new ByteString(bytes.clone());
  }

  public static ByteString utf8(String text) {
    return new ByteString(text.getBytes(UTF_8));
  }

  /**
   * Reads text as UTF-8 in which {@code \xNN} is one byte, as the HBase shell prints it. HBase's
   * own {@code toBytesBinary} would cut each non-Latin character to one byte.
   */
  public static ByteString parse(String text) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Matcher escape = ESCAPE.matcher(text);
    int done = 0;
    while (escape.find()) {
      out.writeBytes(text.substring(done, escape.start()).getBytes(UTF_8));
      out.write(HexFormat.fromHexDigits(escape.group(1)));
      done = escape.end();
    }
    out.writeBytes(text.substring(done).getBytes(UTF_8));
    return new ByteString(out.toByteArray());
  }

  public byte[] toBytes() {
    return bytes.clone();
  }

  ByteString concat(ByteString tail) {
    return new ByteString(Bytes.add(bytes, tail.bytes));
  }

  boolean startsWith(ByteString prefix) {
    return Bytes.startsWith(bytes, prefix.bytes);
  }

  /** Whether HBase takes these bytes as a row key. */
  public static boolean isRowKey(byte[] bytes) {
    return bytes.length > 0 && bytes.length <= HConstants.MAX_ROW_LENGTH;
  }

  public int length() {
    return bytes.length;
  }

  @Override
  public int compareTo(ByteString other) {
    return Arrays.compareUnsigned(bytes, other.bytes);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ByteString that && Arrays.equals(bytes, that.bytes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bytes);
  }

  /** Empty unless these bytes are exactly the encoding of a text. */
  public Optional<String> decode(Charset charset) {
    return Optional.of(new String(bytes, charset))
        .filter(text -> Arrays.equals(text.getBytes(charset), bytes));
  }

  /** As {@link #toString}, but text whose every character is visible is shown as it is. */
  public String toText(Charset charset) {
    return decode(charset).filter(text -> !HIDDEN.matcher(text).find()).orElseGet(this::toString);
  }

  /** As the HBase shell prints it; {@link #parse} reads it back. */
  @Override
  public String toString() {
    return Bytes.toStringBinary(bytes);
  }
}
