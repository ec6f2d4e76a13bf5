#include "nodes/formats/table/plain_text.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "nodes/formats/io/text.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/formats/table/plain_text.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace avrflow::plain::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Word = std::uint64_t;

const char** list_ends(std::string_view text, char separator, const char** output) {
  const hn::CappedTag<std::uint8_t, 64> d;
  const char alternate_separator = separator == ' ' ? '\t' : separator;
  for (std::size_t first = 0; first < text.size(); first += 64) {
    const char* const block = text.data() + first;
    Word delimiter_mask = 0;
    for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
      const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(block + i));
      const auto match_byte = [&](char c) HWY_ATTR { return hn::Eq(bytes, hn::Set(d, c)); };
      Word bits = 0;
      hn::StoreMaskBits(d,
                        hn::Or(hn::Or(match_byte(separator), match_byte(alternate_separator)),
                               hn::Or(match_byte('\n'), match_byte('\r'))),
                        reinterpret_cast<std::uint8_t*>(&bits));
      delimiter_mask |= bits << i;
    }
    // Unrolled by 4, even if fewer bits remain, so that the branch is predictable.
    const char** const last = output + std::popcount(delimiter_mask);
    while (output < last)
      for (int i = 0; i < 4; ++i, delimiter_mask &= delimiter_mask - 1) {
        const char* end = block + std::countr_zero(delimiter_mask | Word{1} << 63);
        asm("" : "+r"(end));  // Prevents GCC's slower auto-vectorisation.
        *output++ = end;
      }
    output = last;
  }
  return output;
}

#if HWY_TARGET == HWY_SCALAR
void convert_cells(std::span<const std::string_view> cells, char /*decimal*/, double* doubles,
                   float* floats) {
  std::fill_n(doubles, cells.size(), NAN);
  std::fill_n(floats, cells.size(), NAN);
}
#else
// Each cell has a lane of 64 bits, which holds eight of its characters.
constexpr hn::CappedTag<Word, output_padding_count> d64;
constexpr hn::Repartition<std::uint32_t, decltype(d64)> d32;
constexpr hn::Repartition<std::uint16_t, decltype(d64)> d16;
constexpr hn::Repartition<std::int8_t, decltype(d64)> d8;
constexpr hn::Rebind<double, decltype(d64)> double_tag;
constexpr hn::Rebind<float, decltype(d64)> float_tag;
using Words = hn::Vec<decltype(d64)>;
using Doubles = hn::Vec<decltype(double_tag)>;

constexpr Word byte_broadcast = 0x0101010101010101;

/// Approximate powers from 1e-30 to 1e30. In this range every parsed value is a normal float.
constexpr int max_exponent = 30;
constexpr auto powers_of_ten = [] {
  std::array<double, 2 * max_exponent + 1> powers{1e-30};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

/// The factor for a 4-character exponent such as "e-05", or NaN if invalid or out of range.
double parse_exponent_factor(const char* cursor) {
  if ((cursor[1] != '-' && cursor[1] != '+') || !is_digit(cursor[2]) || !is_digit(cursor[3]))
    return NAN;
  const int exponent = 10 * (cursor[2] - '0') + (cursor[3] - '0');
  if (exponent == 0) return 1;
  // In ASCII, ',' - '+' is 1 and ',' - '-' is -1.
  return exponent <= max_exponent ? powers_of_ten[max_exponent + (',' - cursor[1]) * exponent]
                                  : NAN;
}

/// A batch of cells without their signs and exponents, in structure-of-arrays layout.
struct CellBatch {
  static constexpr std::size_t max_cell_count = 64;

  HWY_INLINE void set_cell(std::size_t i, std::string_view cell) {
    if (*cell.data() <= '"') [[unlikely]]
      cell = remove_enclosing_quotes(trim_whitespace(cell));
    const char* cursor = cell.data();
    const bool is_negative = (*cursor == '-') & !cell.empty();
    cursor += is_negative;
    std::size_t size = cell.size() - is_negative;
    factors[i] = std::bit_cast<double>(std::bit_cast<Word>(1.0) | Word{is_negative} << 63);
    if (size > 6 && (cursor[size - 4] | ' ') == 'e') {
      size -= 4;
      factors[i] *= parse_exponent_factor(cursor + size);
    }
    sizes[i] = (size <= 8 * text.size() ? size : 0) * byte_broadcast;
    for (std::size_t k = 0; k < text.size(); ++k) std::memcpy(&text[k][i], cursor + 8 * k, 8);
  }

  /// All ones in those bytes of the `k`th word that belong to the cell.
  HWY_INLINE Words get_cell_mask(std::size_t i, int k) const {
    const auto byte_indices =
        hn::BitCast(d8, hn::Set(d64, 0x0706050403020100 + byte_broadcast * 8 * k));
    const auto size = hn::BitCast(d8, hn::LoadU(d64, &sizes[i]));
    return hn::BitCast(d64, hn::VecFromMask(d8, hn::Lt(byte_indices, size)));
  }

  /// The `k`th word as digits, with zeros past the cell's end.
  HWY_INLINE Words load_digits(std::size_t i, int k) const {
    return hn::And(hn::Xor(hn::LoadU(d64, &text[k][i]), hn::Set(d64, '0' * byte_broadcast)),
                   get_cell_mask(i, k));
  }

  std::array<std::array<Word, max_cell_count>, 3> text;
  std::array<Word, max_cell_count> sizes;  ///< Broadcast to each byte; 0 if too long.
  std::array<double, max_cell_count> factors;
  std::array<double, max_cell_count> mantissas;  ///< NaN for unsupported syntax.
  std::array<double, max_cell_count> divisors;
};

/// Sets the top bit of each byte that is not a digit.
HWY_INLINE Words find_non_digits(Words digits) {
  return hn::And(hn::Or(hn::Add(digits, hn::Set(d64, 0x76 * byte_broadcast)), digits),
                 hn::Set(d64, 0x80 * byte_broadcast));
}

HWY_INLINE Doubles convert_digits(Words digits) {
  const auto two_digit_values =
      hn::ShiftRight<8>(hn::Mul(hn::BitCast(d16, digits), hn::Set(d16, 0xa01)));
  const auto four_digit_values =
      hn::ShiftRight<16>(hn::Mul(hn::BitCast(d32, two_digit_values), hn::Set(d32, 0x640001)));
  const Words eight_digit_value = hn::Add(hn::MulEven(four_digit_values, hn::Set(d32, 10000)),
                                          hn::ShiftRight<32>(hn::BitCast(d64, four_digit_values)));
  const Doubles conversion_bias = hn::Set(double_tag, 0x1p52);  // 1 ULP of 2^52 is 1.
  return hn::Sub(hn::Or(hn::BitCast(double_tag, eight_digit_value), conversion_bias),
                 conversion_bias);
}

/// Parses a vector of cells with up to 8 integer digits, or up to 7 and a fraction.
HWY_INLINE void read_digits(CellBatch& batch, std::size_t i, char decimal) {
  const Words zero = hn::Zero(d64);
  const Words one = hn::Set(d64, 1);
  const auto decimal_mask =
      hn::Eq(hn::BitCast(d8, hn::LoadU(d64, &batch.text[0][i])), hn::Set(d8, decimal));
  const Words terminator_mask = hn::Or(hn::BitCast(d64, hn::VecFromMask(d8, decimal_mask)),
                                       hn::Not(batch.get_cell_mask(i, 0)));
  const auto has_no_terminator = hn::Eq(terminator_mask, zero);
  // 1 in the byte after the integer part, which is then shifted to overwrite the decimal mark.
  const Words first_terminator = hn::And(terminator_mask, hn::Sub(zero, terminator_mask));
  const Words integer_part_mask =
      hn::IfThenZeroElse(has_no_terminator, hn::Sub(hn::ShiftLeft<8>(first_terminator), one));
  Words head = batch.load_digits(i, 0);
  head = hn::Or(hn::AndNot(integer_part_mask, head),
                hn::And(integer_part_mask, hn::ShiftLeft<8>(head)));
  // A decimal mark must be between digits.
  const auto last_byte_mask = hn::Eq(hn::BitCast(d8, hn::LoadU(d64, &batch.sizes[i])),
                                     hn::BitCast(d8, hn::Set(d64, 0x0807060504030201)));
  Words invalid_mask =
      hn::Or(hn::And(first_terminator, one),
             hn::BitCast(d64, hn::VecFromMask(d8, hn::And(decimal_mask, last_byte_mask))));
  invalid_mask = hn::Or(invalid_mask, find_non_digits(head));

  Doubles mantissa = hn::Mul(convert_digits(head), hn::Set(double_tag, 1e8));
  if (const Words tail_mask = batch.get_cell_mask(i, 1);
      !hn::AllTrue(d64, hn::Eq(tail_mask, zero))) {
    const Words tail = batch.load_digits(i, 1);
    mantissa = hn::Add(mantissa, convert_digits(tail));
    invalid_mask = hn::Or(hn::Or(invalid_mask, hn::IfThenElseZero(has_no_terminator, tail_mask)),
                          hn::Or(find_non_digits(tail), find_non_digits(batch.load_digits(i, 2))));
  }
  const Doubles scale =
      convert_digits(hn::IfThenElse(has_no_terminator, hn::ShiftLeft<56>(one), first_terminator));
  const auto is_valid = hn::RebindMask(double_tag, hn::Eq(invalid_mask, zero));
  hn::StoreU(hn::IfThenElse(is_valid, mantissa, hn::Set(double_tag, NAN)), double_tag,
             &batch.mantissas[i]);
  hn::StoreU(hn::Mul(scale, hn::Set(double_tag, 1e8)), double_tag, &batch.divisors[i]);
}

HWY_INLINE void divide_mantissas(const CellBatch& batch, std::size_t i, double* doubles,
                                 float* floats) {
  const Doubles mantissa = hn::LoadU(double_tag, &batch.mantissas[i]);
  const Doubles factor = hn::LoadU(double_tag, &batch.factors[i]);
  const Doubles nan_vector = hn::Set(double_tag, NAN);
  // Both operands are exact, so the division is correctly rounded.
  const Doubles number =
      hn::Mul(hn::Div(mantissa, hn::LoadU(double_tag, &batch.divisors[i])), factor);
  const auto is_exact =
      hn::And(hn::RebindMask(double_tag, hn::Eq(batch.get_cell_mask(i, 2), hn::Zero(d64))),
              hn::Eq(hn::Abs(factor), hn::Set(double_tag, 1)));
  hn::StoreU(hn::IfThenElse(is_exact, number, nan_vector), double_tag, doubles);
  if (hn::AllTrue(double_tag, is_exact))
    return hn::StoreU(hn::DemoteTo(float_tag, number), float_tag, floats);

  // Otherwise 11 digits determine the float, unless the value is near a rounding boundary.
  const Doubles error_bound = hn::IfThenZeroElse(
      is_exact, hn::IfThenElse(hn::Ge(mantissa, hn::Set(double_tag, 1e10)),
                               hn::Mul(number, hn::Set(double_tag, 1.1e-10)), nan_vector));
  const auto low = hn::DemoteTo(float_tag, hn::Sub(number, error_bound));
  const auto high = hn::DemoteTo(float_tag, hn::Add(number, error_bound));
  hn::StoreU(hn::IfThenElse(hn::Eq(low, high), low, hn::Set(float_tag, NAN)), float_tag, floats);
}

void convert_cells(std::span<const std::string_view> cells, char decimal, double* doubles,
                   float* floats) {
  const std::size_t lane_count = hn::Lanes(d64);
  CellBatch batch;
  for (std::size_t first = 0; first < cells.size(); first += CellBatch::max_cell_count) {
    const std::size_t count = std::min(CellBatch::max_cell_count, cells.size() - first);
    for (std::size_t i = 0; i < count; ++i) batch.set_cell(i, cells[first + i]);
    for (std::size_t i = count; i % lane_count != 0; ++i) batch.set_cell(i, cells[first]);
    // Two loops, since one dependency chain is too long for the CPU to overlap iterations.
    for (std::size_t i = 0; i < count; i += lane_count) read_digits(batch, i, decimal);
    for (std::size_t i = 0; i < count; i += lane_count)
      divide_mantissas(batch, i, doubles + first + i, floats + first + i);
  }
}
#endif

}  // namespace
}  // namespace avrflow::plain::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace avrflow::plain {

HWY_EXPORT(list_ends);
HWY_EXPORT(convert_cells);

const char** CellEndScanner::scan_chunk(std::string_view chunk, char separator,
                                        const char** output) {
  return HWY_DYNAMIC_DISPATCH(list_ends)(chunk, separator, output);
}

void parse_numbers(std::span<const std::string_view> cells, char decimal, double* doubles,
                   float* floats) {
  // No cell contains '\n', so using it as the decimal mark disables the parsing of fractions.
  HWY_DYNAMIC_DISPATCH(convert_cells)(cells, decimal ? decimal : '\n', doubles, floats);
}

}  // namespace avrflow::plain
#endif
