// Of its 12 combinations, those with 5 threads along a side of 32 are illegal.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @template(%task: !transform.any_op {transform.readonly}) {
    %rows = transform.tune.knob<"rows"> options = [24, 8] -> !transform.param<i64>
    %threads = transform.tune.knob<"threads"> options = [5, 8] -> !transform.param<i64>
    %root = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %gemm = transform.autosched.view_as_contraction %root : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %gemm tile [%rows, 32]
        : (!transform.any_op, !transform.param<i64>) -> !transform.any_op
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.tune.alternatives<"staging"> {
      transform.yield
    }, {
      %pad = transform.tune.knob<"pad"> options = [0, 4] -> !transform.param<i64>
      transform.autosched.promote_to_lds %step operand 0 pad %pad
          : (!transform.any_op, !transform.param<i64>) -> ()
    }
    transform.autosched.bind_threads %step threads [8, %threads]
        : (!transform.any_op, !transform.param<i64>) -> ()
    transform.yield
  }
}
