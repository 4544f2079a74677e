import sys

import pytest

from fiedler.cli import main


@pytest.fixture
def fiedler(monkeypatch, capsys, tmp_path):
    """Runs the command in this process and an empty folder, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fiedler", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run
