package io.dimjoin.jobs.analysis;

import io.dimjoin.jobs.config.LocatedText;
import java.util.Set;

/**
 * A Spark SQL expression over one flat row, in which a fact column has its own name and everything
 * else has a name from {@link BoundJoin#cellColumn} or {@link BoundJoin#resultColumn}.
 *
 * @param sql with no alias
 * @param factColumns those it reads itself, partition columns included, in the fact's spelling
 * @param joinColumns the cells and results that it reads itself, by their flat names
 * @param joins the positions of the joins whose cells or results it reads itself
 */
public record BoundSql(
    String sql,
    LocatedText source,
    Set<String> factColumns,
    Set<String> joinColumns,
    Set<Integer> joins) {}
