// The selection of the SIMD instruction set in this project's programs.
#include <hwy/highway.h>

#include <cstdlib>
#include <string_view>

// Highway 1.0's shared library calibrates a benchmark timer as it loads, which takes longer than
// an entire short job. The kernels need only two of its functions, so the program defines them,
// and the linker then omits the library.
#if HWY_ARCH_X86 && HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH <= 3
namespace hwy {

int64_t SupportedTargets() {
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul") &&
                    __builtin_cpu_supports("aes");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx3 = avx2 && __builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
  return HWY_STATIC_TARGET | (sse4 ? HWY_SSE4 : 0) | (avx2 ? HWY_AVX2 : 0) | (avx3 ? HWY_AVX3 : 0);
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
#endif

namespace {

/// Results differ in their last digits between instruction sets, so a user may need a lower one.
[[gnu::constructor]] void apply_simd_limit() {
  const char* const name = std::getenv("AVRFLOW_MAX_SIMD");
  const std::string_view limit = name ? name : "";
  const int64_t target = limit == "avx2" ? HWY_AVX2 : limit == "sse4" ? HWY_SSE4 : 0;
  // Better targets have lower bits.
  if (target) hwy::GetChosenTarget().Update(hwy::SupportedTargets() & ~(target - 1));
}

}  // namespace
