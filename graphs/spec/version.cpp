#include "graphs/spec/graph.hpp"

namespace avrflow {

const char* get_version() { return AVRFLOW_VERSION; }

}  // namespace avrflow
