package io.dimjoin.jobs.config;

/**
 * Text from a job file, with the place to name when it proves wrong.
 *
 * @param origin such as {@code enrich.conf:14}, or {@code --set}
 */
public record LocatedText(String text, String origin) {}
