"""Seconds to read 1,000,000 rows of 20 features and a label, for optml.read_data and pandas.read_csv.

Give another number of rows as the argument. The files, of up to 400 MB, are written to a temporary folder.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import optml

N_ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
REPEATS = 10  # of each row in the file, since writing takes far longer than reading
rng = np.random.default_rng(0)
numbers = pd.DataFrame(rng.normal(size=(N_ROWS // REPEATS, 20))).add_prefix("x")
labels = rng.integers(0, 2, len(numbers))
words = np.array(["no", "yes"])[labels]
short = numbers.round(4)
FILES = {  # a table, and the options that pandas needs to write and to read it
    "17 digits": (numbers.assign(label=labels), {}),
    "4 decimals, text labels": (short.assign(label=words), {}),
    "1% missing": (short.mask(rng.random(short.shape) < 0.01).assign(label=words), {}),
    "semicolons, decimal commas": (short.assign(label=words), {"sep": ";", "decimal": ","}),
    "a column of categories": (short.assign(x0=rng.choice(["red", "green", "blue"], len(short)), label=words), {}),
}


def seconds(read, path, **options):
    """The least elapsed time and the least processor time of three readings."""
    times = []
    for _ in range(3):
        start = time.perf_counter(), time.process_time()
        read(path, **options)
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return np.min(times, axis=0)


print(f"{'file':28}{'MB':>6}{'pandas':>9}{'optml':>9}{'ratio':>8}{'processor ratio':>18}")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "data.csv")
    for name, (table, options) in FILES.items():
        header, rows = table.to_csv(index=False, **options).split("\n", 1)
        path.write_text(f"{header}\n{rows * REPEATS}", newline="")
        theirs, ours = seconds(pd.read_csv, path, **options), seconds(optml.read_data, path)
        ratios, size = ours / theirs, path.stat().st_size / 1e6
        print(f"{name:28}{size:6.0f}{theirs[0]:9.2f}{ours[0]:9.2f}{ratios[0]:8.2f}{ratios[1]:18.2f}")
