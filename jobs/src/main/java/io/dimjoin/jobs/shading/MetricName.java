package io.dimjoin.jobs.shading;

import org.apache.hadoop.metrics2.MetricsInfo;

/** Takes the place of Hadoop's {@code MetricsInfoImpl}. */
public record MetricName(String name, String description) implements MetricsInfo {}
