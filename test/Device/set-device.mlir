// RUN: autosched-opt %s --autosched-set-device="device=MI210 lds-bytes=32768 max-scratch-bytes=0 fma=false" | FileCheck %s --check-prefix=PRODUCT
// PRODUCT: #autosched.device<"mi210", {"lds-bytes" = 32768 : i64, "max-scratch-bytes" = 0 : i64}>
// PRODUCT-SAME: #autosched.numerics<fma = false, reorder = false>

// RUN: autosched-opt %s --autosched-set-device=device=gfx90a:sramecc+:xnack- | FileCheck %s --check-prefix=FEATURES
// FEATURES: #autosched.device<"gfx90a">

// A driver's name keeps its product, where that is not the chip's first.
// RUN: autosched-opt %s --autosched-set-device="device={AMD Instinct MI250X}" | grep -F '<"mi250x">'
// RUN: autosched-opt %s --autosched-set-device="device={NVIDIA H100 PCIe}" | grep -F '<"h100-pcie">'
// RUN: autosched-opt %s --autosched-set-device="device={AMD Instinct MI300X}" | grep -F '<"gfx942">'

// RUN: autosched-opt %s --autosched-set-device=device=GFX1031 | FileCheck %s --check-prefix=FAMILY
// FAMILY: #autosched.device<"gfx1031">

// RUN: autosched-opt %s --autosched-set-device=max-vgprs=64 | FileCheck %s --check-prefix=KEPT
// RUN: autosched-opt %s --autosched-set-device="device=gfx803 max-vgprs=64" | FileCheck %s --check-prefix=KEPT
// KEPT: #autosched.device<"gfx803", {"max-threads" = 256 : i64, "max-vgprs" = 64 : i64}>
// KEPT-SAME: #autosched.numerics<reorder = false>

// RUN: not autosched-opt %s --autosched-set-device=device=mi30x 2>&1 | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: error: unknown device 'mi30x'; did you mean 'mi300x' (gfx942) or 'mi308x' (gfx942) or 'mi350x' (gfx950)?

// RUN: not autosched-opt %s --autosched-set-device=device=gfx924 2>&1 | FileCheck %s --check-prefix=SWAPPED
// SWAPPED: error: unknown device 'gfx924'; did you mean 'gfx942'?

// RUN: not autosched-opt %s --autosched-set-device=device=gfx1250 2>&1 | FileCheck %s --check-prefix=NEW
// NEW: error: gfx1250 is not supported

// RUN: autosched-opt %s --autosched-set-device="device={AMD Radeon AI PRO R9700}" | FileCheck %s --check-prefix=PRO
// PRO: #autosched.device<"r9700">

// RUN: not autosched-opt %s --autosched-set-device=device=gfx9-generic 2>&1 | FileCheck %s --check-prefix=GENERIC
// GENERIC: error: unknown device 'gfx9-generic' (--autosched-list-devices prints the table;

// RUN: not autosched-opt %s --autosched-set-device=max-threads=2048 2>&1 | FileCheck %s --check-prefix=RANGE
// RANGE: error: max-threads must be an integer from 1 to 1024, but is 2048

// RUN: autosched-opt %s --autosched-list-devices | FileCheck %s --check-prefix=LIST
// LIST: gfx803 r9-nano 64 1000 8.2 512 64 64
// LIST: gfx90a mi250 104
// LIST: gfx942 mi300x 304 2100 163.4 5300 64 64
// LIST: gfx942 mi300a 228
// LIST: gfx942 mi325x 304
// LIST: gfx950 mi350x 256
// LIST: gfx1100 rx-7900-xtx 96 2500 61.4 960 32 64
// LIST: gfx1100 rx-7900-xt 84
// LIST: gfx1101 rx-7800-xt 60
// LIST: sm_90 h100 132 1980 66.9 3350 32 227

module attributes {
  autosched.device = #autosched.device<"gfx803", {"max-threads" = 256}>,
  autosched.numerics = #autosched.numerics<reorder = false>
} {}
