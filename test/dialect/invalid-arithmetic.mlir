// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @shapes(%a: tensor<3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{expects scalars or operands of one shape}}
  %y = sphere.add %a, %b : tensor<3xf32>, tensor<2x3xf32>
  return
}

// -----
func.func @precisions(%dt: tensor<f64>, %c: tensor<3xcomplex<f32>>) {
  // expected-error @below {{expects operands of one element type, but got 'f64' and 'complex<f32>'}}
  %y = sphere.mul %dt, %c : tensor<f64>, tensor<3xcomplex<f32>>
  return
}

// -----
func.func @count(%a: tensor<3xf32>) {
  // expected-error @below {{expects 2 terms, but got 3}}
  %y = sphere.add %a, %a, 1.0 : tensor<3xf32>
  return
}

// -----
func.func @number_beside_a_function(%a: tensor<3xf32>) {
  // expected-error @below {{has no attribute "literals"}}
  %y = sphere.neg %a, 1.0 : tensor<3xf32>
  return
}

// -----
func.func @only_numbers() {
  // expected-error @below {{expects a tensor among its terms}}
  %y = sphere.add 1.0, 2.0 : tensor<f32>
  return
}

// -----
func.func @literals(%a: tensor<3xf32>) {
  // expected-error @below {{expects 'literals' to hold a unit for each operand}}
  %y = sphere.add %a {literals = [array<f64: 1.0>, "a"]} : tensor<3xf32>
  return
}

// -----
func.func @declared_result(%a: tensor<3xf32>) {
  // expected-error @below {{computes 'tensor<3xcomplex<f32>>', but its result is declared as}}
  %y = sphere.mul %a, (0.0, 1.0) : tensor<3xf32> -> tensor<3xf32>
  return
}

// -----
func.func @complex_part(%c: tensor<3xcomplex<f32>>) {
  // expected-error @below {{expects both parts to be real}}
  %y = sphere.complex %c, 0.0 : tensor<3xcomplex<f32>>
  return
}

// -----
func.func @maximum(%c: tensor<3xcomplex<f32>>) {
  // expected-error @below {{only the sum or the mean of complex numbers, which have no order}}
  %y = sphere.reduce max %c axes [0] : tensor<3xcomplex<f32>> -> tensor<complex<f32>>
  return
}

// -----
func.func @product(%c: tensor<3xcomplex<f32>>) {
  // expected-error @below {{multiply slices with sphere.mul}}
  %y = sphere.reduce product %c axes [0] : tensor<3xcomplex<f32>> -> tensor<complex<f32>>
  return
}

// -----
func.func @angles(%c: tensor<3x4xcomplex<f32>>) {
  // expected-error @below {{cannot blend complex numbers in mode shortest_arc}}
  %y = sphere.resample %c from <lobatto, 3 x 4> to <lobatto, 3 x 4> mode shortest_arc
      : tensor<3x4xcomplex<f32>> -> tensor<3x4xcomplex<f32>>
  return
}

// -----
func.func @bias(%x: tensor<3xf32>, %w: tensor<2x3xf32>, %b: tensor<2xcomplex<f32>>) {
  // expected-error @below {{expects a real bias, since its input and its weight are real}}
  %y = sphere.linear %x, %w, %b
      : tensor<3xf32>, tensor<2x3xf32>, tensor<2xcomplex<f32>> -> tensor<2xcomplex<f32>>
  return
}
