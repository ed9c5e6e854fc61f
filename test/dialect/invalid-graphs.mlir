// RUN: sphere-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{the argument 'x' is a 'tensor<?x4xf32>', so the option shapes must give its extents, as in x=1x4}}
func.func @dynamic(%x: tensor<?x4xf32>) { return }

// -----

// expected-error @below {{argument 0 must be a tensor of f32 or f64, real or complex, or of real bf16 or f16, but is 'tensor<4xcomplex<f16>>'}}
func.func @complex_half(%x: tensor<4xcomplex<f16>>) { return }

// -----

// expected-error @below {{argument 0 must be a tensor of f32 or f64, real or complex, or of real bf16 or f16, but is 'f32'}}
func.func @scalar(%x: f32) { return }

// -----

// expected-error @below {{expects the function to have a body of one block}}
func.func private @declared()

// -----

func.func @scalar_constant() {
  // expected-error @below {{the result must be a tensor of f32 or f64, real or complex, or of real bf16 or f16, but is 'f32'}}
  %y = arith.constant 1.0 : f32
  return
}

// -----

func.func @unsupported(%x: tensor<4xf32>) {
  // expected-error @below {{'math.isnormal' op is not supported in a sphere graph}}
  %y = math.isnormal %x : tensor<4xf32>
  return
}

// -----

// expected-error @below {{two arguments are named 'x'}}
func.func @same(%a: tensor<f32> {sphere.name = "x"}, %b: tensor<f32> {sphere.name = "x"}) { return }

// -----

// expected-error @below {{expects a name of letters, digits and '_.-$'}}
func.func @path(%x: tensor<f32> {sphere.name = "../x"}) { return }

// -----

// expected-error @below {{unknown attribute "sphere.nmae"}}
func.func @misspelt(%x: tensor<f32> {sphere.nmae = "x"}) { return }

// -----

// expected-error @below {{unknown attribute "sphere.verison"}}
module attributes {sphere.verison = 1} {}

// -----

// expected-error @below {{this release of sphere reads format version 1, but the graph has sphere.version = 2}}
module attributes {sphere.version = 2} {}

// -----

// expected-error @below {{argument 0 has the dynamic shape 'tensor<*xf32>'}}
func.func @unranked(%x: tensor<*xf32>) { return }
