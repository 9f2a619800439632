!op = !transform.any_op
module attributes {autosched.schedule_version = 2, transform.with_named_sequence} {
  transform.named_sequence @schedule(%task: !op {transform.readonly}) {
    %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %chain = transform.autosched.view_as_chain %root : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %chain tile [4, 16] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 16 : (!op) -> (!op, !op)
    %product, %weights = transform.autosched.make_online %step : (!op) -> (!op, !op)
    %scores = transform.autosched.fuse_producer %product : (!op) -> !op
    transform.autosched.bound_loop %loop : (!op) -> ()
    transform.autosched.bind_threads %scores threads [4, 16] : (!op) -> ()
    transform.autosched.bind_threads %product threads [4, 16] : (!op) -> ()
    transform.yield
  }
}
