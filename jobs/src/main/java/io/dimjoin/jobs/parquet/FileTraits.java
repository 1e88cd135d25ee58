package io.dimjoin.jobs.parquet;

import java.util.Set;
import org.apache.spark.sql.types.StructType;

/**
 * What decides how a file is read and which of its columns can be copied. Files with equal traits
 * are read together.
 *
 * @param unsafeToCopy columns that readers would take differently from a file with our footer
 * @param integerDecimals columns with a decimal stored as an integer, which Hive 2 cannot read
 */
public record FileTraits(
    StructType schema, Calendar calendar, Set<String> unsafeToCopy, Set<String> integerDecimals) {}
