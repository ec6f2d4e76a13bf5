"""The Python package, from the build directory that PYTHONPATH names."""
