//===- Rows.cpp - Delinearizing subscripts such as i * n + j --------------===//

#include "Rows.h"

using namespace refold;
using namespace refold::nests;

constexpr unsigned maxTerms = 6;

static bool comesFirst(Expr left, Expr right) { return left->id < right->id; }

static bool isLiteral(Expr index) {
  return isa<AffineConstantExpr>(asAffine(index));
}

/// `divisor` divides the constant and every factor of the linear `index`.
static Expr divideExactly(Expr index, int64_t divisor) {
  return index->pool->index(asAffine(index).floorDiv(divisor));
}

/// A linear index as a constant times an index with no common divisor.
static std::pair<int64_t, Expr> contentOf(Expr index) {
  int64_t content =
      std::max<int64_t>(1, asAffine(index).getLargestKnownDivisor());
  return {content, divideExactly(index, content)};
}

void Polynomial::add(Term term) {
  llvm::sort(term.factors, comesFirst);
  for (Term &like : terms)
    if (like.factors == term.factors) {
      like.index = plus(like.index, term.index);
      return;
    }
  terms.push_back(term);
}

std::optional<Polynomial> Polynomial::match(Expr subscript,
                                            const Domain &domain,
                                            Integers &integers, Location loc) {
  auto isWide = [](Expr part) {
    return part->type.isIndex() || part->type.getIntOrFloatBitWidth() >= 32;
  };
  auto operand = [&](unsigned position) {
    return match(subscript->operands[position], domain, integers, loc);
  };
  Polynomial sum;
  if (subscript->is<arith::IndexCastOp, arith::ExtSIOp>() &&
      isWide(subscript) && isWide(subscript->operands[0]))
    return operand(0);
  if (!subscript->is<arith::AddIOp, arith::SubIOp, arith::MulIOp>()) {
    Expr index = integers.asIndex(subscript, domain, Wrapping::Checked, loc);
    sum.add({{}, index});
    return asAffine(index) ? std::optional(sum) : std::nullopt;
  }

  std::optional<Polynomial> left = operand(0), right = operand(1);
  if (!left || !right || left->terms.size() * right->terms.size() > maxTerms)
    return std::nullopt;
  if (!subscript->is<arith::MulIOp>()) {
    for (const auto &[factors, index] : right->terms)
      left->add(
          {factors, times(index, subscript->is<arith::SubIOp>() ? -1 : 1)});
    return left;
  }
  for (const Term &first : left->terms)
    for (const Term &second : right->terms) {
      Term product{first.factors, literal(*subscript->pool, 1)};
      product.factors.append(second.factors);
      for (Expr index : {first.index, second.index}) {
        if (!index->axes && !isLiteral(index)) {
          auto [content, factor] = contentOf(index);
          product.factors.push_back(factor);
          index = literal(*index->pool, content);
        }
        product.index =
            index->pool->apply<arith::MulIOp>({product.index, index});
      }
      if (!asAffine(product.index))
        return std::nullopt;
      sum.add(product);
    }
  return sum;
}

Indices Polynomial::guessRows() const {
  SmallVector<Term, 2> ordered = terms;
  llvm::sort(ordered, [](const Term &a, const Term &b) {
    return a.factors.size() < b.factors.size();
  });
  Indices rows;
  Exprs inner;
  int64_t scale = 1;
  for (const auto &[factors, index] : ordered) {
    if (factors.empty())
      continue;
    Exprs extra;
    std::ranges::set_difference(factors, inner, std::back_inserter(extra),
                                comesFirst);
    if (extra.size() != 1 || factors.size() != inner.size() + 1)
      return {};
    int64_t content = contentOf(index).first;
    if (content % scale != 0)
      return {};
    rows.insert(rows.begin(), asAffine(times(extra[0], content / scale)));
    inner = factors;
    scale = content;
  }
  return rows;
}

Exprs Polynomial::split(ArrayRef<AffineExpr> rows) const {
  ExprPool &pool = *terms[0].index->pool;
  Exprs indices(rows.size() + 1, literal(pool, 0)), stride;
  int64_t scale = 1;
  unsigned used = 0;
  for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(indices.size()))) {
    for (const auto &[factors, index] : terms)
      if (factors == stride && asAffine(index).isMultipleOf(scale)) {
        indices[dim] = divideExactly(index, scale);
        ++used;
      }
    if (dim == 0)
      break;
    auto [content, factor] = contentOf(pool.index(rows[dim - 1]));
    scale *= content;
    stride.insert(llvm::lower_bound(stride, factor, comesFirst), factor);
  }
  return used == terms.size() ? indices : Exprs();
}
