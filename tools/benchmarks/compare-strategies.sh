#!/usr/bin/env bash
# Usage: tools/benchmarks/compare-strategies.sh [--trials=N] [--seeds=N] [--jobs=N]
#
# Searches five varied tasks on the attached GPU under three seeds each: by the
# default strategy for 100 trials, at random for 300, and by the default within
# Ansor's rules for 100. Prints the winners' times as Markdown. It makes at most
# 7500 trials, all in one process, and builds nothing.
#
#   AUTOSCHED_BIN   the folder of the programs, instead of build/bin

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"
[[ ${1-} != -h && ${1-} != --help ]] || take_no_arguments "$@"

study=${AUTOSCHED_BIN:-$build/bin}/autosched-study
[[ -x $study ]] || die "there is no $study; run tools/setup.sh"

# A 3x3, a 1x1 and a 7x7 convolution, a square product and a skinny one.
entries=task_9,task_13,task_24,gemm_1024x1024x1024_f32,gemm_16x4096x4096_f32
exec "$study" compare "$root"/tools/workloads/{resnet50-layers,gemms}.mlir \
  --entries="$entries" "$@"
