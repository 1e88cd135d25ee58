"""Runs the task of conf/airflow_dag.py once, with stand-ins for Airflow and pendulum.

Takes the reports' directory, the logical date or "none", and the time of the trigger.
"""

import os
import runpy
import sys
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import MagicMock

reports, logical_date, run_after = sys.argv[1:]
tasks = []


def task(**settings):
    return lambda function: lambda: tasks.append(function)


sys.modules.update({
    "pendulum": MagicMock(),
    "airflow.exceptions": SimpleNamespace(AirflowFailException=SystemExit),
    "airflow.sdk": SimpleNamespace(dag=lambda **settings: lambda function: function, task=task),
    "airflow.timetables.interval": MagicMock(),
})
dag = runpy.run_path(os.environ["DIMJOIN_HOME"] + "/conf/airflow_dag.py")
dag["SETTINGS"]["DIMJOIN_REPORTS"] = reports

# Airflow 3 leaves a missing logical date out of the context.
context = {"dag_run": SimpleNamespace(run_after=datetime.fromisoformat(run_after))}
if logical_date != "none":
    context["logical_date"] = datetime.fromisoformat(logical_date)
print("pid", os.getpid(), flush=True)
tasks[0](**context)
