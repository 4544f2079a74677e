"""Damages a sound file of every format, and reads it. Usage: fuzz_readers.py FOLDER ROUNDS SEED

It runs in a process of its own, so that a crash in a library is seen as one.
"""

import gzip
import json
import random
import sys
import warnings
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

import fiedler as fd
from fiedler.data.files import read_signals

NOISE = [b"", b" ", b"\n", b"-1", b"0", b"9" * 12, b"9" * 30, b"1e999", b"nan", b"\0", b"\xff", b'"', b"[", b"<", b"*"]


def write_sound_files(folder):
    network = nx.Graph([(1, 2, {"weight": 2.5}), (2, 3, {"weight": 1}), (3, 4, {"weight": 4})])
    nx.set_node_attributes(network, {1: "x", 2: "y", 3: "x", 4: "y"}, "side")
    frame, matrix = nx.to_pandas_edgelist(network), nx.to_scipy_sparse_array(network)
    for suffix in ("graphml", "gexf", "gml", "pajek", "edgelist", "adjlist"):
        getattr(nx, f"write_{suffix}")(network, folder / f"edges.{suffix}")
    texts = {
        "edges.json": json.dumps(nx.node_link_data(network, edges="links")),
        "edges.graph": "3 2 11\n1 2 2\n1 1 2 3 5\n1 2 5\n",
        "edges.gr": "c x\np sp 3 2\na 1 2 2\na 2 3 5\n",
        "edges.sif": "a pp b c\nd\n",
        "edges.konect": "% asym weighted\n% 2 3 3\n1 2 3 1600000000\n2 3 1 1600000001\n",
        "edges.txt": nx.to_pandas_adjacency(network).to_csv(),
        "nodes.csv": 'id,x,day,text,y\n1,1.5,2024-01-31,"a b",p\n2,,2024-02-01,b c,q\n3,7,2024-03-09,a c,p\n',
        "signals.csv": "time,1,2,3,4\n2024-01-01,1,2,3,4\n2024-01-02,5,6,7,8\n",
        "features.json": '{"1": [3, 17], "2": [], "3": [3]}',
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    scipy.io.mmwrite(folder / "edges.mtx", matrix)
    scipy.io.savemat(folder / "edges.mat", {"A": matrix})
    scipy.sparse.save_npz(folder / "edges.npz", matrix, compressed=False)
    for name in ("edges.npy", "features.npy"):
        np.save(folder / name, matrix.toarray())
    frame.to_parquet(folder / "edges.parquet", compression=None)
    frame.to_excel(folder / "edges.xlsx", index=False)
    pd.read_csv(folder / "nodes.csv", parse_dates=["day"]).to_parquet(folder / "nodes.parquet", compression=None)
    (folder / "edges.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    with zipfile.ZipFile(folder / "edges.zip", "w") as archive:
        archive.writestr("edges.csv", frame.to_csv())
    return frame


def damaged(content, generator):
    content = bytearray(content)
    for _ in range(generator.randint(1, 3)):
        at, kind = generator.randrange(len(content) + 1), generator.random()
        if kind < 0.4:
            content[at : at + 1] = [generator.randrange(256)]
        elif kind < 0.9:
            content[at : at + generator.randint(0, 4)] = generator.choice(NOISE)
        else:
            del content[at:]
    return content


def main(folder, rounds, seed):
    warnings.simplefilter("ignore")
    frame, generator = write_sound_files(folder), random.Random(seed)
    readers = {
        "edges": fd.read_dataset,
        "nodes": lambda path: fd.read_dataset(frame, path, label="y"),
        "features": lambda path: fd.read_dataset(frame, features=path),
        "signals": lambda path: read_signals(path, fd.read_graph(frame)),
    }
    for path in sorted(folder.iterdir()):
        read, sound = readers[path.name.partition(".")[0]], path.read_bytes()
        read(path)
        for _ in range(rounds // 20 if path.suffix == ".mat" else rounds):  # That reader starts a process.
            path.write_bytes(content := damaged(sound, generator))
            try:
                read(path)
            except Exception as error:
                if not isinstance(error, ValueError) or path.name not in str(error):
                    print(path.name, repr(error)[:300], bytes(content[:200]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
