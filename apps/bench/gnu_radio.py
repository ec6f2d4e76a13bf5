"""File, filter, magnitude and threshold in GNU Radio. It prints the CPU seconds of the run alone.

GNU Radio is installed for the system Python, so this runs as a separate process:
gnu_radio.py FILTER SAMPLES OUTPUT LEVEL TAP...
"""

import sys
import time

from gnuradio import blocks, filter, gr


def main(kind: str, source: str, output: str, level: str, *taps: str) -> None:
    chain = [
        blocks.file_source(gr.sizeof_float, source),
        getattr(filter, kind)(1, [float(tap) for tap in taps]),
        blocks.abs_ff(),
        blocks.threshold_ff(float(level), float(level)),
    ]
    for block in chain:
        block.set_min_output_buffer(1 << 17)  # Larger than the default, and faster.
    size = gr.sizeof_float
    graph = gr.top_block()
    graph.connect(*chain, blocks.file_sink(size, output) if output else blocks.null_sink(size))
    start = time.process_time()
    graph.run()
    print(time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
