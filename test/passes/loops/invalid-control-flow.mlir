// RUN: sphere-opt %s --split-input-file --verify-diagnostics

!x = tensor<4xf32>
func.func @counts_down(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %down = arith.constant -1 : index
  // expected-error @below {{expects a positive step, but got -1}}
  %y = scf.for %i = %c0 to %c4 step %down iter_args(%s = %x) -> !x {
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @has_a_bound_that_is_no_constant(%x: !x, %n: index) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  // expected-error @below {{expects bounds and a step that come from arith.constant}}
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> !x {
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @has_too_many_trips(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = arith.constant 2147483649 : index
  // expected-error @below {{is past the limit of 2^31 trips}}
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> !x {
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @has_a_huge_bound(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = arith.constant 9223372036854775807 : index
  // expected-error @below {{has a bound or a step past the limit of 2^47}}
  %y = scf.for %i = %c0 to %n step %n iter_args(%s = %x) -> !x {
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @carries_a_number(%x: !x) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %half = arith.constant 0.5 : f32
  // expected-error @below {{can carry only tensors of static shapes}}
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %half) -> f32 {
    scf.yield %s : f32
  }
  return %y : f32
}

// -----

!x = tensor<4xf32>
func.func @computes_with_its_index(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{takes an integer, but a graph has those only as}}
    %j = arith.addi %i, %c1 : index
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @slices_elsewhere(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{is supported only for one whole entry along the first axis}}
    %e = tensor.extract_slice %x[%c1] [1] [1] : !x to tensor<1xf32>
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @slices_past_the_end(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = arith.constant 5 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{has an index that runs from 0 to 4, but the tensor has 4 entries}}
    %e = tensor.extract_slice %x[%i] [1] [1] : !x to tensor<1xf32>
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @slices_its_state(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{expects a tensor from before the loop whose index it takes}}
    %e = tensor.extract_slice %s[%i] [1] [1] : !x to tensor<1xf32>
    scf.yield %s : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @fills_another_tensor(%x: !x, %e: tensor<1xf32>) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{expects to fill one of its loop's iter_args}}
    %f = tensor.insert_slice %e into %x[%i] [1] [1] : tensor<1xf32> into !x
    scf.yield %f : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @fills_only_a_part(%x: !x, %e: tensor<1xf32>) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c1 to %c4 step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{expects the loop to fill all 4 entries, but it has 3 trips}}
    %f = tensor.insert_slice %e into %s[%i] [1] [1] : tensor<1xf32> into !x
    scf.yield %f : !x
  }
  return %y : !x
}

// -----

!x = tensor<4xf32>
func.func @differentiates_by_an_outer_value(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x) -> !x {
    // expected-error @below {{differentiates by a value from outside its loop}}
    %g = sphere.gradient %s by %x seed %s : !x, !x, !x -> !x
    scf.yield %g : !x
  }
  return %y : !x
}

// -----

func.func @branches(%x: tensor<4xf32>) -> tensor<4xf32> {
  %true = arith.constant true
  // expected-error @below {{a graph has no control flow but func.call and scf.for with constant bounds}}
  %y = scf.if %true -> tensor<4xf32> {
    scf.yield %x : tensor<4xf32>
  } else {
    scf.yield %x : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

func.func @makes_an_empty_mask() {
  // expected-error @below {{expects a static shape and floating-point numbers}}
  %mask = tensor.empty() : tensor<4xi1>
  return
}

// -----

func.func private @elsewhere(tensor<4xf32>) -> tensor<4xf32>
func.func @calls_a_declaration(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{cannot call @elsewhere, since the graph does not define it}}
  %y = call @elsewhere(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @recurs(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{@recurs calls itself; sphere has no recursion}}
  %y = call @recurs(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @changes_the_type_that_it_carries(%x: tensor<4xf32>) -> tensor<4xf64> {
  // expected-error @below {{a carried value to keep its type and its sharding}}
  %y = sphere.loop 2 carries(%x) scans() shares() : (tensor<4xf32>) -> tensor<4xf64> {
    func.func @body(%s: tensor<4xf32>) -> tensor<4xf64> {
      %wide = arith.extf %s : tensor<4xf32> to tensor<4xf64>
      return %wide : tensor<4xf64>
    }
  }
  return %y : tensor<4xf64>
}

// -----

func.func @has_no_body() {
  // expected-error @below {{expects to hold one function of one block}}
  sphere.loop 2 carries() scans() shares() : () -> () {
    func.func private @body()
  }
  return
}

// -----

func.func @has_too_many_trips_once_lowered() {
  // expected-error @below {{is past the limit of 2^31 trips}}
  sphere.loop 2147483649 carries() scans() shares() : () -> () {
    func.func @body() {
      return
    }
  }
  return
}
