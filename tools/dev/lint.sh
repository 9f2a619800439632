#!/usr/bin/env bash
# Usage: tools/dev/lint.sh
#
# Sets up, builds, and runs every linter, even after one has failed:
# clang-format and clang-tidy on C++, ruff and mypy on Python.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"
take_no_arguments "$@"

"$root/tools/setup.sh"
cd "$root"
mapfile -d '' cpp_files < <(find . \( -path './build*' -o -path './.*' \) \
  -prune -o \( -name '*.cpp' -o -name '*.h' \) -print0)

failed=()
check() {
  say "$1"
  "${@:2}" || failed+=("$1;")
}

check clang-format clang-format-22 --dry-run --Werror "${cpp_files[@]}"
check "ruff check" "$venv/bin/ruff" check
check "ruff format" "$venv/bin/ruff" format --check
check mypy "$venv/bin/mypy"
check clang-tidy "$venv/bin/python" tools/dev/tidy.py "${cpp_files[@]}"

((${#failed[@]} == 0)) || die "${failed[*]} see above"
say "All linters pass"
