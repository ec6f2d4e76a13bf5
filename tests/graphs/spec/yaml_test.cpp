#include "graphs/spec/yaml.hpp"

#include "tests/catch.hpp"

namespace avrflow {
namespace {

TEST_CASE("a weights block scalar parses as standard YAML in any layout") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"\n  weights: |\n    1 -2\n    3e-5 4\n  next: 1\n", "1 -2\n3e-5 4\n"},
      {"\n  weights: |\n    1\n      2\n    3", "1\n  2\n3"},
      {"\n  weights: |\n    1\n    2\n\n    3\n", "1\n2\n\n3\n"},
      {"\n  weights: |\n    1\n    2\n    nan\n", "1\n2\nnan\n"},
      {"\n  weights: |\n    a weights: |\n    1\n    2\n", "a weights: |\n1\n2\n"},
  }));
  CHECK(parse_yaml("it:" + text, "file")["it"]["weights"].text == expected);
  CHECK(parse_yaml("a:\n  weights: |\n    1\n    2\nb: 3", "file")["b"].location.line == 5);
}

}  // namespace
}  // namespace avrflow
