#!/usr/bin/env bash
# scripts/test.sh [--quick] [PYTEST OPTIONS]: install, lint, check types and imports, and test.
# --quick leaves out the types and the slow tests.
# The tests on real speech need TTSDATA_REFERENCE_DATA, and skip without it.
set -euo pipefail
source "$(dirname "$0")/venv.sh" dev
[[ -z ${TTSDATA_REFERENCE_DATA:-} ]] || TTSDATA_REFERENCE_DATA=$(cd "$TTSDATA_REFERENCE_DATA" && pwd)
cd "$root"
ruff check
ruff format --check --quiet
lint-imports --no-logo
if [[ ${1:-} == --quick ]]; then
    set -- -m "not slow" "${@:2}"
else
    # While mypy has one core, another compiles what every test process is about to import.
    pytest --collect-only >/dev/null 2>&1 &
    mypy
    wait
fi
pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder "$@"
