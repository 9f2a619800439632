# shellcheck shell=bash disable=SC2034
# Paths and helpers for the scripts under this folder, which source this file.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$root/.cache/venv

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: error: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the comment that opens the running script.
usage() { sed -n '2,/^$/s/^# \{0,1\}//p' "$0"; }

# Answers --help for a script that takes no other argument.
take_no_arguments() {
  case ${1-} in
  '') ;;
  -h | --help) usage && exit ;;
  *) die "unexpected argument '$1'; see --help" ;;
  esac
}
