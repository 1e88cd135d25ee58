package io.dimjoin.jobs.schema;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.types.DataType;

/**
 * A field of an Iceberg table, whose files find their columns by id and not by name. The root
 * stands for a whole row.
 *
 * @param fixedLength of a field of the type {@code fixed}, which Spark calls binary; otherwise 0
 * @param mappedNames the names that it may have in a file without ids
 * @param fields a struct's members, a list's {@code element}, or a map's {@code key} and {@code
 *     value}
 */
public record FieldIds(
    String name,
    int id,
    DataType type,
    int fixedLength,
    boolean isRequired,
    List<String> mappedNames,
    List<FieldIds> fields)
    implements Serializable {}
