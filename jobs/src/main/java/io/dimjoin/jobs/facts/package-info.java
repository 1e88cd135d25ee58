/**
 * {@link io.dimjoin.jobs.facts.FactSource} and its kinds, which list and pin a day's files, and the
 * rules that merge the files' schemas. It reads directories and the metastore. It opens no data
 * file and writes nothing.
 */
package io.dimjoin.jobs.facts;
