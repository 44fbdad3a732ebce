#include "graph/index.h"

#include <algorithm>
#include <numeric>

namespace weft::graph {
namespace {

std::string literal(int64_t value) { return std::to_string(value) + "u"; }

}  // namespace

Index Index::variable(std::string text, int64_t count) {
  Index index;
  if (count > 1) index.terms_.push_back({std::move(text), count - 1, 1});
  return index;
}

Index Index::operator+(const Index& other) const {
  Index sum = *this;
  sum.constant_ += other.constant_;
  for (const Term& term : other.terms_) {
    const auto place = std::ranges::lower_bound(sum.terms_, term.atom, {}, &Term::atom);
    if (place == sum.terms_.end() || place->atom != term.atom) {
      sum.terms_.insert(place, term);
      continue;
    }
    place->factor += term.factor;
    if (place->factor == 0) sum.terms_.erase(place);
  }
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0) return 0;
  Index product = *this;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.factor *= factor;
  return product;
}

std::pair<Index, Index> Index::split(int64_t divisor) const {
  Index whole;
  Index rest = constant_;
  for (const Term& term : terms_) {
    if (term.factor % divisor == 0) {
      whole.terms_.push_back({term.atom, term.highest, term.factor / divisor});
    } else {
      rest.terms_.push_back(term);
    }
  }
  // Moves multiples of the divisor until the rest's lowest value is below it, and not negative.
  const int64_t low = rest.lowest();
  whole.constant_ = low / divisor - (low % divisor < 0 ? 1 : 0);
  rest.constant_ -= whole.constant_ * divisor;
  return {whole, rest};
}

int64_t Index::exact_factor(int64_t divisor) const {
  int64_t best = 1;
  for (const Term& term : terms_) {
    const int64_t factor = std::gcd(term.factor, divisor);
    if (factor > best && factor < divisor && split(factor).second.highest() < factor) best = factor;
  }
  return best;
}

Index Index::operator/(int64_t divisor) const {
  const auto [whole, rest] = split(divisor);
  if (rest.highest() < divisor) return whole;
  if (const int64_t factor = rest.exact_factor(divisor); factor > 1) return whole + rest / factor / (divisor / factor);
  return whole + variable("(" + rest.text() + " / " + literal(divisor) + ")", rest.highest() / divisor + 1);
}

Index Index::operator%(int64_t divisor) const {
  Index rest = split(divisor).second;
  if (rest.highest() < divisor) return rest;
  if (const int64_t factor = rest.exact_factor(divisor); factor > 1) {
    return rest / factor % (divisor / factor) * factor + rest % factor;
  }
  return variable("(" + rest.text() + " % " + literal(divisor) + ")", divisor);
}

Index Index::clamped(int64_t low, int64_t high) const {
  if (lowest() >= low && highest() < high) return *this;
  if (const auto [quad, lane] = split(4); low % 4 == 0 && high % 4 == 0 && lane.constant() && !constant()) {
    return quad.clamped(low / 4, high / 4) * 4 + lane;
  }
  if (constant()) return std::clamp(constant_, low, high - 1);
  const std::string bounded = "clamp(" + text() + ", " + literal(low) + ", " + literal(high - 1) + ")";
  return variable("(" + bounded + " - " + literal(low) + ")", high - low) + low;
}

int64_t Index::lowest() const {
  int64_t low = constant_;
  for (const Term& term : terms_) low += std::min<int64_t>(term.factor, 0) * term.highest;
  return low;
}

int64_t Index::highest() const {
  int64_t high = constant_;
  for (const Term& term : terms_) high += std::max<int64_t>(term.factor, 0) * term.highest;
  return high;
}

std::optional<int64_t> Index::constant() const { return terms_.empty() ? std::optional(constant_) : std::nullopt; }

std::string Index::text() const {
  if (terms_.empty()) return literal(constant_);
  if (terms_.size() == 1 && terms_[0].factor == 1 && constant_ == 0) return terms_[0].atom;
  // Unsigned arithmetic wraps, so a negative partial sum does no harm.
  std::string text = terms_[0].factor < 0 ? "(0u" : "(";
  for (const Term& term : terms_) {
    if (text.size() > 1) text += term.factor < 0 ? " - " : " + ";
    text += term.atom;
    if (std::abs(term.factor) != 1) text += " * " + literal(std::abs(term.factor));
  }
  if (constant_ != 0) text += (constant_ < 0 ? " - " : " + ") + literal(std::abs(constant_));
  return text + ")";
}

}  // namespace weft::graph
