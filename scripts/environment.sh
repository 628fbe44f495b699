# shellcheck shell=bash
# Sourced by the launcher and the scripts, with $root set to the checkout.
: "${root:?}"

# has_environment PART: whether .venv holds that part (run, test or lint), and is up to date.
has_environment() {
  local stamp=$root/.venv/has-$1
  [ "$stamp" -nt "$root/pyproject.toml" ] && [ "$stamp" -nt "$root/constraints.txt" ] &&
    [ -x "$root/.venv/bin/python" ] && [ "$(<"$stamp")" = "$root" ]
}

make_environment() {
  local python
  for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$python" -I "$root/scripts/make_environment.py" "$1"
      return
    fi
  done
  echo "torpor: Python 3.11 or later is needed, and none was found on the PATH." >&2
  return 1
}
