#include "nodes/math/pointwise.hpp"

#include <array>

#include "nodes/contract/signal.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/math/pointwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag d;
constexpr Index lanes = hn::MaxLanes(d);

template <Function function>
HWY_INLINE Vector apply_function(Vector x) {
  using enum Function;
  if constexpr (function == abs) x = hn::Abs(x);
  if constexpr (function == square) x = hn::Mul(x, x);
  if constexpr (function == sqrt) x = hn::Sqrt(hn::Abs(x));
  if constexpr (function == negate) x = hn::Neg(x);
  if constexpr (function == sign)
    x = hn::IfThenZeroElse(hn::Eq(x, hn::Zero(d)), hn::CopySign(hn::Set(d, 1), x));
  if constexpr (function == log)
    x = hn::Log(d, hn::Add(hn::Abs(x), hn::Set(d, std::numeric_limits<float>::min())));
  // Outside these bounds the result saturates, and Highway's functions are invalid.
  if constexpr (function == exp) x = hn::Exp(d, hn::Clamp(x, hn::Set(d, -110), hn::Set(d, 100)));
  if constexpr (function == tanh) x = hn::Tanh(d, hn::Clamp(x, hn::Set(d, -10), hn::Set(d, 10)));
  if constexpr (function == asinh) x = hn::Asinh(d, x);
  return x;
}

/// Dispatches on `map.function`, which is at most the template argument `function`.
template <Function function = Function::asinh>
void dispatch_function(Pointwise map, const float* in, std::span<float> out) {
  if constexpr (function != Function::identity)
    if (map.function != function)
      return dispatch_function<static_cast<Function>(static_cast<int>(function) - 1)>(map, in, out);
  const auto compute_vector = [&](Index i) HWY_ATTR {
    const Vector x = hn::LoadU(d, in + i);
    const Vector y =
        hn::MulAdd(hn::Set(d, map.gain), apply_function<function>(x), hn::Set(d, map.offset));
    return hn::IfThenElse(hn::And(hn::Eq(x, x), hn::Eq(y, y)),
                          hn::Clamp(y, hn::Set(d, map.low), hn::Set(d, map.high)),
                          hn::Set(d, missing));
  };
  Index i = 0;
  for (; i + lanes <= std::ssize(out); i += lanes) hn::StoreU(compute_vector(i), d, &out[i]);
  std::array<float, lanes> tail{};
  hn::StoreU(compute_vector(i), d, tail.data());
  std::copy_n(tail.begin(), std::ssize(out) - i, out.begin() + i);
}

void map_samples(const Pointwise& map, const float* in, std::span<float> out) {
  dispatch_function(map, in, out);
}

}  // namespace
}  // namespace avrflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow {

HWY_EXPORT(map_samples);

void Pointwise::transform_samples(std::span<const float> in, std::span<float> out) const {
  HWY_DYNAMIC_DISPATCH(map_samples)(*this, in.data(), out);
}

}  // namespace avrflow
#endif
