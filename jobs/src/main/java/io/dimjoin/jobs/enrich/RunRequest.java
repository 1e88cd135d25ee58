package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.jobs.facts.PartitionFilter;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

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
    TAKE_OVER,
    ADD_COLUMNS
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

  /**
   * A day as a user gave it.
   *
   * @param date null for a day that counts back from today, which depends on the job's time zone
   */
  public record DayArgument(@Nullable LocalDate date, int daysAgo) {
    public static final String FORMS = "20180303, 2018-03-03, yesterday or yesterday-3";

    private static final Pattern RELATIVE =
        Pattern.compile("(?i)(?:today|(yesterday))(?: *- *(\\d{1,5}))?");

    public static DayArgument parse(String option, String typed) {
      Matcher relative = RELATIVE.matcher(typed.strip());
      if (relative.matches()) {
        int back = relative.group(2) == null ? 0 : Integer.parseInt(relative.group(2));
        return new DayArgument(null, relative.group(1) == null ? back : back + 1);
      }
      try {
        return new DayArgument(ValueParsers.day(typed, FORMS), 0);
      } catch (DimjoinException e) {
        throw DimjoinException.invalid(option + " " + e.getMessage());
      }
    }

    /** Asks for today only if the day is relative. */
    LocalDate resolve(Supplier<LocalDate> today) {
      return date != null ? date : today.get().minusDays(daysAgo);
    }
  }
}
