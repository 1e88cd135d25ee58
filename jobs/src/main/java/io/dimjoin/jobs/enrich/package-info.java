/**
 * Runs a job: plans its days, loads the dimensions, joins, writes, checks and reports. Start with
 * {@code JobRunner}, then {@code RunPlan} and {@code BatchRunner}. {@code JobInspector} has the
 * commands that only read. The package starts Spark jobs, and reaches the outside only through
 * {@code FactSource}, {@code DimensionSource} and {@code OutputTable}.
 */
package io.dimjoin.jobs.enrich;
