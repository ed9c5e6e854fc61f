// Logarithms on vectors, and the functions that are built on them. They are good to a few units in
// the last place, and have the special cases of the C library.

#pragma once

#include "codegen/cpu/builder/Approximation.h"

namespace sphere::cpu {

class Logarithms : private Approximation {
public:
  using Approximation::Approximation;

  Value log(Value x);
  Value log2(Value x);
  Value log10(Value x);
  Value log1p(Value x);
  Value asinh(Value x);
  Value acosh(Value x);
  Value atanh(Value x);
  Value pow(Value x, Value y);

private:
  /// x = 2^exponent (1 + fraction), with 1 + fraction within √2 of 1.
  struct Parts {
    Value exponent, fraction;
  };
  /// A sum of two doubles, whose head has few enough bits for exact products.
  struct Extended {
    Value head, tail;
  };

  Parts takeApart(Value x);
  Value logOnePlus(Value fraction, int degree);
  Value mendLog(Value x, Value logarithm);
  Value logInDoubles(Value x);
  Extended logExtended(Value x);
  Value powOfPositive(Value x, Value y);
  Value widen(Value x);
  Value narrow(Value x);
  Value log1pOrOfTwice(Value small, Value x);
};

} // namespace sphere::cpu
