//===- CookToom.cpp - Generating Winograd's transform matrices ------------===//
//
// The product of two polynomials can be had by evaluating both at t points,
// multiplying, and interpolating. A correlation is the transpose of that map:
// the interpolation acts on the inputs, and one evaluation on the outputs.
//
//===----------------------------------------------------------------------===//

#include "Convolution.h"
#include "mlir/Analysis/Presburger/Fraction.h"

using namespace refold::winograd;
using mlir::presburger::Fraction;
using Fractions = llvm::SmallVector<Fraction, maxPoints>;

/// 0, 1, -1, 2, -2, 1/2, -1/2, whose powers are exact in binary. The errors are
/// least when the points lie evenly around 1, so two pairs become 3/4 and 3/2.
static Fractions finitePoints(int64_t count) {
  Fraction unit = count / 2 == 2 ? Fraction(3, 4) : Fraction(1);
  Fractions points{0};
  for (const Fraction &magnitude : {unit, unit * 2, unit / 2})
    points.append({magnitude, -magnitude});
  points.truncate(count);
  return points;
}

/// The row that evaluates a polynomial with `count` coefficients at point
/// number `which`. At infinity that is its leading coefficient.
static Fractions evaluation(const Fractions &points, size_t which,
                            int64_t count) {
  Fractions row(count);
  if (which == points.size()) {
    row.back() = 1;
    return row;
  }
  Fraction power = 1;
  for (Fraction &entry : row)
    entry = std::exchange(power, power * points[which]);
  return row;
}

/// The coefficients of the product of x - p over all points but `which`.
static Fractions vanishingElsewhere(const Fractions &points, size_t which) {
  Fractions product(points.size() + 1);
  product[0] = 1;
  for (auto [number, point] : llvm::enumerate(points)) {
    if (number == which)
      continue;
    Fraction lower = 0;
    for (Fraction &entry : product)
      entry = std::exchange(lower, entry) - point * entry;
  }
  return product;
}

static llvm::SmallVector<double> rounded(const Fractions &row,
                                         const Fraction &divisor = 1) {
  return llvm::map_to_vector(row, [&](const Fraction &entry) {
    Fraction quotient = entry / divisor;
    return double(int64_t(quotient.num)) / double(int64_t(quotient.den));
  });
}

CookToom::CookToom(int64_t outputs, int64_t taps) : output(outputs) {
  Fractions points = finitePoints(outputs + taps - 2);
  for (size_t which : llvm::seq(points.size() + 1)) {
    Fractions basis = vanishingElsewhere(points, which);
    input.push_back(rounded(basis));

    // Lagrange's divisor goes to the filter, which is transformed least often.
    Fraction divisor = 0;
    for (auto [coefficient, power] :
         llvm::zip_equal(basis, evaluation(points, which, basis.size())))
      divisor += coefficient * power;
    filter.push_back(rounded(evaluation(points, which, taps), divisor));

    for (auto [row, entry] :
         llvm::zip_equal(output, rounded(evaluation(points, which, outputs))))
      row.push_back(entry);
  }
}
