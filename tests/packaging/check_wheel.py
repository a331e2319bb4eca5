"""Checks an installed wheel of `sums` against its contents and its project, and prints what it says and computes."""

import base64
import csv
import email
import hashlib
import importlib
import importlib.metadata
import json
import re
import sys
import tomllib
import zipfile
from pathlib import Path

wheel, folder = Path(sys.argv[1]), Path(sys.argv[2])
project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
metadata = importlib.metadata.metadata(project["name"])
for field, key in [
    ("Name", "name"),
    ("Version", "version"),
    ("Summary", "description"),
    ("Requires-Python", "requires-python"),
]:
    assert metadata.get_all(field) == [project[key]], field
assert metadata.get_all("Requires-Dist") == project["dependencies"]
assert metadata.get_all("Classifier") == project["classifiers"]

name, version, tag = wheel.stem.split("-", 2)
assert (name, version) == (re.sub(r"[-_.]+", "_", project["name"]).lower(), project["version"])
with zipfile.ZipFile(wheel) as archive:
    files = {path: archive.read(path) for path in archive.namelist()}
info = f"{name}-{version}.dist-info"
assert email.message_from_bytes(files[f"{info}/WHEEL"]).get_all("Tag") == [tag]

record = {path: (digest, size) for path, digest, size in csv.reader(files.pop(f"{info}/RECORD").decode().splitlines())}
assert record.pop(f"{info}/RECORD") == ("", "")
assert record == {
    path: ("sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("="), str(len(data)))
    for path, data in files.items()
}

if promised := re.search(r"manylinux_2_(\d+)", tag):
    needed = re.findall(rb"\0GLIBC_2\.(\d+)", files["sums/futhark/_native.abi3.so"])
    assert int(promised[1]) == max(17, *map(int, needed))

answer = importlib.import_module("sums").next(41)
print(json.dumps([metadata["Name"], metadata["Version"], metadata["Summary"], answer]))
