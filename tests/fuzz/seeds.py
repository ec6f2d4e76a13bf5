"""Writes the seed corpus of each fuzz target into DIRECTORY/TARGET."""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyedflib
import scipy.io
import soundfile
import wfdb

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = np.sin(np.arange(80)).reshape(40, 2)


def generate_table_seeds():
    def format_rows(layout):
        return "".join(layout.format(i=i, t=i / 8, x=x, y=y) for i, (x, y) in enumerate(SAMPLES))

    yield format_rows("{x:.2f}\n")
    yield "Time (ms),a,b\n" + format_rows("{t},{x:.2f},{y:.1e}\r\n") + "9,nan,\nEnd\n"
    yield ("sep=;\n# fs = 8 Hz\nt;a\n[s];[mV]\n" + format_rows("{t};{x:.3f}\n")).replace(".", ",")
    yield "X,CH1,Start,Increment,\nSequence,Volt,0,1e-3,\n" + format_rows("{i},{x:.2f},\n")
    yield "timestamp|x|note\n" + format_rows('2024-01-31T23:59:{i:02}.5+01:00|"{x:.2f}"|ok\n')
    yield "Sample Interval,0.125,,-0.125,1\nVertical Units,V,,0,2\n" + format_rows(
        ",,,{t},{x:.2f}\n"
    )
    yield '# {"column": ["nSeq", "A"], "sampling rate": 8}\n' + format_rows("{i}\t{x:.2f}\t\n")
    yield "Delta_X\t0.1\t0.2\nX_Value\ta\tb\tComment\n" + format_rows("\t{x:.2f}\t{y:.2f}\n")
    yield ",0,1\n" + format_rows("{i},{x:.2f},{y:.2f}\n")
    yield format_rows("  {t}   {x:.2f}\r")
    yield '"","time","a\nb"\n---,---,---\n' + format_rows('"{i}",0 days 00:00:{i:02},- 1,#* note\n')
    yield "2 ms/sample\nChannel names,a,b\n,900,900\n" + format_rows("{t},{x:.3f},{y:.3f}\n")
    yield "1709647629\n64\n" + format_rows("{x:.2f}\n")
    yield (
        "Date,Time,x\n"
        + format_rows("04/03/2025,23:59:{i:02},{x:.2f}\n")
        + "05/03/2025,00:00:01,1\n"
    )
    yield "time,x\n" + format_rows("4-Mar-2025 11:59:{i:02} PM,{x:.2f}\n") + "ERROR lead off\n!\n"
    yield "t (ms),x\n" + "".join(f"{i // 8 * 80 + i % 8},{i % 5}\n" for i in range(64))
    yield "t (ms),x\n" + "".join(f"{'' if i % 8 else i * 10},{1e9 + i % 5}\n" for i in range(64))
    yield 2 * ("t,a\n" + format_rows("{t},{x:.2f}\n") + "\n")
    yield "TIMESERIES A_B__Z_, 4 samples, 8 sps, 2024-01-31T00:00:00.0, SLIST, INTEGER,\n1 2\n3 4\n"
    yield "[Marker Infos]\nMk1=Stimulus,S  1,15,1,0\nMk2=Bad Interval,,20,5,0\n"
    yield (
        "subject,p_time,type,end\nx,2024-01-31T00:00:01Z,BAD_move,3\ny,2024-01-31T00:00:02Z,bg,4\n"
    )
    yield "file,sample\na/x.csv,1\nb/x,2\nx,\n"
    yield "sample,time_s,score,label,record\n250,1.0,0.5,N,a\n500,2.0,1,[,a\n750,3.0,1,],a\n"
    yield "label,onset,duration\nN,0:01.5,\nignored,0:02.5,3\n"
    yield "0.5\t0.7\tcall\n\\\t300\t400\n1.0\t2.0\tignored\n"


def generate_binary_seeds(temporary_directory):
    for array in (SAMPLES, SAMPLES.T.astype(">i2").T, SAMPLES[:, 0].astype("f2"), SAMPLES > 0):
        np.save(buffer := io.BytesIO(), array)
        yield buffer.getvalue()
    for container, subtype in (("WAV", "PCM_U8"), ("WAVEX", "PCM_24"), ("RF64", "FLOAT")):
        soundfile.write(buffer := io.BytesIO(), SAMPLES, 8000, subtype, format=container)
        yield buffer.getvalue()
    for file_type in (pyedflib.FILETYPE_EDF, pyedflib.FILETYPE_EDFPLUS, pyedflib.FILETYPE_BDFPLUS):
        with pyedflib.EdfWriter(str(temporary_directory / "a.edf"), 2, file_type) as file:
            for channel in range(2):
                file.setSamplefrequency(channel, 10)
            file.writeSamples(list(SAMPLES.T.copy()))
            if file_type != pyedflib.FILETYPE_EDF:
                file.writeAnnotation(1.5, 1, "ignored")
        yield (content := (temporary_directory / "a.edf").read_bytes())
        yield content.replace(b"DF+C", b"DF+D").replace(b"+3\x14", b"+9\x14")


def generate_wfdb_seeds(temporary_directory):
    labels = {"sample": np.array([3, 9, 20, 70000]), "symbol": list("N[]V")}
    wfdb.wrann(
        "a",
        "atr",
        **labels,
        aux_note=["(N", "", "", ""],
        fs=360,
        write_dir=str(temporary_directory),
    )
    data_files = [SAMPLES.astype("f4").tobytes(), (temporary_directory / "a.atr").read_bytes()]
    for sample_format in (8, 16, 24, 32, 61, 80, 160, 212, 310, 311):
        header = (
            f"a 2 360 20\na.dat {sample_format}x2 200(1)/mV 12 0 0 7 0 I\n"
            f"a.dat {sample_format}:3+0 100 12 0 II\n"
        )
        yield b"<next file>".join([header.encode(), *data_files])
    segments = [b"b 1 360 0\n~ 0 200 12 0 0 0 0 I\n", b"c 1 360 20\na.dat 16 200 12 0 0 0 0 I\n"]
    yield b"<next file>".join([b"a/3 1 360 30\nb 0\n~ 10\nc 20\n", *data_files, *segments])


def generate_array_seeds():
    arrays = {
        "x": np.arange(80.0).reshape(40, 2),
        "t": np.arange(40) / 100,
        "peaks": [[3, 5], [7, 9]],
    }
    arrays |= {"fs": 100, "channels": np.array(["a", "b"])}
    for save in (
        lambda file: np.savez(file, **arrays),
        lambda file: np.savez_compressed(file, **arrays),
        lambda file: scipy.io.savemat(file, {"s": arrays, "c": np.array(["a", 1], object)}),
        lambda file: scipy.io.savemat(file, arrays, do_compression=True),
    ):
        save(file := io.BytesIO())
        yield file.getvalue()
    yield """File type = "ooTextFile"
"TextGrid" 0 2 <exists> 2
"IntervalTier" "events" 0 2 2 0 1 "a" 1 2 ""
"TextTier" "events 2" 0 2 1 0.5 "b"
"""


def generate_graph_seeds():
    """Yield shipped graphs under 8000 bytes, without slashes (the target skips such inputs)."""
    for path in sorted((ROOT / "graphs" / "library").rglob("*.yaml")):
        if path.stat().st_size < 8000:
            yield path.read_text().replace("/", " ").replace("\\", " ")


def main(output_directory):
    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        seeds_by_target = {
            "table": generate_table_seeds(),
            "binary": generate_binary_seeds(temporary_directory),
            "arrays": generate_array_seeds(),
            "wfdb": generate_wfdb_seeds(temporary_directory),
            "graph": generate_graph_seeds(),
        }
        for target, seeds in seeds_by_target.items():
            (output_directory / target).mkdir(parents=True, exist_ok=True)
            for index, seed in enumerate(seeds):
                content = seed.encode() if isinstance(seed, str) else seed
                (output_directory / target / f"seed-{index}").write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
