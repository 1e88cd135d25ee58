package io.dimjoin.jobs.cases;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SparkSettings;
import io.dimjoin.jobs.analysis.Analyzer;
import io.dimjoin.jobs.cases.JobCase.Expectation;
import io.dimjoin.jobs.config.DimensionSpec;
import io.dimjoin.jobs.config.HBaseDimensionSpec;
import io.dimjoin.jobs.config.HoconValue;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JobFile;
import io.dimjoin.jobs.config.MistakeList;
import io.dimjoin.jobs.config.TableDimensionSpec;
import io.dimjoin.jobs.config.ValueParsers;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads and checks a case file and its job file. Needs neither a Spark session nor HBase. */
final class CaseFile {
  private final Path file;
  private final HoconValue root;
  private final MistakeList mistakes;

  private CaseFile(Path file, HoconValue root, MistakeList mistakes) {
    this.file = file;
    this.root = root;
    this.mistakes = mistakes;
  }

  /**
   * @throws DimjoinException with a line for each mistake
   */
  static JobCase read(Path file) {
    return JobFile.parseLocal(
            file, List.of(), (root, mistakes) -> new CaseFile(file, root, mistakes).read())
        .orElseThrow(() -> DimjoinException.invalid("There is no case file " + file + "."));
  }

  private JobCase read() {
    if (root.has("joins")) {
      throw DimjoinException.invalid(
          file + " is a job file. Name a case file, which gives a job, rows and what to expect.");
    }
    Optional<Job> written = job();
    Optional<LocalDate> day = root.get("day").required().parse(ValueParsers::day);
    CaseFacts facts = new CaseFacts(root);
    CaseTables tables = new CaseTables(root);
    HoconValue hiveTables = root.get("hive-tables");
    HoconValue sparkTables = root.get("tables");
    Expectation expectation = expectation(root.get("expect").required());
    root.get("vars");
    root.refuseOthers();
    if (written.map(CaseFile::joinsHBase).orElse(false)) {
      root.get("hbase").required();
    }
    if (written.isEmpty() || day.isEmpty()) {
      throw mistakes.toException();
    }
    Job job = withDefinitions(written.get(), hiveTables);
    CaseValues caseValues = new CaseValues(zone(job));
    Map<String, JobCase.Table> views = new HashMap<>();
    JobCase read =
        new JobCase(
            withViews(job, sparkTables, caseValues, views),
            day.get(),
            caseValues.zone(),
            facts.read(job.fact(), day.get(), caseValues),
            tables.cells(day.get(), caseValues),
            tables.snapshots(),
            views,
            expectation);
    mistakes.throwIfAny();
    return read;
  }

  /** Only the local file that the case names: a job on HDFS, or its includes, are production's. */
  private Optional<Job> job() {
    List<String> sets =
        root.get("set").items().stream()
            .map(HoconValue::data)
            .map(set -> set.isTextual() ? set.asText() : set.toString())
            .toList();
    HoconValue setting = root.get("job").required();
    Path path = setting.parse(this::locate).orElse(null);
    if (path == null) {
      return Optional.empty();
    }
    try {
      Optional<Job> job = JobFile.readLocal(path, sets, Analyzer::checkNames);
      if (job.isEmpty()) {
        setting.refuse("is not there: there is no file " + path + ".");
      }
      return job;
    } catch (DimjoinException e) {
      throw DimjoinException.invalid(
          "%s: the job has mistakes:\n%s".formatted(setting.origin(), e.getMessage()));
    }
  }

  private Path locate(String path) {
    if (JobFile.isUri(path)) {
      throw DimjoinException.invalid("write a local path, from the case file's folder.");
    }
    try {
      return file.resolveSibling(path);
    } catch (InvalidPathException e) {
      throw DimjoinException.invalid("this is not a path: " + e.getReason());
    }
  }

  private ZoneId zone(Job job) {
    if (job.timeZone() != null) {
      return job.timeZone();
    }
    String name = job.spark().get(SparkSettings.TIME_ZONE);
    return Optional.ofNullable(name)
        .flatMap(text -> root.get("job").attempt(text, ValueParsers::zone))
        .orElse(ZoneOffset.UTC);
  }

  private static Job withDefinitions(Job job, HoconValue hiveTables) {
    Map<String, DimensionSpec> dimensions = new LinkedHashMap<>(job.dimensions());
    job.dimensions()
        .forEach(
            (name, any) -> {
              if (!(any instanceof HBaseDimensionSpec spec) || spec.hiveTable() == null) {
                return;
              }
              HoconValue block = hiveTables.get(name);
              if (block.isSet()) {
                definition(block).ifPresent(found -> dimensions.put(name, spec.declaredAs(found)));
              } else if (job.joins().stream().anyMatch(join -> join.dimension().equals(name))) {
                block.refuse(
                    "is missing. A case has no metastore to ask for %s, so give its table, schema and mapping."
                        .formatted(spec.hiveTable()));
              }
            });
    hiveTables.refuseOthers();
    return job.withDimensions(Collections.unmodifiableMap(dimensions));
  }

  private static boolean joinsHBase(Job job) {
    return job.joins().stream()
        .anyMatch(join -> job.dimensions().get(join.dimension()) instanceof HBaseDimensionSpec);
  }

  /** Makes each table dimension read the case's rows, which it adds to {@code views}. */
  private static Job withViews(
      Job job, HoconValue tables, CaseValues caseValues, Map<String, JobCase.Table> views) {
    Map<String, DimensionSpec> dimensions = new LinkedHashMap<>(job.dimensions());
    for (DimensionSpec any : job.dimensions().values()) {
      if (any instanceof TableDimensionSpec spec) {
        HoconValue block = tables.get(spec.name());
        if (block.isSet()) {
          String view = "case_table_" + views.size();
          views.put(view, CaseFacts.table(block, caseValues));
          dimensions.put(spec.name(), spec.fromView(view));
        } else if (job.joins().stream().anyMatch(join -> join.dimension().equals(spec.name()))) {
          block.refuse("is missing. A case reads no real table, so give its rows.");
        }
      }
    }
    tables.refuseOthers();
    return job.withDimensions(Collections.unmodifiableMap(dimensions));
  }

  private static Optional<Dimension> definition(HoconValue block) {
    return ValueParsers.hiveDefinition(block.get("table").required().text().orElse(""), block);
  }

  private static Expectation expectation(HoconValue block) {
    block.requireOneOf("rows", "exit-code");
    HoconValue message = block.get("message");
    block.refuseOthers();
    if (block.get("exit-code").isSet()) {
      return new JobCase.Refusal(
          Integer.parseInt(block.get("exit-code").oneOf(List.of("2", "3", "5")).orElse("0")),
          message.literal().orElse(""));
    }
    if (message.isSet()) {
      message.refuse("goes with exit-code, not with rows.");
    }
    return new JobCase.Rows(
        block.get("rows").blocks().stream()
            .map(row -> new JobCase.ExpectedRow(row.origin(), row.data()))
            .toList());
  }
}
