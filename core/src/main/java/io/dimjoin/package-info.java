/**
 * What a program says about a dimension: its columns, their encodings and the HBase settings. These
 * are immutable values that read nothing, and they use no other package of dimjoin.
 */
package io.dimjoin;
