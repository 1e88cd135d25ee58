package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.parquet.WritePlan;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a task made of a run of rows from one source file.
 *
 * @param source as {@code _metadata.file_path} spells it
 * @param indexSum of the rows read, which with their count shows that none was lost or doubled
 * @param file its name in the scratch directory; null where no row was written
 * @param bytes the length of that file
 * @param filledColumns the added columns that had a value in some written row
 * @param writer what was done with the facts' own columns
 */
public record WrittenPart(
    String source,
    long firstRow,
    long rowsRead,
    long indexSum,
    long rowsWritten,
    @Nullable String file,
    long bytes,
    List<JoinTally> joins,
    Set<String> filledColumns,
    WritePlan.Writer writer)
    implements Serializable {}
