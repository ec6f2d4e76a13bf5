// Loads the libraries of file formats on first use. Linking them would slow every start of the
// program: HDF5 alone brings 35 others.
#pragma once

namespace avrflow {

/// `path` is where the build found the library. If it has moved, the system's search path applies.
void* find_library_symbol(const char* path, const char* name);

}  // namespace avrflow

#define AVRFLOW_QUOTE(name) #name

/// The address of the function or variable `name` in `library`, such as hdf5.
// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef AVRFLOW_LINK_LIBRARIES
#define AVRFLOW_SYMBOL(library, name) (&name)
#else
#define AVRFLOW_SYMBOL(library, name)                                        \
  ([] {                                                                      \
    static const auto symbol = reinterpret_cast<decltype(&name)>(            \
        find_library_symbol(AVRFLOW_##library##_PATH, AVRFLOW_QUOTE(name))); \
    return symbol;                                                           \
  }())
#endif
// NOLINTEND(bugprone-macro-parentheses)
