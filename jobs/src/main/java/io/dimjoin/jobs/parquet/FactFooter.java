package io.dimjoin.jobs.parquet;

/** What planning keeps of a file's footer. */
public record FactFooter(long rows, FileTraits traits) {}
