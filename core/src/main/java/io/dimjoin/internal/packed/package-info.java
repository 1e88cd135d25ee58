/**
 * Keys and rows packed into byte arrays, for the loops that run once for each fact row. It knows
 * nothing of dimensions, and touches only the executors' local disks.
 */
package io.dimjoin.internal.packed;
