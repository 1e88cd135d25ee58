package io.dimjoin.spark;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import scala.Tuple2;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.List$;
import scala.collection.immutable.Map$;
import scala.collection.immutable.Seq;

/** Converts collections in ways that link on both Scala 2.12 and 2.13. Not for users. */
public final class ScalaValues {
  private ScalaValues() {}

  /** A {@code Seq} that both Scala 2.12 and 2.13 take for one. */
  public static <T> Seq<T> seq(List<? extends T> items) {
    scala.collection.immutable.List<T> list = List$.MODULE$.empty();
    for (int i = items.size() - 1; i >= 0; i--) {
      list = new $colon$colon<>(items.get(i), list);
    }
    return list;
  }

  @SuppressWarnings("unchecked")
  public static <V> scala.collection.immutable.Map<String, V> map(Map<String, V> entries) {
    Object map = Map$.MODULE$.empty();
    for (Map.Entry<String, V> entry : entries.entrySet()) {
      map = SparkInternals.call(map, "updated", entry.getKey(), entry.getValue());
    }
    return (scala.collection.immutable.Map<String, V>) map;
  }

  public static Map<String, String> toJava(scala.collection.immutable.Map<String, String> entries) {
    Map<String, String> copy = new HashMap<>();
    for (Tuple2<?, ?> entry : SparkInternals.list(Tuple2.class, entries, "toList")) {
      copy.put((String) entry._1(), (String) entry._2());
    }
    return copy;
  }
}
