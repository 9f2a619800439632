#!/usr/bin/env bash
# Usage: tools/test.sh [test/FOLDER-OR-FILE...] [LIT-OPTION...]
#
# Sets up, builds, and runs the named tests, or all of them. Options go to lit:
#
#   --param corpus=DIR   also test the programs from other projects in DIR
#   --filter REGEX       run only the tests whose names match

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

tests=()
options=()
for argument; do
  case $argument in
  -h | --help) usage && exit ;;
  test | test/*)
    [[ -e $root/$argument ]] || die "there is no test '$argument'"
    # lit finds its configuration through the build folder.
    tests+=("$build/$argument")
    ;;
  *) options+=("$argument") ;;
  esac
done
((${#tests[@]})) || tests=("$build/test")

"$root/tools/setup.sh"
exec "$venv/bin/lit" --succinct --verbose --timeout=1200 "${options[@]}" \
  "${tests[@]}"
