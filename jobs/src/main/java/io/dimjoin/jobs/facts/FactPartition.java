package io.dimjoin.jobs.facts;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The files that share a value in every partition column.
 *
 * @param values unescaped text in the order of the partition columns; null is Hive's default
 * @param directory its place under the output's root, such as {@code app_id=1/day=20180303/hour=01}
 */
public record FactPartition(
    List<@Nullable String> values, String directory, List<PinnedFile> files) {}
