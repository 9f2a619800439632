// RUN: autosched-opt %s --autosched-prepare --split-input-file --verify-diagnostics

func.func @transposes_in_place(%m: memref<4x4xf32>) {
  // expected-error @below {{'linalg.transpose' writes memory that it also accesses at other positions}}
  linalg.transpose ins(%m : memref<4x4xf32>) outs(%m : memref<4x4xf32>) permutation = [1, 0]
  return
}

func.func @recurrence(%m: memref<8xf32>) {
  %before = memref.subview %m[0] [7] [1] : memref<8xf32> to memref<7xf32, strided<[1]>>
  %after = memref.subview %m[1] [7] [1] : memref<8xf32> to memref<7xf32, strided<[1], offset: 1>>
  // expected-error @below {{so its result depends on the order of its iterations; write to a separate buffer}}
  linalg.exp ins(%before : memref<7xf32, strided<[1]>>) outs(%after : memref<7xf32, strided<[1], offset: 1>>)
  return
}

func.func @gathers_from_its_output(%keys: memref<4xindex>, %m: memref<4xf32>) {
  // expected-error @below {{writes memory that it also accesses}}
  linalg.map ins(%keys : memref<4xindex>) outs(%m : memref<4xf32>) (%key: index, %out: f32) {
    %element = memref.load %m[%key] : memref<4xf32>
    linalg.yield %element : f32
  }
  return
}

// -----

func.func @scatters(%keys: memref<4xindex>, %seen: memref<4xindex>, %m: memref<4xindex>) {
  linalg.map ins(%keys : memref<4xindex>) outs(%seen : memref<4xindex>) (%key: index, %out: index) {
    // expected-error @below {{'memref.store' may have side effects, so it cannot run in a kernel}}
    memref.store %key, %m[%key] : memref<4xindex>
    linalg.yield %key : index
  }
  return
}
