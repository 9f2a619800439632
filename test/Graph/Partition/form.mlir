// RUN: autosched-opt %s --autosched-prepare --autosched-partition --split-input-file | FileCheck %s

// CHECK-LABEL: func @equal_layers
// CHECK-NEXT:    %[[FIRST:.+]] = call @matmul_4x8x8_relu(%arg0, %arg1)
// CHECK-NEXT:    %[[SECOND:.+]] = call @matmul_4x8x8_relu(%[[FIRST]], %arg2)
// CHECK-NEXT:    return %[[SECOND]]
// CHECK:       func private @matmul_4x8x8_relu(%arg0: tensor<4x8xf32>, %arg1: tensor<8x8xf32> {autosched.parameter})
// CHECK-SAME:      #autosched.task<weight = 2, flops = 512>
// CHECK:         %[[ZEROS:.+]] = linalg.fill
// CHECK:         %[[ROOT:.+]] = linalg.matmul {autosched.root} ins(%arg0, %arg1 : {{.*}}) outs(%[[ZEROS]] :
// CHECK-NEXT:    %[[EPILOGUE:.+]] = linalg.generic {{.*}} ins(%[[ROOT]] :
// CHECK:         return %[[EPILOGUE]]
// CHECK-NOT:   func private
func.func @equal_layers(%x: tensor<4x8xf32>, %v: tensor<8x8xf32> {autosched.parameter}, %w: tensor<8x8xf32> {autosched.parameter}) -> tensor<4x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x8xf32>
  %0 = linalg.matmul ins(%x, %v : tensor<4x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
  %1 = arith.maximumf %0, %zeros : tensor<4x8xf32>
  %2 = linalg.matmul ins(%1, %w : tensor<4x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
  %3 = arith.maximumf %2, %zeros : tensor<4x8xf32>
  return %3 : tensor<4x8xf32>
}

// -----

// CHECK-LABEL: func @value_used_thrice
// CHECK-NEXT:    call @matmul_8x8x8(%arg0)
// CHECK:         linalg.matmul {autosched.root} ins(%arg0, %arg0 : {{.*}}) outs(%arg0 :
func.func @value_used_thrice(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = linalg.matmul ins(%x, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// -----

// CHECK-LABEL: func @work_on_parameters
// CHECK-NEXT:    %[[TABLE:.+]] = arith.constant dense<[1.0
// CHECK-NEXT:    %[[ONCE:.+]] = call @map_2_mul(%arg1, %[[TABLE]])
// CHECK-NEXT:    call @map_2_add(%arg0, %[[ONCE]])
// CHECK:       func private @map_2_mul(%arg0: tensor<2xf32> {autosched.parameter}, %arg1: tensor<2xf32> {autosched.parameter})
// CHECK:       func private @map_2_add(%arg0: tensor<2xf32>, %arg1: tensor<2xf32> {autosched.parameter})
func.func @work_on_parameters(%x: tensor<2xf32>, %w: tensor<2xf32> {autosched.parameter}) -> tensor<2xf32> {
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = arith.mulf %w, %table : tensor<2xf32>
  %1 = arith.addf %x, %0 : tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// CHECK-LABEL: func @scalars_of_the_host
// CHECK-DAG:     %[[VALUE:.+]] = tensor.from_elements %arg1 : tensor<f32>
// CHECK-DAG:     %[[WIDE:.+]] = arith.index_cast %arg2 : index to i64
// CHECK-DAG:     %[[OFFSET:.+]] = tensor.from_elements %[[WIDE]] : tensor<i64>
// CHECK-DAG:     call @broadcast_4(%[[VALUE]])
// CHECK-DAG:     call @gather_4(%[[OFFSET]], %arg0)
func.func @scalars_of_the_host(%x: tensor<8xf32>, %value: f32, %offset: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = tensor.splat %value : tensor<4xf32>
  %1 = tensor.extract_slice %x[%offset] [4] [1] : tensor<8xf32> to tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: module attributes {torch.debug_module_name = "net"}
// CHECK-NEXT:  ml_program.global private mutable @seed
// CHECK-NEXT:  func private @print
// CHECK-NEXT:  func @host_code(%arg0: tensor<8xf32> {secret.secret}, %arg1: index)
// CHECK:         scf.for
// CHECK-NEXT:      func.call @map_8_exp
// CHECK-NEXT:      tensor.cast
// CHECK-NEXT:      func.call @print
module attributes {torch.debug_module_name = "net"} {
  ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
  func.func private @print(tensor<*xf32>)
  func.func @host_code(%x: tensor<8xf32> {secret.secret}, %steps: index) -> tensor<8xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = scf.for %i = %c0 to %steps step %c1 iter_args(%state = %x) -> tensor<8xf32> {
      %next = math.exp %state : tensor<8xf32>
      %any = tensor.cast %next : tensor<8xf32> to tensor<*xf32>
      func.call @print(%any) : (tensor<*xf32>) -> ()
      scf.yield %next : tensor<8xf32>
    }
    return %0 : tensor<8xf32>
  }
}

// -----

// A block may stand before the one that defines its values.
// CHECK-LABEL: func @blocks_out_of_order
// CHECK-NOT:     linalg.generic
// CHECK:       func private @map_8_exp
func.func @blocks_out_of_order(%x: tensor<8xf32>) -> tensor<8xf32> {
  cf.br ^compute
^exit:
  return %0 : tensor<8xf32>
^compute:
  %0 = math.exp %x : tensor<8xf32>
  cf.br ^exit
}
