// The op reference groups the ops by purpose. Each op names its section with `let section`, and
// the page has the sections in the order of this file.

#ifndef SPHERE_SECTIONS_TD
#define SPHERE_SECTIONS_TD

class Sphere_Section<string heading, string text> {
  string title = heading;
  string description = text;
}

def Sphere_FieldSection : Sphere_Section<"Fields on a grid", [{
  These ops take a [field](glossary.md#field), which is a tensor that ends in `[nlat, nlon]`,
  together with the [grid](#grid) on which it is sampled.
}]>;

def Sphere_HarmonicSection : Sphere_Section<"Spherical harmonics", [{
  These ops go between a field and its coefficients, which are tensors of `complex<f32>` or
  `complex<f64>`. [Spherical harmonics](../explanation/harmonics.md) explains the mathematics.
}]>;

def Sphere_DerivativeSection : Sphere_Section<"Derivatives on the sphere", [{
  These ops differentiate fields exactly, through their spherical harmonic coefficients. Those are what
  [`sht`](#spheresht) gives and [`isht`](#sphereisht) takes with the default `norm` and phase. A vector
  has an **eastward** and then a **northward** component. The clause `radius` gives the radius of the
  sphere, which is 1 by default. For the Earth in metres, write `radius 6.37122e6`.
}]>;

def Sphere_CoordinateSection : Sphere_Section<"Coordinates", [{
  These ops give the coordinates along one axis of a field or of its coefficients. They have no
  operands, and their result may have any floating-point type. The methods of a `Graph` give `f64`.
  [`broadcast`](#spherebroadcast) and [`einsum`](#sphereeinsum) spread such a result over other axes.
}]>;

def Sphere_So3Section : Sphere_Section<"Signals on the rotation group", [{
  These ops build networks that are equivariant under rotations. They use the layouts of
  [s2cnn](glossary.md#s2cnn), and give its numbers.

  A signal of [bandwidth](glossary.md#so3-and-bandwidth) `b` has `2b` samples of each angle. It is
  `[..., β, α]` on the sphere, and `[..., β, α, γ]` on SO(3). A spectrum holds its coefficients along
  its *first* axis. A complex number is a last axis of 2 here, and not a complex type. In the
  formulas, `D` is a Wigner function and `w` holds the quadrature weights, which add up to 1.
  [Harmonic analysis on SO(3)](so3.md) defines both, and gives the order of the coefficients.

  The four transforms have a clause `for_grad`, which turns each into the adjoint of the opposite
  one. That holds only where the grid's bandwidth is at least the spectrum's.
}]>;

def Sphere_LayerSection : Sphere_Section<"Ordinary layers", [{
  These are the familiar layers that a model needs between its spherical ones.
}]>;

def Sphere_TensorSection : Sphere_Section<"Tensors of any shape", [{
  These ops rearrange and combine tensors, and need no grid.
}]>;

def Sphere_ArithmeticSection : Sphere_Section<"Arithmetic", [{
  These ops work on each element, as the [elementwise ops](graphs.md#elementwise-ops) of MLIR do. Unlike
  those, they take complex tensors, and mix them with real tensors and with scalars.

  A `TERM` is a tensor, a real number such as `0.5`, or a complex number such as `(0.0, 1.0)`. At least
  one term must be a tensor. The tensors must have one precision, which the numbers take too. They must
  also have one shape, except that a scalar, such as a `tensor<f32>`, is repeated to fit.

  If all tensors have the same type, it is enough to write it once. The type of the result is inferred,
  so `-> TYPE` may be left out.
}]>;

def Sphere_TrainingSection : Sphere_Section<"Losses and gradients", [{
  A graph that is to be trained ends in a scalar loss, and may compute gradients itself.
}]>;

def Sphere_KfacSection : Sphere_Section<"K-FAC", [{
  These ops are the parts of [K-FAC](glossary.md#k-fac). A trainer [adds them for you](kfac.md), so
  write them only if you build a training step of your own. They have no gradients.
}]>;

def Sphere_ShardingSection : Sphere_Section<"Several ranks", [{
  These ops say how a graph is shared among [ranks](glossary.md#rank). The compiler then inserts the
  communication, as [Sharding](sharding.md) describes.
}]>;

// This takes the ops that name no section, so that none is left out of the reference.
def Sphere_OtherSection : Sphere_Section<"Other ops", "">;

#endif
