package io.dimjoin.jobs.expression;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;

/** The column that a name in an expression stands for. */
public sealed interface Source {
  String name();

  /** A data or partition column, in the fact's spelling. */
  record Fact(String name) implements Source {}

  /** A column that a join brings. */
  sealed interface OfJoin extends Source {
    /** The join's position. */
    int join();
  }

  /** A declared column of a join's dimension, or one entry of a family map. */
  record Cell(int join, DimensionColumn column) implements OfJoin {
    @Override
    public String name() {
      return column.name();
    }
  }

  /** A matched row's key, where no declared column is called {@code row_key}. */
  record RawRowKey(int join) implements OfJoin {
    @Override
    public String name() {
      return Dimension.ROW_KEY;
    }
  }

  /** What an earlier join's {@code select} gave. */
  record Result(int join, String name) implements OfJoin {}
}
