package io.dimjoin.jobs.publish;

import java.time.Instant;

/**
 * How a published unit was made. It lies in the unit's directory, and so moves with the data.
 *
 * @param job the fingerprint of the job's definition
 * @param source the fingerprint of the unit's source files
 */
public record UnitRecord(String attempt, String job, String source, long rows, Instant published) {}
