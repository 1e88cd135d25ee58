package io.dimjoin.jobs.shading;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.metrics2.MetricsInfo;
import org.apache.hadoop.metrics2.MetricsRecordBuilder;
import org.apache.hadoop.metrics2.lib.MutableGauge;

/** Takes the place of Hadoop's {@code MutableGaugeLong}, whose method names it must keep. */
public final class LongGauge extends MutableGauge {
  private final AtomicLong value;

  public LongGauge(MetricsInfo info, long initial) {
    super(info);
    value = new AtomicLong(initial);
  }

  public long value() {
    return value.get();
  }

  public void set(long newValue) {
    value.set(newValue);
  }

  @Override
  public void incr() {
    incr(1);
  }

  public void incr(long amount) {
    value.addAndGet(amount);
  }

  @Override
  public void decr() {
    decr(1);
  }

  public void decr(long amount) {
    incr(-amount);
  }

  @Override
  public void snapshot(MetricsRecordBuilder record, boolean all) {
    record.addGauge(info(), value());
  }
}
