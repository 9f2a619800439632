#!/usr/bin/env bash
# Usage: tools/dev/fuzz.sh [SECONDS [NAME...]]
#
# Fuzzes each parser, or those named, for SECONDS (60) under ASan and UBSan. The
# names are the folders of test/Fuzz/Inputs, which hold the seeds. The corpus
# grows in build/fuzz/NAME. An input that fails is saved beside the seeds, where
# the tests replay it. It needs a finished build, by clang, and Debian's
# libclang-rt-22-dev.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"
[[ ${1-60} =~ ^[1-9][0-9]*$ ]] || take_no_arguments "$1"

# LLVM's allocators poison memory inline, which code without ASan never undoes.
export ASAN_OPTIONS=allow_user_poisoning=0

inputs=$root/test/Fuzz/Inputs
names=("${@:2}")
((${#names[@]})) || mapfile -t names < <(ls "$inputs")
for name in "${names[@]}"; do
  [[ -d $inputs/$name ]] || die "there is no fuzzer '$name'"
  say "Fuzzing $name"
  ninja -C "$build" "autosched-fuzz-$name"
  mkdir -p "$build/fuzz/$name"
  "$build/bin/autosched-fuzz-$name" -max_total_time="${1-60}" -timeout=10 \
    -verbosity=0 -print_final_stats=1 -artifact_prefix="$inputs/$name/" \
    "$build/fuzz/$name" "$inputs/$name"
done
