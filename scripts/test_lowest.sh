#!/usr/bin/env bash
# scripts/test_lowest.sh [PYTEST OPTIONS]: test at the lowest versions that pyproject.toml declares.
# The tools that only the tests use, and indirect dependencies, are the newest that fit.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${LOWEST_VENV:-.venv-lowest}
[[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$venv"
export PATH=$(cd "$venv" && pwd)/bin:$PATH
unset PYTHONDONTWRITEBYTECODE

python - >"$venv/lowest.txt" <<'PYTHON'
import re, tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
groups = [project["dependencies"], *(extras[name] for name in extras.keys() - {"bench", "dev"})]
for requirement in sorted({line for group in groups for line in group}):
    if bound := re.match(r"([\w.-]+).*?>=([\w.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
PYTHON

python -m pip install --quiet uv
uv pip install --quiet --python "$venv/bin/python" --constraints "$venv/lowest.txt" --editable ".[dev]"
python -m pytest -q "$@"
