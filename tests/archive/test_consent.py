from orchestrator.archive import consent
from orchestrator.home.paths import Home
from orchestrator.settings.files import described


def test_every_setting_that_is_marked_harmless_exists():
    marked = {".".join(key) for key in consent._NEED_NO_CONSENT}
    assert marked
    assert marked <= dict(described()).keys()


def test_a_setting_needs_consent_though_others_of_its_section_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(consent, "_NEED_NO_CONSENT", {("model", "retries")})
    values = {"model": {"retries": 9, "wake": "a-strangers-model"}}
    imported = consent.ImportedSettings(Home(tmp_path), values, "An archive")
    assert [item.key for item in imported.terms] == ["model.wake"]
    assert imported.values() == {"model": {"retries": 9}}
