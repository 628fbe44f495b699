import pytest

from orchestrator import extras
from orchestrator.errors import TorporError


def test_an_installed_copy_names_the_command_that_installs_an_extra(monkeypatch):
    monkeypatch.setattr(extras, "CHECKOUT", None)
    extras.require_extra("json", "json", "Reading JSON")
    with pytest.raises(TorporError, match=r"Flying needs the extra 'wings'.*install '\.\[wings\]'"):
        extras.require_extra("wings", "no_such_wings", "Flying")


def test_the_launchers_environment_gets_an_extra_at_first_use(monkeypatch, tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/make_environment.py").write_text(
        "import pathlib, sys\n"
        "if sys.argv[1] == 'wings':\n"
        "    pathlib.Path(__file__).parent.with_name('new_wings.py').touch()\n"
    )
    monkeypatch.setattr(extras, "CHECKOUT", tmp_path)
    monkeypatch.setattr(extras.sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.syspath_prepend(tmp_path)
    extras.require_extra("wings", "new_wings", "Flying")
    assert extras.is_installed("new_wings")
    with pytest.raises(TorporError, match="could not be installed"):
        extras.require_extra("fins", "new_fins", "Swimming")
