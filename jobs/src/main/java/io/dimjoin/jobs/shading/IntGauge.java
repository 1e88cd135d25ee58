package io.dimjoin.jobs.shading;

import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.metrics2.MetricsInfo;
import org.apache.hadoop.metrics2.MetricsRecordBuilder;
import org.apache.hadoop.metrics2.lib.MutableGauge;

/** Takes the place of Hadoop's {@code MutableGaugeInt}, whose method names it must keep. */
public final class IntGauge extends MutableGauge {
  private final AtomicInteger value;

  public IntGauge(MetricsInfo info, int initial) {
    super(info);
    value = new AtomicInteger(initial);
  }

  public int value() {
    return value.get();
  }

  public void set(int newValue) {
    value.set(newValue);
  }

  @Override
  public void incr() {
    incr(1);
  }

  public void incr(int amount) {
    value.addAndGet(amount);
  }

  @Override
  public void decr() {
    decr(1);
  }

  public void decr(int amount) {
    incr(-amount);
  }

  @Override
  public void snapshot(MetricsRecordBuilder record, boolean all) {
    record.addGauge(info(), value());
  }
}
