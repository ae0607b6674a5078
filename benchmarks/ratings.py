"""How the time of each step grows with the number of ratings, in CPU seconds.

    python -m benchmarks.ratings [--speakers 50 250]

Each speaker has 10 visits, which 5 listeners rate on 2 scales. The ratings are synthetic.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import ocdata
import ocmodels


def cpu_seconds(call, *arguments, **options):
    start = time.process_time()
    call(*arguments, **options)
    return f"{time.process_time() - start:.1f}"


def measure(speakers, folder):
    rows = product([f"S{number}" for number in range(speakers)], range(10), "ABCDE")
    table = pd.DataFrame(rows, columns=["speaker", "visit", "listener"])
    table[["speaker", "visit"]].drop_duplicates().to_csv(folder / "visits.csv", index=False)
    table[["ease", "nasality"]] = np.random.default_rng(0).integers(0, 101, (len(table), 2))
    table.to_csv(folder / "ratings.csv", index=False)
    study = ocdata.create_study(folder / "study")
    ocdata.ingest_files(study, speakers=folder / "visits.csv")
    return [
        f"{2 * len(table):,}",
        cpu_seconds(ocdata.ingest_files, study, ratings=folder / "ratings.csv"),
        cpu_seconds(study.manifest),
        cpu_seconds(ocmodels.listener_agreement, study),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speakers", type=int, nargs="+", default=[50, 250])
    print("| Ratings | Ingest | Reading the manifest | Agreement |\n|---|---|---|---|")
    for speakers in parser.parse_args().speakers:
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {' | '.join(measure(speakers, Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main()
