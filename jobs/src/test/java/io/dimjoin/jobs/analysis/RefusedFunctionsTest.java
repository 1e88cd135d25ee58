package io.dimjoin.jobs.analysis;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.SparkInternals;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.FunctionIdentifier;
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry;
import org.junit.jupiter.api.Test;

class RefusedFunctionsTest {
  @Test
  void refusesWhatSparkListsAsAggregateWindowOrGenerator() {
    FunctionRegistry registry = (FunctionRegistry) FunctionRegistry.builtin();
    List<FunctionIdentifier> functions =
        SparkInternals.list(FunctionIdentifier.class, registry, "listFunction");
    Set<String> groups = Set.of("agg_funcs", "window_funcs", "generator_funcs");
    // Spark files these under their subjects.
    Set<String> others = Set.of("json_tuple", "window", "session_window", "window_time");

    assertThat(functions)
        .hasSizeGreaterThan(400)
        .filteredOn(function -> !function.funcName().equals("monotonically_increasing_id"))
        .filteredOn(
            function ->
                RefusedFunctions.refusal(function.funcName(), true, ParsedSql.Use.SELECT)
                        .isPresent()
                    != (groups.contains(registry.lookupFunction(function).get().getGroup())
                        || others.contains(function.funcName())))
        .isEmpty();
  }
}
