#include "nodes/formats/libraries/shared_library.hpp"

#include <dlfcn.h>
#include <filesystem>
#include "nodes/contract/diagnostics/error.hpp"

namespace avrflow {

void* find_library_symbol(const char* path, const char* name) {
  const std::string file_name = std::filesystem::path(path).filename();
  void* const library = dlopen(std::filesystem::exists(path) ? path : file_name.c_str(), RTLD_LAZY);
  void* const symbol = library ? dlsym(library, name) : nullptr;
  if (!symbol) fail("this format needs the library {}; install it ({})", file_name, dlerror());
  return symbol;
}

}  // namespace avrflow
