package io.dimjoin.jobs.output;

import io.dimjoin.jobs.output.WatchedFileSystem.Call;
import io.dimjoin.jobs.output.WatchedFileSystem.Interceptor;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** What can go wrong at a file-system call. */
enum Fault {
  /** The call and all later ones do nothing, as after {@code kill -9}. */
  CRASH,
  /** The call throws, once. */
  ERROR,
  /** The call is carried out and then throws, once. */
  LOST_REPLY,
  /** The call does nothing and returns false, as HDFS's may, once. */
  REFUSAL,
  /** From the call on, nothing new can be made or written. */
  FULL_DISK;

  private static final Set<String> NEED_SPACE = Set.of("create", "write", "mkdirs");
  private static final Set<String> MAY_REFUSE = Set.of("rename", "delete", "mkdirs");

  /** False where the fault would only repeat another of these, or itself at a later call. */
  boolean appliesTo(String operation) {
    return switch (this) {
      case CRASH, ERROR -> true;
      case LOST_REPLY -> NEED_SPACE.contains(operation) || MAY_REFUSE.contains(operation);
      case REFUSAL -> MAY_REFUSE.contains(operation);
      case FULL_DISK -> NEED_SPACE.contains(operation);
    };
  }

  /** Strikes after this many calls to which it applies. */
  Interceptor after(int calls) {
    AtomicInteger seen = new AtomicInteger();
    return at(call -> appliesTo(call.operation()) && seen.getAndIncrement() == calls);
  }

  Interceptor at(Predicate<Call> trigger) {
    AtomicBoolean struck = new AtomicBoolean();
    return new Interceptor() {
      @Override
      public boolean before(Call call) throws IOException {
        boolean now = Fault.this != LOST_REPLY && strikes(call);
        boolean fails =
            switch (Fault.this) {
              case CRASH -> struck.get();
              case ERROR -> now;
              case FULL_DISK -> struck.get() && NEED_SPACE.contains(call.operation());
              case LOST_REPLY, REFUSAL -> false;
            };
        if (fails) {
          throw new IOException("injected at " + call);
        }
        return !(now && Fault.this == REFUSAL);
      }

      @Override
      public void after(Call call) throws IOException {
        if (Fault.this == LOST_REPLY && strikes(call)) {
          throw new IOException("injected after " + call);
        }
      }

      private boolean strikes(Call call) {
        return trigger.test(call) && !struck.getAndSet(true);
      }
    };
  }
}
