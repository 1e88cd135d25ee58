package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.jobs.facts.PartitionFilter;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;

/** Which days and partitions to work on, and how. A nightly run is a backfill of one day. */
public record RunRequest(
    LocalDate from, LocalDate to, PartitionFilter partitions, Set<Option> options) {
  /** Thirty years: a longer range is a mistyped year. */
  private static final int MOST_DAYS = 11_000;

  /** The switches of {@code run} and {@code backfill}. */
  public enum Option {
    DRY_RUN,
    RESUME,
    ONLY_CHANGED,
    SKIP_MISSING,
    KEEP_GOING,
    ACCEPT_LOSS,
    TAKE_OVER
  }

  public RunRequest {
    options = Set.copyOf(options);
    if (to.isBefore(from)) {
      throw DimjoinException.invalid("--from %s is after --to %s. Swap them.".formatted(from, to));
    }
    if (ChronoUnit.DAYS.between(from, to) >= MOST_DAYS) {
      throw DimjoinException.invalid(
          "%s to %s is more than %,d days. Check the years.".formatted(from, to, MOST_DAYS));
    }
  }

  public static RunRequest of(LocalDate day, PartitionFilter partitions) {
    return new RunRequest(day, day, partitions, Set.of());
  }

  /** A fingerprint of the job, days and partitions, by which {@code --resume} finds its run. */
  String command(Job job) {
    return DigestUtils.sha256Hex(List.of(job.fingerprint(), from, to, partitions).toString());
  }

  boolean has(Option option) {
    return options.contains(option);
  }

  public List<LocalDate> days() {
    return from.datesUntil(to.plusDays(1)).toList();
  }

  /** A day as a user gave it. What "yesterday" is depends on a zone that is known only later. */
  public record DayArgument(Function<ZoneId, LocalDate> date) {
    public static final String FORMS = "20180303, 2018-03-03 or yesterday";

    public static DayArgument parse(String option, String typed) {
      String text = typed.strip().toLowerCase(Locale.ROOT);
      if (text.equals("yesterday") || text.equals("today")) {
        Instant now = Instant.now();
        return new DayArgument(
            zone -> LocalDate.ofInstant(now, zone).minusDays(text.equals("today") ? 0 : 1));
      }
      try {
        LocalDate date = ValueParsers.day(typed, FORMS);
        return new DayArgument(zone -> date);
      } catch (DimjoinException e) {
        throw DimjoinException.invalid(option + " " + e.getMessage());
      }
    }

    public LocalDate in(ZoneId zone) {
      return date.apply(zone);
    }
  }
}
