#!/usr/bin/env bash
# Usage: tools/demo.sh [WORKLOAD.mlir]
#
# Sets up and builds; tunes a workload, by default the layers of ResNet-50; then
# runs the kernels and checks them against the CPU. Uses the attached GPU. With
# none, it compiles for gfx803 by the analytical model and runs in the emulator.
# Its files go to build/demo, where a second run continues the tuning.
#
#   --no-setup   use the programs in build/bin as they are

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

workload=$root/tools/workloads/resnet50-layers.mlir
setup=true
for argument; do
  case $argument in
  -h | --help) usage && exit ;;
  --no-setup) setup=false ;;
  -*) die "unknown option '$argument'; see --help" ;;
  *) workload=$argument ;;
  esac
done
[[ -f $workload ]] || die "there is no file '$workload'"
workload=$(realpath "$workload")

if $setup; then "$root/tools/setup.sh"; fi
PATH=$build/bin:$PATH
mkdir -p "$build/demo"
cd "$build/demo"

# With no device named, even an empty module needs an attached GPU.
if autosched-opt --autosched=trials=0 </dev/null &>gpu.log; then
  say "Tuning ${workload##*/} on the attached GPU, for two minutes at most"
  autosched-opt "$workload" -o tuned.mlir \
    --autosched="measure=device seconds=120 db=tuning.db dump=kernels"
  say "Running on the GPU, and checking against the CPU"
  autosched-run tuned.mlir --check="$workload" --benchmark --budget-ms=100
else
  say "No usable GPU is attached (build/demo/gpu.log says why)"
  say "Tuning ${workload##*/} for gfx803 by the analytical model:" \
    "times are predicted, not measured"
  autosched-opt "$workload" -o tuned.mlir \
    --autosched="device=gfx803 measure=model seconds=30 dump=kernels"
  say "Running the gfx803 code in the emulator, and checking against the CPU"
  autosched-run tuned.mlir --on=emulator --check="$workload"
fi
say "Every result agrees. Schedules and kernels are in build/demo/kernels"
