# Sourced by the other scripts: `source scripts/venv.sh EXTRAS` makes .venv and puts it on PATH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
stamp=$venv/.installed-$1

if [[ ! $stamp -nt $root/pyproject.toml ]]; then
    echo "Installing ttsdata[$1] into $venv" >&2
    [[ -x $venv/bin/python ]] || "${PYTHON:-python3}" -m venv "$venv"
    # uv installs torch several times as fast as pip. pip knows your mirrors, so it stands in.
    "$venv/bin/python" -m pip install --quiet uv >&2
    "$venv/bin/uv" pip install --quiet --python "$venv/bin/python" --editable "$root[$1]" ||
        "$venv/bin/python" -m pip install --editable "$root[$1]" >&2
    touch "$stamp"
fi

export PATH=$venv/bin:$PATH
# uv compiles nothing, so without cached bytecode every start would compile torch again.
unset PYTHONDONTWRITEBYTECODE
