//===- Rules.cpp - The table of float algebra -----------------------------===//
//
// The matcher tries commuted operands itself. Each rule removes an op, or
// trades one for cheaper ones, so none can undo another.
// test/python/tier/test_float_algebra.py reads this table and runs each line.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace refold;
using namespace refold::algebra;

static Form op(StringRef name, std::vector<Form> operands) {
  return {Form::Op, name, std::move(operands)};
}

using In = const Form &;
static Form operator+(In a, In b) { return op("arith.addf", {a, b}); }
static Form operator-(In a, In b) { return op("arith.subf", {a, b}); }
static Form operator*(In a, In b) { return op("arith.mulf", {a, b}); }
static Form operator/(In a, In b) { return op("arith.divf", {a, b}); }
static Form operator-(In a) { return op("arith.negf", {a}); }
static Form abs(In a) { return op("math.absf", {a}); }
static Form exp(In a) { return op("math.exp", {a}); }
static Form log(In a) { return op("math.log", {a}); }
static Form sqrt(In a) { return op("math.sqrt", {a}); }
static Form pow(In a, In b) { return op("math.powf", {a, b}); }
static Form fma(In a, In b, In c) { return op("math.fma", {a, b, c}); }

ArrayRef<Rule> algebra::allRules() {
  static const Form x(Form::Any, "x"), y(Form::Any, "y"), z(Form::Any, "z"),
      c(Form::Constant, "c"), d(Form::Constant, "d"), f(Form::Finite, "f");
  // clang-format off
  static const Rule rules[] = {
    // name                before           after            needs
    {"add-zero",           x + 0,           x,               FiniteMath},
    {"subtract-from-zero", 0 - x,           -x,              FiniteMath},
    {"multiply-zero",      f * 0,           0,               FiniteMath},
    // NOLINTNEXTLINE(misc-redundant-expression)
    {"subtract-self",      f - f,           0,               FiniteMath},

    {"add-subtract",       (x + f) - f,     x,               Reassociate | FiniteMath},
    {"subtract-add",       (x - f) + f,     x,               Reassociate | FiniteMath},
    {"exp-log",            exp(log(x)),     x,               Reassociate | FiniteMath},
    {"power-half",         pow(f, 0.5),     sqrt(f),         Reassociate | FiniteMath},
    {"power-minus-half",   pow(f, -0.5),    1 / sqrt(f),     Reassociate | FiniteMath},

    {"add-constants",      (x + c) + d,     x + (c + d),     Reassociate},
    {"multiply-constants", (x * c) * d,     x * (c * d),     Reassociate},
    {"divide-by-constant", x / c,           x * (1 / c),     Reassociate},
    {"common-factor",      x * y + x * z,   x * (y + z),     Reassociate},
    {"common-divisor",     x / z + y / z,   (x + y) / z,     Reassociate},
    {"exp-product",        exp(x) * exp(y), exp(x + y),      Reassociate},
    {"exp-quotient",       exp(x) / exp(y), exp(x - y),      Reassociate},
    {"log-exp",            log(exp(x)),     x,               Reassociate},
    {"root-of-square",     sqrt(x * x),     abs(x),          Reassociate},
    {"power-four",         pow(x, 4),       x * x * (x * x), Reassociate},
    {"power-minus-two",    pow(x, -2),      1 / (x * x),     Reassociate},
    {"power-of-constant",  pow(c, x),       exp(x * log(c)), Reassociate},

    {"fuse-add",           x * y + z,       fma(x, y, z),    Contract},
    {"fuse-subtract",      x * y - z,       fma(x, y, -z),   Contract},
    {"fuse-subtract-from", z - x * y,       fma(-x, y, z),   Contract},
  };
  // clang-format on
  return rules;
}
