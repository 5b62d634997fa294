"""The reference set of IES TM-30-15 as a table for `train --spectra`, less what resembles a CIE 2017 sample.

    python scripts/make_reflectance_library.py LUXPY_WHEEL OUTPUT.csv

David et al. (2015) chose these measured reflectances of paints, textiles, plastics, inks, skin and plants to cover
colour space evenly. They come with LuxPy, by Kevin Smet, one of the authors. Only that data file is read.
The 99 CIE 2017 samples were drawn from the same collection, and the benchmarks score on them, so they must stay out.
"""

import sys
import zipfile
from pathlib import Path

import numpy as np

from spectralift.evaluation.metrics import spectral_angle
from spectralift.optics.catalogue import shipped

GRID = np.arange(400.0, 701, 10)
TOO_ALIKE = 0.05  # radians, which takes out lighter and darker copies too


def main(wheel, output):
    with zipfile.ZipFile(wheel).open("luxpy/data/rfls/IESTM30_15_R4880.npz") as file:
        wavelengths, *rows = np.load(file)["_IESTM30_R4880"]
    spectra = np.unique([np.interp(GRID, wavelengths, row).clip(0) for row in rows], axis=0)
    scored = shipped("reflectances")["cie2017"].at(GRID).T
    kept = spectra[spectral_angle(spectra[:, None], scored).min(axis=1) > TOO_ALIKE]
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    header = ",".join(["wavelength", *(f"sample {number}" for number in range(len(kept)))])
    np.savetxt(output, np.column_stack([GRID, kept.T]), "%.5g", ",", header=header, comments="")
    print(f"{output} holds {len(kept):,} of the {len(spectra):,} distinct spectra.")


if __name__ == "__main__":
    main(*sys.argv[1:])
