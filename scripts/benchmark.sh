#!/usr/bin/env bash
# scripts/benchmark.sh [CORPUS] [--json] [--only PARTS]: ttsdata beside its peers, in one run.
set -euo pipefail
if [[ " $* " =~ [\ ,=](trainers|all)[\ ,] ]]; then
    source "$(dirname "$0")/venv.sh" dev
    source "$root/scripts/trainers.sh"
else
    source "$(dirname "$0")/venv.sh" bench
fi
PYTHONPATH=$root/scripts:$root exec python -m benchmarks "$@"
