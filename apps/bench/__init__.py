"""Benchmarks avrflow against other libraries, its peers. `./dev bench` runs it."""
