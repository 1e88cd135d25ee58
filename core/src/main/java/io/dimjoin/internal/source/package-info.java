/**
 * What the loader and each kind of dimension agree on: {@link
 * io.dimjoin.internal.source.DimensionSource}, the rules for keys, the row layout and the rule for
 * bad cells. It touches no storage. A new kind implements that interface, and joins {@code
 * DimensionSourceContractTest}.
 */
package io.dimjoin.internal.source;
