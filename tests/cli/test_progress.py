from mlfit.cli import progress


def drawn(capsys, monkeypatch, enabled, patience):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    with progress.ProgressBar(enabled) as bar:
        bar.update(1500, "rows", 0.5)
    return capsys.readouterr().err


def test_the_bar_shows_once_the_work_has_lasted(capsys, monkeypatch):
    assert "1,500 rows" in drawn(capsys, monkeypatch, enabled=True, patience=0)


def test_quick_work_and_pipes_get_no_bar(capsys, monkeypatch):
    assert drawn(capsys, monkeypatch, enabled=True, patience=1e9) == ""
    assert drawn(capsys, monkeypatch, enabled=False, patience=0) == ""
