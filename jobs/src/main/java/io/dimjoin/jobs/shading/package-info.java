/**
 * Stand-ins that the build wires into HBase when it makes {@code dimjoin.jar}.
 *
 * <p>HBase keeps its metrics registry in one of Hadoop's packages so as to call package-private
 * constructors there. That fails under {@code spark-submit}, where Hadoop and the application have
 * different class loaders, and every reader of HBase's files needs that registry.
 */
package io.dimjoin.jobs.shading;
