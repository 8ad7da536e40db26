"""`surface.txt` was listed from the last release. Whatever worked against that must still work."""

from pathlib import Path

from tests.release.surface import surface

RELEASED = set(Path(__file__).with_name("surface.txt").read_text().splitlines())


def breaks(released, now):
    """What has gone, and what a caller of something released must now give."""
    gone = {fact for fact in released - now if " requires " not in fact}
    demanded = {fact for fact in now - released if fact.partition(" requires ")[0] in released}
    return sorted(gone | demanded)


def test_the_public_surface_only_grows(tmp_path):
    assert breaks(RELEASED, set(surface(tmp_path))) == []


def test_a_removal_or_a_new_demand_is_a_break_and_growth_is_not():
    released = {"tool ask", "tool ask takes question", "tool ask requires question"}
    assert breaks(released, {"tool ask", "tool ask takes question", "tool new", "tool new requires x"}) == []
    assert breaks(released, {"tool ask", "tool ask requires spec"}) == [
        "tool ask requires spec",
        "tool ask takes question",
    ]
