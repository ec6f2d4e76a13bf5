#include "nodes/contract/param.hpp"

#include "tests/catch.hpp"

using namespace avrflow;

TEST_CASE("parameters keep their defaults, and report every invalid value") {
  Duration span{200};
  std::vector<double> taps;
  int order = 2;
  const Params params{param("span", span, ""), param("taps", taps, "").required(),
                      param("order", order, "").between(1, 8)};

  CHECK(assign_params(params, Value::map({{"taps", encode("1.5")}}), "fir").empty());
  CHECK(taps == std::vector{1.5});
  CHECK(serialize_params(params)["span"].text == "200");

  const auto errors =
      assign_params(params, Value::map({{"spam", encode(1)}, {"order", encode("010")}}), "fir");
  REQUIRE(errors.size() == 3);
  CHECK_THAT(errors[0].cause, contains_substring("needs \"taps\""));
  CHECK_THAT(errors[1].cause, contains_substring("at most 8, not 010"));
  CHECK_THAT(errors[2].cause, contains_substring("did you mean \"span\"?"));
}

TEST_CASE("durations count samples unless they have a unit") {
  const Clock clock = Clock{360.0}.create_decimated_clock(2);
  CHECK(clock.convert_to_frames(decode_as<Duration>(encode("50ms"))) == Approx(9));
  CHECK(clock.convert_to_frames(decode_as<Duration>(encode("0.05 s"))) == Approx(9));
  CHECK(clock.convert_to_frames(decode_as<Duration>(encode("18"))) == 9);
  CHECK_THROWS_WITH(Clock{}.convert_to_frames({1, true}), contains_substring("`rate`"));
  CHECK_THROWS_WITH(decode_as<Duration>(encode("0,05s")),
                    contains_substring("decimals take a point"));
}

TEST_CASE("ratios are exact above 2^32 and below 0") {
  const Ratio ratio{25, 18};
  CHECK(ratio.scale_index_floor(18'000'000'000'001) == 25'000'000'000'001);
  CHECK(ratio.scale_index_floor(-1) == -2);
  CHECK(ratio.scale_index_ceil(1) == 2);
}
