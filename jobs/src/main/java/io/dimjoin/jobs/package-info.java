/**
 * What users call to run a job from Java: start with {@link io.dimjoin.jobs.Dimjoin}. This package
 * only holds options and results; {@code enrich} does the work. Except for {@code CaseTester} and
 * {@code Verdict} in {@code cases}, the packages below it are not for users, and may change in any
 * release.
 */
package io.dimjoin.jobs;
