/**
 * {@link io.dimjoin.jobs.facts.FactSource} and its kinds, which list and pin a day's files. It
 * reads directories and the metastore. It opens no data file and writes nothing.
 */
package io.dimjoin.jobs.facts;
