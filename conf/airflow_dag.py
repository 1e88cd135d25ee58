"""Enriches each day once it has ended, on Airflow 3. See docs/deploying.md."""

import os
import signal
import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pendulum
from airflow.exceptions import AirflowFailException
from airflow.sdk import dag, task
from airflow.timetables.interval import CronDataIntervalTimetable

HOME = os.environ.get("DIMJOIN_HOME", "/opt/dimjoin")
ZONE = "Asia/Shanghai"
FILES = f"{HOME}/conf/app_hour.conf,{HOME}/conf/site.conf"
SETTINGS = {
    "DIMJOIN_JAR": f"{HOME}/dimjoin.jar",
    "DIMJOIN_MODE": "cluster",
    "DIMJOIN_REPORTS": "hdfs:///reports/dimjoin",
    "DIMJOIN_SUBMIT_OPTS": f"--master yarn --files {FILES}",
    "DIMJOIN_TRIES": "1",  # Airflow does the retrying.
}
# 4 is HBase or storage unavailable. Add 3, input missing, where the facts may be late.
RETRY_ON = {4}


def nightly(job, day):
    """Returns the script's exit code. If the task is stopped, the script stops the application."""
    call = [f"{HOME}/conf/nightly.sh", job, day]
    # In a session of its own, the script can finish that even if Airflow kills the task's group.
    with subprocess.Popen(call, env={**os.environ, **SETTINGS}, start_new_session=True) as script:
        before = signal.signal(signal.SIGTERM, lambda *_: script.terminate())
        try:
            return script.wait()
        finally:
            signal.signal(signal.SIGTERM, before)
            script.terminate()  # It is still running only after an exception, such as a timeout.


@dag(
    schedule=CronDataIntervalTimetable("0 2 * * *", timezone=ZONE),
    start_date=pendulum.datetime(2018, 3, 1, tz=ZONE),
    catchup=False,
)
def app_hour_enriched():
    @task(retries=3, retry_delay=timedelta(minutes=10))
    def enrich(logical_date=None, dag_run=None):
        # A scheduled run's logical date is in the day that has ended. A manual run may have none.
        instant = logical_date or dag_run.run_after - timedelta(days=1)
        day = instant.astimezone(ZoneInfo(ZONE)).date()
        if day >= datetime.now(ZoneInfo(ZONE)).date():
            raise AirflowFailException(f"{day} has not ended. Give an earlier date, or none.")
        code = nightly("app_hour.conf", day.isoformat())
        if code in RETRY_ON:
            raise RuntimeError(f"dimjoin ended with exit code {code}, which is worth a retry")
        if code != 0:
            raise AirflowFailException(f"dimjoin ended with exit code {code}")

    enrich()


app_hour_enriched()
