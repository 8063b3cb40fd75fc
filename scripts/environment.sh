# shellcheck shell=sh
# Sourced by the scripts beside it, which set $root. `prepare NAME [EXTRAS]` makes $root/.venv/NAME, brings it up to
# date if the pins have changed, and sets $bin to its programs. If $PYTHON is set, no other Python is used.

find_python() {
    if [ -n "${PYTHON:-}" ]; then
        set -- "$PYTHON"
    else
        set -- python3 python3.14 python3.13 python3.12 python3.11 python
    fi
    for candidate in "$@"; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            python=$candidate
            return
        fi
    done
    echo "Error: Python 3.11 or later is needed${PYTHON:+, and $PYTHON is not one}; install it, or set PYTHON to its path." >&2
    exit 2
}

is_of_the_chosen_python() {
    [ -z "${PYTHON:-}" ] || [ "$("$PYTHON" -VV 2>&1)" = "$("$bin/python" -VV 2>&1)" ]
}

prepare() {
    venv=${root:?}/.venv/$1
    bin=$venv/bin
    wanted="$root ${2:-} $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    if [ -x "$bin/python" ] && [ "$(cat "$venv/installed" 2>/dev/null)" = "$wanted" ] && is_of_the_chosen_python; then
        return
    fi
    find_python
    echo "Setting up .venv/$1, which takes a minute the first time." >&2
    if ! "$python" -m venv --clear "$venv" >&2; then
        echo "Error: $python can't make a virtual environment; on Debian and Ubuntu, install python3-venv." >&2
        exit 2
    fi
    if ! "$bin/python" -m pip install --disable-pip-version-check --constraint "$root/constraints.txt" \
        --editable "$root${2:+[$2]}" >"$venv/pip.log" 2>&1; then
        tail -n 15 "$venv/pip.log" >&2
        echo "Error: The dependencies could not be installed; check the network, then run this again." >&2
        exit 1
    fi
    printf '%s\n' "$wanted" >"$venv/installed"
}
