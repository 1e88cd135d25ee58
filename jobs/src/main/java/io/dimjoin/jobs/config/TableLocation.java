package io.dimjoin.jobs.config;

import io.dimjoin.internal.SqlNames;

/** Where a partitioned Parquet table is. */
public sealed interface TableLocation {
  /** The root directory, as Hadoop reads it. */
  record Directory(String path) implements TableLocation {}

  /** A table in the metastore. */
  record Table(String database, String name) implements TableLocation {
    /** Quoted for SQL. */
    public String quoted() {
      return SqlNames.quote(database) + "." + SqlNames.quote(name);
    }

    @Override
    public String toString() {
      return database + "." + name;
    }
  }
}
