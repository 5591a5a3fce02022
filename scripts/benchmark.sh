#!/usr/bin/env bash
# scripts/benchmark.sh [CORPUS] [--json] [--only PARTS]: ttsdata beside its peers, in one run.
set -euo pipefail
source "$(dirname "$0")/venv.sh" bench
PYTHONPATH=$root/scripts:$root exec python -m benchmarks "$@"
