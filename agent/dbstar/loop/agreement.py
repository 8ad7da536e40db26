"""A result is verified only when derivations that saw nothing of each other give it.

The Router may set a dissenting derivation aside, but its word never stands in for an agreement:
a new derivation takes the place of the one that was faulted.
"""

from __future__ import annotations

from dbstar.core.findings import Finding
from dbstar.loop.briefing import Briefing
from dbstar.loop.choices import between_readings
from dbstar.loop.claims import Claim, claim_of, compare, shares_figures
from dbstar.loop.conclusion import SECOND_DERIVATION, gist
from dbstar.loop.parting import partings
from dbstar.loop.router import settle
from dbstar.loop.state import Attempt, State
from dbstar.loop.voices import Voice, Voices
from dbstar.sql.lineage import columns_used
from dbstar.workspace.run import Run

# Asking on until some derivation agrees would verify anything.
_MOST_SETBACKS = 2
_MOST_REPLACEMENTS = 2
_BOTH_EMPTY = "Both results are empty, which proves nothing. If none is the answer, --quick accepts it."


class Agreement:
    def __init__(self, run: Run, briefing: Briefing, voices: Voices, needed: int) -> None:
        self._run, self._briefing, self._voices, self._needed = run, briefing, voices, needed
        self._faulted: list[Voice] = []
        self._replacements = 0

    def seek(self, attempt: Attempt, state: State) -> None:
        """Record on the attempt whether enough derivations give its result. May raise `AskPerson`."""
        self._run.progress("Comparing with an independent derivation")
        ours = self._claim(attempt)
        agreeing: list[Voice] = []
        while True:
            heard = self._voices.heard()
            for voice in heard:
                if voice.attempt is None or voice in agreeing or voice in self._faulted:
                    continue
                if not self._weigh(attempt, ours, voice, voice.attempt, state):
                    return
                if voice not in self._faulted:
                    agreeing.append(voice)
            # An attempt mended on the Router's advice has been told something of the other's work.
            blind = len(agreeing) + (self._replacements == 0)
            if blind >= self._needed:
                break
            setbacks = [v for v in heard if not v.is_built_in and (v.attempt is None or v in self._faulted)]
            if len(setbacks) >= _MOST_SETBACKS:
                self._give_up(attempt, setbacks)
                return
            self._run.progress("Deriving the answer once more")
            self._voices.ask_model()
        for voice in agreeing:
            self._offer_other_reading(attempt, ours, voice, state)
        attempt.derivations = blind
        queries = (voice.attempt.query.sql for voice in agreeing if voice.attempt)
        attempt.record(SECOND_DERIVATION, [], "\n\n".join(queries))

    def _claim(self, attempt: Attempt) -> Claim:
        return claim_of(attempt, self._run.workspace.warehouse)

    def _weigh(self, attempt: Attempt, ours: Claim, voice: Voice, other: Attempt, state: State) -> bool:
        """Whether the attempt still stands: the voice agrees with it, or is now among the faulted."""
        theirs = self._claim(other)
        outcome = compare(ours, theirs)
        if outcome in ("both_empty", "incomparable"):
            too_long = "The results are too long to fetch, and couldn't be summarized."
            attempt.skip(SECOND_DERIVATION, _BOTH_EMPTY if outcome == "both_empty" else too_long)
            return False
        if outcome == "same":
            return True
        self._run.progress("The derivations differ; finding where they part")
        ruling = settle(self._run, self._briefing, attempt, voice, state)
        if ruling.action == "same_answer" and shares_figures(ours, theirs):
            return True
        if ruling.action == "two_readings":
            raise between_readings(ruling.term, ruling.readings, [attempt, other])
        if ruling.action in ("replace_second", "replace_both"):
            self._run.progress(f"The other derivation is set aside: {ruling.reason}")
            self._faulted.append(voice)
        if ruling.action == "replace_second":
            return True
        finding = _difference(attempt, other, ruling.reason)
        if ruling.action in ("replace_first", "replace_both") and self._replacements < _MOST_REPLACEMENTS:
            self._replacements += 1
            finding.step = ruling.step if 1 <= ruling.step <= len(attempt.steps) else len(attempt.steps)
            if self._replacements == 1:
                self._voices.ask_model()
        attempt.record(SECOND_DERIVATION, [finding], other.query.sql)
        return False

    def _give_up(self, attempt: Attempt, setbacks: list[Voice]) -> None:
        if others := [voice.attempt for voice in setbacks if voice.attempt]:
            reason = "The Router prefers the first, but no other derivation confirms it."
            attempt.record(
                SECOND_DERIVATION, [_difference(attempt, others[-1], reason)], others[-1].query.sql
            )
        else:
            attempt.skip(SECOND_DERIVATION, setbacks[0].problem)

    def _offer_other_reading(self, attempt: Attempt, ours: Claim, voice: Voice, state: State) -> None:
        """Two derivations may agree only because both took the same one of two fair readings."""
        other, voice.other_reading = voice.other_reading, None
        if other is None or other.blockers or compare(ours, self._claim(other)) != "different":
            return
        ruling = settle(self._run, self._briefing, attempt, Voice(other), state)
        if ruling.action == "two_readings":
            raise between_readings(ruling.term, ruling.readings, [attempt, other])


def _difference(attempt: Attempt, other: Attempt, reason: str) -> Finding:
    aspects = [parting.aspect for parting in partings(attempt.query, other.query)]
    where = f" The queries differ in {', '.join(aspects[:3])}." if aspects else ""
    reading = f" It read the question so: {other.reading}" if other.reading else ""
    lead = "An independent derivation gives a different result"
    return Finding(
        SECOND_DERIVATION,
        "warning",
        f"{lead}. {gist(other, other.reading)}{reading}{where} {reason}".strip(),
        evidence_sql=other.query.sql,
        schema_message=f"{lead}.{where} {reason}".strip(),
        quotes=sorted(columns_used(other.query)),
    )
