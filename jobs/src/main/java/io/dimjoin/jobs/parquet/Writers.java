package io.dimjoin.jobs.parquet;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Job;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.ParquetOutputFormat;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.api.WriteSupport;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.OutputFile;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Map$;

/** Opens one task's writers, one at a time, and closes what a failed task leaves open. */
public final class Writers implements Closeable {
  private static final int BUFFER_BYTES = 256 << 10;
  private static final int WINDOW_BYTES = 1 << 20;

  private final WritePlan plan;
  private final Configuration conf;
  private final FileSystem fs;
  private final CompressionCodecName codec;
  private final CodecFactory codecs;
  private final ParquetWriteSupport encoder = new ParquetWriteSupport();
  private final boolean isPlain;
  private final WriteSupport.WriteContext context;
  private final Map<String, String> sparkKeys = new HashMap<>();
  private @Nullable FSDataOutputStream last;
  private final List<Closeable> open = new ArrayList<>();

  /**
   * @param conf from {@link #configure}
   * @param fs makes the output's files
   */
  public Writers(WritePlan plan, Configuration conf, FileSystem fs) {
    this.plan = plan;
    this.conf = conf;
    this.fs = fs;
    this.codec = CompressionCodecName.fromConf(conf.get(ParquetOutputFormat.COMPRESSION));
    this.codecs = new CodecFactory(conf, ParquetOutputFormat.getPageSize(conf));
    this.isPlain = PlainRows.suit(plan.encoded());
    this.context = encoder.init(conf);
    sparkKeys.putAll(context.getExtraMetaData());
    sparkKeys.put(Calendar.SPARK_SCHEMA, plan.output().json());
  }

  /** The settings with which Spark itself would write the plan's encoded columns. */
  public static Configuration configure(SparkSession spark, WritePlan plan) throws IOException {
    StructType encoded = plan.encoded();
    Job job = Job.getInstance(spark.sessionState().newHadoopConf());
    new ParquetFileFormat().prepareWrite(spark, job, Map$.MODULE$.empty(), encoded);
    Configuration conf = job.getConfiguration();
    if (encoded.existsRecursively(DecimalType.class::isInstance)) {
      // Hive reads decimals only as fixed-length bytes.
      conf.setBoolean("spark.sql.parquet.writeLegacyFormat", true);
    }
    return conf;
  }

  public PieceWriter open(Path source, long sourceLength, Path target) throws IOException {
    close();
    OpenFile file = new OpenFile(fs.create(target, false, BUFFER_BYTES));
    open.add(file.out());
    last = file.out();
    if (plan.copied().isEmpty()) {
      return rewriter(file);
    }
    SourceInput input = new SourceInput(source, sourceLength, WINDOW_BYTES, conf);
    open.add(input);
    ParquetProperties properties =
        ParquetProperties.builder()
            .withPageSize(ParquetOutputFormat.getPageSize(conf))
            .withDictionaryPageSize(ParquetOutputFormat.getDictionaryPageSize(conf))
            .withDictionaryEncoding(ParquetOutputFormat.getEnableDictionary(conf))
            .build();
    EncodedColumns encoded =
        new EncodedColumns(
            isPlain ? null : encoder, context.getSchema(), codecs.getCompressor(codec), properties);
    SplicedFile spliced = new SplicedFile(plan, input, file, encoded, sparkKeys);
    return plan.dropsRows() ? new ThinningWriter(spliced) : new SpliceWriter(spliced);
  }

  /** The length of the file that was opened last, once it is finished. */
  public long bytesWritten() {
    return requireNonNull(last).getPos();
  }

  private PieceWriter rewriter(OutputFile file) throws IOException {
    ParquetWriter<InternalRow> writer =
        new SparkRows(file)
            .withConf(conf)
            .withCompressionCodec(codec)
            .withRowGroupSize(ParquetOutputFormat.getLongBlockSize(conf))
            .withPageSize(ParquetOutputFormat.getPageSize(conf))
            .withDictionaryPageSize(ParquetOutputFormat.getDictionaryPageSize(conf))
            .withDictionaryEncoding(ParquetOutputFormat.getEnableDictionary(conf))
            .build();
    return new PieceWriter() {
      @Override
      public void write(long index, InternalRow row) throws IOException {
        writer.write(row);
      }

      @Override
      public void finish() throws IOException {
        writer.close();
      }
    };
  }

  @Override
  public void close() {
    open.forEach(IOUtils::closeQuietly);
    open.clear();
    codecs.release();
  }

  private static final class SparkRows extends ParquetWriter.Builder<InternalRow, SparkRows> {
    SparkRows(OutputFile file) {
      super(file);
    }

    @Override
    protected SparkRows self() {
      return this;
    }

    @Override
    @SuppressWarnings("deprecation") // Its replacement is not in Spark 3.5's Parquet.
    protected WriteSupport<InternalRow> getWriteSupport(Configuration conf) {
      return new ParquetWriteSupport();
    }
  }
}
