"""A log is never silent for long."""

import threading

from tfresolve.cli import bars, console


def test_a_long_step_says_what_it_does_and_how_far_it_is(monkeypatch):
    lines, spoke = [], threading.Condition()

    def say(text):
        with spoke:
            lines.append(text)
            spoke.notify()

    def says(start):
        with spoke:
            return spoke.wait_for(lambda: any(line.startswith(start) for line in lines), 60)

    monkeypatch.setattr(bars, "LONGEST_SILENCE", 0.01)
    monkeypatch.setattr(console, "say", say)
    with bars.Lines() as progress:
        progress.brief_stage("resolving")
        assert says("  resolving (")
        progress.download("cudnn", 30_000_000, 600_000_000)
        assert says("downloading cudnn (600 MB)")
        assert says("  resolving; downloading cudnn, 30 MB of 600 MB (")
        progress.download("cudnn", 600_000_000, 600_000_000)
        progress.brief_stage("preparing cudnn")
        assert says("  preparing cudnn (")
