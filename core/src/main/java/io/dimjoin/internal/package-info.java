/**
 * Helpers for Spark that all other packages share: calls that differ between Spark versions,
 * quoting, and settings. They touch no storage. Nothing in or below this package is for users, and
 * all of it may change in any release.
 */
package io.dimjoin.internal;
