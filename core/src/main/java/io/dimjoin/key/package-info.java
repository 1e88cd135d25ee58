/** The SQL functions that build row keys. They change only a session's function registry. */
package io.dimjoin.key;
