"""Enriches each day once it has ended. See docs/deploying.md."""

import os
import subprocess
from datetime import timedelta

import pendulum
from airflow.exceptions import AirflowFailException
from airflow.sdk import dag, task  # Airflow 2: from airflow.decorators
from airflow.timetables.interval import CronDataIntervalTimetable

HOME = os.environ.get("DIMJOIN_HOME", "/opt/dimjoin")
ZONE = "Asia/Shanghai"
SETTINGS = {
    "DIMJOIN_JAR": f"{HOME}/dimjoin.jar",
    "DIMJOIN_MODE": "cluster",
    "DIMJOIN_REPORTS": "hdfs:///reports/dimjoin",
    "DIMJOIN_SUBMIT_OPTS": f"--master yarn --files {HOME}/conf/app_hour.conf,{HOME}/conf/site.conf",
    "DIMJOIN_TRIES": "1",  # Airflow does the retrying.
}
# 4 is HBase or storage unavailable. Add 3, input missing, where the facts may be late.
RETRY_ON = {4}


@dag(
    schedule=CronDataIntervalTimetable("0 2 * * *", timezone=ZONE),
    start_date=pendulum.datetime(2018, 3, 1, tz=ZONE),
    catchup=False,
)
def app_hour_enriched():
    @task(retries=3, retry_delay=timedelta(minutes=10))
    def enrich(data_interval_start=None):
        day = data_interval_start.in_timezone(ZONE).format("YYYYMMDD")
        call = [f"{HOME}/conf/nightly.sh", "app_hour.conf", day]
        code = subprocess.run(call, env={**os.environ, **SETTINGS}).returncode
        if code in RETRY_ON:
            raise RuntimeError(f"dimjoin ended with exit code {code}, which is worth a retry")
        if code != 0:
            raise AirflowFailException(f"dimjoin ended with exit code {code}")

    enrich()


app_hour_enriched()
