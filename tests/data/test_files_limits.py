"""Small files that claim to be, or would grow, too large."""

import gzip
import io
import struct
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse

import fiedler as fd
from fiedler.data.tables import limits

HUGE = 10**12


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr("fiedler.spectral.memory.process_limits", lambda: [2**26])
    monkeypatch.setattr(limits, "ALLOWANCE", 2**22)


def assert_refused(path, message):
    with pytest.raises(limits.LimitError, match=f"{path.name}: .*{message}"):
        fd.read_graph(path)


def array_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (f"coordinate real general\n% note\n{HUGE} {HUGE} 1", "claims 1,000,000,000,000 nodes"),
        (f"coordinate real general\n{10**9} {10**9} 1", "nodes would need"),
        (f"coordinate real general\n3 3 {HUGE}", "entries would need"),
        ("array real general\n100000 100000", "entries would need"),
    ],
)
def test_matrix_market(tmp_path, header, message):
    (path := tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix {header}\n1 2 1\n")
    assert_refused(path, message)


@pytest.mark.parametrize(("shape", "message"), [((HUGE, HUGE), "claims"), ((HUGE,), "values would need")])
def test_arrays(tmp_path, shape, message):
    (tmp_path / "a.npy").write_bytes(array_header(shape))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("a.npy", array_header(shape))
    for name in ("a.npy", "a.npz"):
        assert_refused(tmp_path / name, message)


def test_sparse_shapes(tmp_path):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.coo_array(([1], ([0], [1])), (HUGE, HUGE)))
    np.savez(tmp_path / "b.npz", adj_data=[1], adj_indices=[0], adj_indptr=[0, 1], adj_shape=[HUGE, HUGE])
    scipy.io.savemat(tmp_path / "c.mat", {"A": scipy.sparse.coo_array(([1.0], ([0], [1])), (HUGE, HUGE))}, format="4")
    for name in ("a.npz", "b.npz", "c.mat"):
        assert_refused(tmp_path / name, "claims 1,000,000,000,000 nodes")


def test_a_dense_matlab_header(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"A": np.ones((7, 7))})
    path.write_bytes(path.read_bytes().replace(struct.pack("ii", 7, 7), struct.pack("ii", 10**9, 10**9)))
    assert_refused(path, "values would need")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.mtx.gz", "a.npy.gz", "a.gml.gz", "a.graphml.gz"])
def test_gzip(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b"1,2\n" * 2**18) * 200)
    assert_refused(tmp_path / name, "(expands past|would need)")


@pytest.mark.parametrize("name", ["a.npz", "a.xlsx"])
def test_zip(tmp_path, name):
    for method, message in [(zipfile.ZIP_DEFLATED, "expands past"), (zipfile.ZIP_BZIP2, "kind of compression")]:
        with zipfile.ZipFile(tmp_path / name, "w", method) as archive:
            archive.writestr("a.npy", bytes(2**23))
        assert_refused(tmp_path / name, message)


def test_tables_with_too_many_cells(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n" * 2**21)
    assert_refused(tmp_path / "a.csv", "would need")
    book = openpyxl.Workbook()
    for row in range(1, 200):
        book.active.cell(row, 16384, 1)
    book.save(tmp_path / "a.xlsx")
    assert_refused(tmp_path / "a.xlsx", "cells would need")
    pyarrow.parquet.write_table(pa.table({"a": np.zeros(2**21)}), tmp_path / "a.parquet")
    assert_refused(tmp_path / "a.parquet", "cells would need")
    repeated = pa.DictionaryArray.from_arrays(np.zeros(10**4, np.int32), ["x" * 10**5])
    pyarrow.parquet.write_table(pa.table({"a": repeated}), tmp_path / "a.parquet", store_schema=False)
    assert_refused(tmp_path / "a.parquet", "bytes would need")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities(tmp_path, encoding):
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    text = f'<!DOCTYPE graphml [<!ENTITY e0 "x">{entities}]><graphml><graph><node id="&e9;"/></graph></graphml>'
    (tmp_path / "a.graphml").write_text(text, encoding)
    assert_refused(tmp_path / "a.graphml", "entities")
