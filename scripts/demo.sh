#!/usr/bin/env bash
# scripts/demo.sh [CORPUS]: install, prepare the corpus, and train a small SpeechT5 for a minute.
set -euo pipefail
source "$(dirname "$0")/venv.sh" train
exec ttsdata demo "$@"
