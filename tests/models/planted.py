"""Numbers that stand for a user's secrets, and a search for them. A cell reads this file too."""

import re
import struct
import zipfile

import numpy as np

FLOATS = np.float32(1.3137 + 0.004171 * np.arange(160))
INTEGERS = 73_100_019 + 7 * np.arange(8)


def found_in(data):
    """Those that the bytes hold: in binary, as protobuf's integers, or in digits."""
    written = np.array([float(each) for each in re.findall(rb"\d+\.\d{4,}|\d{8}", data)])
    found = []
    for number in [*FLOATS.tolist(), *INTEGERS.tolist()]:
        forms = [struct.pack("<f", number), struct.pack("<d", number)]
        if isinstance(number, int):
            sevens = [number >> shift & 0x7F for shift in (0, 7, 14, 21)]
            forms += [struct.pack("<i", number), bytes([n | 0x80 for n in sevens[:3]] + sevens[3:])]
        if any(form in data for form in forms) or np.isclose(written, number, 4e-6, 0).any():
            found.append(number)
    return found


def files_that_hold_any(folder):
    names = set()
    for path in (each for each in folder.rglob("*") if each.is_file()):
        contents = [path.read_bytes()]
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                contents += map(archive.read, archive.namelist())
        if any(map(found_in, contents)):
            names.add(path.name)
    return names
