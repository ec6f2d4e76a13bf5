#include "graphs/tasks/archive/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow {
namespace {

std::string format_hash(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string compute_digest(std::string_view bytes) {
  return format_hash(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string compute_file_digest(const std::string& path) {
  if (std::error_code lookup_error; !std::filesystem::is_regular_file(path, lookup_error))
    return "";
  std::ifstream file(path, std::ios::binary);
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string buffer(1 << 16, '\0'); file;)
    XXH3_128bits_update(&state, buffer.data(),
                        file.read(buffer.data(), std::ssize(buffer)).gcount());
  if (!file.eof()) fail(SourceLocation{path}, "cannot read the file: {}", std::strerror(errno));
  return format_hash(XXH3_128bits_digest(&state));
}

}  // namespace avrflow
