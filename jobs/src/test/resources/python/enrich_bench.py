"""The benchmark's enrich from Python. Its arguments, settings, read and write are HandWritten's."""

import sys

from dimjoin import Job
from pyspark.sql import SparkSession

facts, output, days = sys.argv[2:5]
spark = SparkSession.builder.config(map={
    "spark.sql.sources.partitionColumnTypeInference.enabled": False,
    "spark.sql.sources.partitionOverwriteMode": "dynamic",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": 100_000,
}).getOrCreate()

events = spark.read.option("basePath", facts).parquet(f"{facts}/*/day={{{days}}}")
enriched = Job(spark, "job.conf").enrich(events)
enriched.write.mode("overwrite").partitionBy("app_id", "day", "hour").parquet(output)
spark.stop()
