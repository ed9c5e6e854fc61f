!x = tensor<2x3xf64>
!all = tensor<7x2x3xf64>
module attributes {sphere.version = 1 : i64} {
  func.func private @advance(%s: !x, %w: !x) -> !x {
    %product = arith.mulf %s, %w : !x
    %next = math.sin %product : !x
    return %next : !x
  }
  func.func @main(%arg0: tensor<2x3xf64>, %arg1: tensor<7x2x3xf64>) -> (!x, !all, !all) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c7 = arith.constant 7 : index
    %empty = tensor.empty() : !all
    %0:2 = scf.for %i = %c0 to %c7 step %c1 iter_args(%s = %arg0, %stack = %empty) -> (!x, !all) {
      %inner = scf.for %j = %c1 to %c7 step %c3 iter_args(%t = %s) -> !x {
        %entry = tensor.extract_slice %arg1[%j, 0, 0] [1, 2, 3] [1, 1, 1] : !all to !x
        %moved = func.call @advance(%t, %arg0) : (!x, !x) -> !x
        %sum = arith.addf %moved, %entry : !x
        scf.yield %sum : !x
      }
      %filled = tensor.insert_slice %inner into %stack[%i, 0, 0] [1, 2, 3] [1, 1, 1] : !x into !all
      scf.yield %inner, %filled : !x, !all
    }
    %1 = sphere.gradient %0#0 by %arg1 seed %arg0 : !x, !all, !x -> !all
    return %0#0, %0#1, %1 : !x, !all, !all
  }
}
