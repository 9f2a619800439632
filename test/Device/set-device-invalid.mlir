// RUN: autosched-opt %s --autosched-set-device --split-input-file --verify-diagnostics

// expected-error @below {{no device is set; name one, as in device=gfx942}}
module {}

// -----

// expected-error @below {{autosched.device must be a #autosched.device, but is "gfx942"}}
module attributes {autosched.device = "gfx942"} {}

// -----

// expected-error @below {{unknown device override 'threads'; expected one of compute-units, lds-bytes,}}
module attributes {autosched.device = #autosched.device<"gfx942", {threads = 64}>} {}

// -----

// expected-error @below {{compute-units must be an integer from 1 to 65536, but is "many"}}
module attributes {autosched.device = #autosched.device<"gfx942", {"compute-units" = "many"}>} {}
