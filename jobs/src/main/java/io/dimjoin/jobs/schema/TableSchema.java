package io.dimjoin.jobs.schema;

import io.dimjoin.DimjoinException;
import io.dimjoin.spark.Names;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The one schema that holds every value of a set of files. Immutable.
 *
 * <p>Names match in any letter case, at any depth; the first spelling and order win. Everything is
 * nullable and carries no metadata.
 */
public final class TableSchema {
  /**
   * An output's schema after a run.
   *
   * @param conflicts a line for each column whose published files cannot be read as it is now
   */
  public record Extension(StructType schema, List<String> conflicts) {}

  private record Witness(StructType schema, String file) {}

  private final StructType schema;
  private final @Nullable String declaringTable;

  /** The files that changed the schema, to name in a conflict. */
  private final List<Witness> witnesses;

  private TableSchema(StructType schema, @Nullable String declaringTable, List<Witness> witnesses) {
    this.schema = schema;
    this.declaringTable = declaringTable;
    this.witnesses = witnesses;
  }

  public static TableSchema empty() {
    return new TableSchema(new StructType(), null, List.of());
  }

  /** A schema that files cannot change: they are only checked against it. */
  public static TableSchema declared(StructType hive, String table) {
    return new TableSchema(Types.plain(hive), table, List.of());
  }

  public StructType schema() {
    return schema;
  }

  /** Takes in one more file, or refuses it where no type holds its values and the others'. */
  public TableSchema with(StructType fileSchema, String file) {
    Witness added = new Witness(Types.plain(fileSchema), file);
    if (declaringTable != null) {
      checkAgainst(declaringTable, added);
      return this;
    }
    requireDistinctNames(added.schema(), file);
    StructType union =
        Types.union(
            schema,
            added.schema(),
            (path, a, b) -> Widening.common(a, b).orElseThrow(() -> conflict(added)));
    return union.equals(schema)
        ? this
        : new TableSchema(
            union, null, Stream.concat(witnesses.stream(), Stream.of(added)).toList());
  }

  /** These columns and nested fields, each in the type that some of the files give it, if any. */
  public StructType narrowedTo(TableSchema some) {
    return Types.union(
        schema, some.schema, (path, wide, own) -> own.equals(DataTypes.NullType) ? wide : own);
  }

  /** The file's column as the wanted type: nested fields by name, missing ones null. */
  public static Column conform(String column, DataType inFile, DataType wanted) {
    return Casts.cast(Names.column(column), Types.plain(inFile), Types.plain(wanted));
  }

  /** Equal but for nullability and metadata, so that a column's bytes can be copied. */
  public static boolean sameLayout(DataType a, DataType b) {
    return a.equals(b) || Types.plain(a).equals(Types.plain(b));
  }

  /** Whether a table's column of the declared type shows all that such a file holds. */
  public static boolean shows(DataType declared, DataType inFile) {
    DataType plain = Types.plain(declared);
    Types.Arbiter arbiter = (path, a, b) -> Widening.readsAs(a, b) ? a : b;
    return Types.union("", plain, Types.plain(inFile), arbiter).equals(plain);
  }

  /** Adds a run's columns to those that an output has. */
  public static Extension extend(StructType published, StructType wanted, String output) {
    List<String> conflicts = new ArrayList<>();
    StructType union =
        Types.union(
            Types.plain(published),
            Types.plain(wanted),
            (path, old, now) -> {
              if (Widening.holds(old, now)) {
                return old;
              }
              if (!Widening.readsAs(now, old)) {
                conflicts.add(
                    "column '%s' is %s in %s, but %s in this run"
                        .formatted(path, old.catalogString(), output, now.catalogString()));
              }
              return now;
            });
    return new Extension(union, List.copyOf(conflicts));
  }

  private void checkAgainst(String table, Witness added) {
    Set<String> declared = Types.byName(schema).keySet();
    StructType used =
        DataTypes.createStructType(
            Arrays.stream(added.schema().fields())
                .filter(field -> declared.contains(Types.key(field.name())))
                .toList());
    requireDistinctNames(used, added.file());
    Types.union(
        schema,
        used,
        (path, a, b) -> {
          if (!Widening.declares(a, b)) {
            throw refusal(path, a, "table " + table, b, added.file());
          }
          return a;
        });
  }

  /** Looks for the earlier file that disagrees: the union's type may be in none of them. */
  private DimjoinException conflict(Witness added) {
    List<DimjoinException> found = new ArrayList<>();
    for (Witness earlier : witnesses) {
      Types.union(
          earlier.schema(),
          added.schema(),
          (path, a, b) -> {
            if (Widening.common(a, b).isEmpty()) {
              found.add(refusal(path, a, earlier.file(), b, added.file()));
            }
            return a;
          });
    }
    return found.get(0);
  }

  private static DimjoinException refusal(
      String path, DataType first, String firstPlace, DataType second, String file) {
    return DimjoinException.dataRefused(
        ("Column '%s' is %s in %s, but %s in %s. Reading both as one would change values:"
                + " correct the type in one of them.")
            .formatted(path, first.catalogString(), firstPlace, second.catalogString(), file));
  }

  private static void requireDistinctNames(StructType fileSchema, String file) {
    Types.repeatedName("", fileSchema)
        .ifPresent(
            path -> {
              throw DimjoinException.dataRefused(
                  "%s has two columns named '%s', letter case aside. Rename one of them."
                      .formatted(file, path));
            });
  }
}
