"""Seeded random files. Python's csv module writes them, so their edges are known."""

import contextlib
import csv
import io
import random
from pathlib import Path

import pytest

import fiedler as fd
from fiedler.data.files import read_signals
from tests.support import python

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PIECES = ["a", "B", "7", "007", "7.0", "NA", "é", "中", "x y", "x,y", "x;y", 'x"y', "x#", "-", "=", "9" * 19]
NOISE = [*",;\t \n\r\"#%'-.e\0", "source", "id", "nan", "1e999", "\ufeff", "\xa0", "\x0b", "\x1c"]


def random_file(generator):
    """The text, its edges, its separator, and whether it has a header."""
    ids = list(dict.fromkeys("".join(generator.choices(PIECES, k=generator.randint(1, 2))) for _ in range(12)))
    pairs = {frozenset(pair): pair for pair in (generator.sample(ids, 2) for _ in range(generator.randint(1, 12)))}
    width, has_header = generator.choice([2, 3]), generator.random() < 0.5
    edges = {ends: generator.randint(1, 40) / 4 if width == 3 else 1 for ends in pairs}
    text, end = io.StringIO(), generator.choice(["\n", "\r\n", "\r"])
    quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    separator = generator.choice(",;\t| ")
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
    text.write(generator.choice(["", "\ufeff", f"# a note, or two{end}", f"Title{end}{end}" * has_header]))
    writer.writerows([["Source", "TARGET", "weight"][:width]] * has_header)
    for ends, pair in pairs.items():
        writer.writerow([*pair, edges[ends]][:width])
        text.write(generator.choice(["", "", "", end, f'% "note{end}']))
    return text.getvalue(), edges, separator, has_header


def edges_of(graph):
    return {frozenset(graph.nodes[[a, b]].astype(str)): weight for a, b, weight in zip(*graph.edges, strict=True)}


def test_a_random_file_gives_its_edges_or_asks_about_its_layout(tmp_path):
    generator, path = random.Random(0), tmp_path / "edges.txt"
    for _ in range(500):
        text, edges, separator, has_header = random_file(generator)
        path.write_bytes(text.encode())
        options = {"separator": separator, "header": None if has_header else False}
        assert edges_of(fd.read_graph(path, **options)) == edges, text
        if has_header and separator != " ":
            assert edges_of(fd.read_graph(path)) == edges, text
        # With a rival separator in every row, the file is as good a table of other ids.
        elif not any(all(rival in "".join(ends) for ends in edges) for rival in ",;"):
            with contextlib.suppress(ValueError):
                assert edges_of(fd.read_graph(path)) == edges, text


def test_damage_gives_a_result_or_a_message_that_names_the_file(tmp_path):
    generator, path, edges = random.Random(1), tmp_path / "damaged.txt", tmp_path / "edges.csv"
    edges.write_text("from,to\na,B\n7,007\n")
    graph = fd.read_graph(edges)
    for _ in range(500):
        text = list(random_file(generator)[0][: generator.choice([5, 20, 1000])])
        for _ in range(generator.randint(1, 4)):
            start = generator.randint(0, len(text))
            text[start : start + generator.randint(0, 3)] = [generator.choice(NOISE)]
        path.write_bytes("".join(text).encode())
        for read in (fd.read_graph, lambda path: fd.read_graph(edges, path), lambda path: read_signals(path, graph)):
            message = path.name
            try:
                read(path)
            except ValueError as error:
                message = str(error)
            assert path.name in message, "".join(text)


def test_no_damaged_file_of_any_format_ends_the_process(tmp_path):
    result = python(Path(__file__).with_name("fuzz_readers.py"), tmp_path, "60", "0")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
