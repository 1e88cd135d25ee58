package io.dimjoin.jobs.config;

import io.dimjoin.internal.SqlNames;
import java.util.List;
import java.util.stream.Collectors;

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

  /**
   * A table in one of Spark's Iceberg catalogs.
   *
   * @param parts the catalog, the levels of the namespace, and the table
   */
  record Catalog(List<String> parts) implements TableLocation {
    public String catalog() {
      return parts.get(0);
    }

    /** The Spark setting that defines the catalog. */
    public String setting() {
      return "spark.sql.catalog." + catalog();
    }

    /** Quoted for SQL. */
    public String quoted() {
      return parts.stream().map(SqlNames::quote).collect(Collectors.joining("."));
    }

    @Override
    public String toString() {
      return String.join(".", parts);
    }
  }
}
