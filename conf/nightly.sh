#!/usr/bin/env bash
# Runs one day of a job, and tries again where that may help. It ends with dimjoin's own exit code,
# in cluster mode too, where spark-submit's says nothing of the run. See docs/deploying.md.
#
#   nightly.sh JOB DAY [further options of dimjoin run]
#
#   DIMJOIN_JAR          the jar
#   DIMJOIN_REPORTS      a directory for reports; in cluster mode a URI, such as hdfs:///reports
#   DIMJOIN_MODE         client (the default) or cluster
#   DIMJOIN_SUBMIT_OPTS  further spark-submit options, such as "--master yarn --files ..."
#   DIMJOIN_TRIES        tries in all (3)
#   DIMJOIN_PAUSE        seconds between them (600)
set -euo pipefail

WRONG_CALL=2
UNAVAILABLE=4

refuse() {
  echo "nightly.sh: $1" >&2
  exit $WRONG_CALL
}

(($# >= 2)) || refuse "give the job file and the day."
[[ -n ${DIMJOIN_JAR:-} && -n ${DIMJOIN_REPORTS:-} ]] || refuse "set DIMJOIN_JAR and DIMJOIN_REPORTS."
job=$1 day=$2 mode=${DIMJOIN_MODE:-client}
shift 2
read -ra options <<< "--deploy-mode $mode ${DIMJOIN_SUBMIT_OPTS:-}"

if [[ $mode == cluster ]]; then
  [[ $DIMJOIN_REPORTS == *:/* ]] || refuse "in cluster mode DIMJOIN_REPORTS is a URI: the driver runs elsewhere."
  command -v hadoop > /dev/null || refuse "in cluster mode the hadoop command must be on the PATH, to read the report."
  # YARN would repeat a refused run. A standalone master is waited for only if asked, and not over REST.
  options+=(--conf spark.yarn.maxAppAttempts=1
    --conf spark.standalone.submit.waitAppCompletion=true --conf spark.master.rest.enabled=false)
fi

for ((try = 1; ; try++)); do
  # A name of its own, so that an earlier verdict is never taken for this one.
  report=$DIMJOIN_REPORTS/$(basename "$job" .conf)-$day-$(date -u +%Y%m%dT%H%M%S)-$$-$try.json
  code=0
  spark-submit "${options[@]}" "$DIMJOIN_JAR" run "$job" --day "$day" --report "$report" "$@" || code=$?

  if [[ $mode == cluster ]]; then
    json=$(hadoop fs -cat "$report") || json=
    grep -E '^  "(verdict|message)" :' <<< "$json" >&2 || echo "nightly.sh: no report at $report; see the driver's log." >&2
    code=$(sed -n 's/^  "exitCode" : \([0-9]*\),$/\1/p' <<< "$json")
    # The driver was lost or never started. Running a day again is always safe.
    code=${code:-$UNAVAILABLE}
  fi

  if ((code != UNAVAILABLE || try >= ${DIMJOIN_TRIES:-3})); then
    exit "$code"
  fi
  sleep "${DIMJOIN_PAUSE:-600}"
done
