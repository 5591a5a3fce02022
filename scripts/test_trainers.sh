#!/usr/bin/env bash
# scripts/test_trainers.sh [PYTEST OPTIONS]: install Piper, Matcha-TTS and F5-TTS beside the
# environment, and compare our batches and exports with their own loaders and models.
# TTSDATA_TRAINERS names a folder that has them already. Most need TTSDATA_REFERENCE_DATA.
set -euo pipefail
source "$(dirname "$0")/venv.sh" dev
source "$root/scripts/trainers.sh"
[[ -z ${TTSDATA_REFERENCE_DATA:-} ]] || TTSDATA_REFERENCE_DATA=$(cd "$TTSDATA_REFERENCE_DATA" && pwd)
cd "$root"
pytest -q -n auto --maxprocesses 4 --dist loadfile tests/trainers "$@"
