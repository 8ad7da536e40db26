"""Why did it change, is it unusual, and what comes next."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import replace
from typing import Literal

from dbstar.analyses import forecast_plan, unusual_plan, why_plan
from dbstar.analyses.rows import Dates, dates_of
from dbstar.answer import Plan
from dbstar.core.calendar import DAY, MONTHS, UNITS, Unit, floor
from dbstar.grammar.analyses.cues import CAUSES, sure_kinds
from dbstar.grammar.analyses.subjects import FRAME, Subjects, Unread, words_of
from dbstar.grammar.analyses.times import (
    MONTH,
    UNIT,
    Mention,
    as_unit,
    one_stretch,
    read_periods,
    take_periods,
    take_unit,
    unit_of,
)
from dbstar.grammar.literals import NUMBER_WORDS
from dbstar.methods.forecast import MOST_AHEAD
from dbstar.spec import Field, Grain, Moment, Period, Spec
from dbstar.spec.compiler.steps import columns_of
from dbstar.spec.names import past_form
from dbstar.spec.periods import TODAY, TOMORROW, Shift, moved

FALLS = frozenset(
    """collapse collapsed crash crashed crater cratered decline declined declines declining decrease decreased
    decreasing dip dipped dive dived down downturn drop drop-off dropped dropping fall fallen falling fell
    fewer halve halved less low lower nosedive plummet plummeted plunge plunged reduced reduction sag sagged
    sank shortfall shrank shrink shrinking shrunk sink slid slide slip slipped slipping slow slowdown slowed
    slump slumped soft softer tank tanked tumble tumbled weak weaker""".split()
)
RISES = frozenset(
    """balloon ballooned bump climb climbed climbing double doubled grew grow growing grown growth high higher
    increase increased increasing jump jumped leap more rebound rebounded recover recovered rise risen rising
    rose skyrocket skyrocketed soar soared spike spiked stronger surge surged triple tripled up uplift upswing
    uptick""".split()
)
CHANGES = frozenset(
    """bad badly better change changed changes changing deteriorate deteriorated differ difference different
    disappointing faster good great happened improve improved improvement longer move moved movement poor
    poorly quicker shift shifted slower strong swing terrible variance worse worsen worsened wrong""".split()
)
AGAINST = frozenset("against compared comparison relative versus vs".split())
_WHY = frozenset(
    """account accounted accounting accounts behind big biggest blame break breakdown came cause caused causes
    causing come coming contribute contributed contributing contributor contributors decompose diagnose
    dramatically drive driven driver drivers drives driving drove due explain explained explains factor
    factors go going gone how huge lately led made main mainly most mostly noticeably reason reasons recent
    recently responsible root root-cause segment segments sharp sharply significantly slightly source steep
    steeply substantially sudden suddenly unexpectedly unusually went where why""".split()
)
_UNUSUAL = frozenset(
    """abnormal abnormally anomalies anomalous anomaly atypical blip check concerned concerning dates detect
    dip dips drop drops expected flag happen happened high higher identify jump jumps latest line list low
    lower normal odd oddly off ok okay or ordinary out outlier outliers period periods recent recently right
    seasonal seasonality something spike spikes spot stand stands stood strange surprising surprisingly trend
    typical unexpected unexpectedly unusual unusually usual values weird where worried worry wrong""".split()
)
_FORECAST = frozenset(
    """ahead anticipate approximately come coming estimate estimated expect expected extrapolate forecast
    forecasted forecasts future give going headed heading likely make outlook predict predicted prediction
    probably project projected projection receive through till until where will""".split()
)
# Both sides of these are in every answer.
_EITHER_WAY = re.compile(
    r"\b(?:(?:because of|down to) )?(?:(?:volume|price|value|rate|mix)(?: effects?)? (?:or|and|vs\.?|versus) "
    r"(?:volume|price|value|rate|mix)(?: effects?)?(?=\W*$)"
    r"|(?:broad(?:-based)?|widespread|across the board),? or (?:\w+ ){0,5}\w+(?=\W*$))",
    re.IGNORECASE,
)
_CAME_IN = r"(?:(?:came|come|comes) in )?(?:(?:well|far|way|just|slightly) )?"
_BEFORE_A_PERIOD = rf"(?= (?:the |last |previous |q[1-4]|(?:19|20)\d\d\b|(?:{MONTH})\b))"
# Sayings, and the plain word for each.
_SAYINGS = {
    rf"{_CAME_IN}(?:under|below|short of){_BEFORE_A_PERIOD}": "down against",
    rf"{_CAME_IN}(?:above|ahead of){_BEFORE_A_PERIOD}": "up against",
    r"through the roof|(?:take|took|taken) off|(?:pick|picked) up|bounced? back|sky-high": "up",
    r"(?:fall|fell|drop|dropped|tail|tailed) off(?: a cliff)?|off a cliff": "down",
    r"(?:take|took) a (?:hit|dive)|dr(?:y|ied) up": "down",
    rf"break down|(?:so )?(?:far|way|well)(?= (?:down|up|more|fewer|less|higher|lower)\b)|{CAUSES}": "",
}
_WHICH = re.compile(
    r"\b(?:which|what) (?!is |was |are |were |has )(?P<kind>\w+(?: \w+){0,2}?) (?=(?:is |are |was |were )?"
    r"(?:most |\w+ly )?"
    r"(?:drove|driving|drives?|caus|explain|account|responsible|behind|contribut|led to|to blame))",
    re.IGNORECASE,
)
_AGAINST_THE_USUAL = re.compile(
    r"\b(?:(?:for|given|at) (?:the|this|that) (?:time of (?:the )?year|season)"
    r"|(?:with)?(?:in|outside)(?: of)? (?:the |its |our )?(?:normal|usual|expected) "
    r"(?:range|bounds|variation)"
    r"|(?:given|against|allowing for|accounting for|compared (?:to|with)|in line with|out of"
    r"(?: line with)?) (?:the |its |our )?"
    r"(?:usual |normal |past )?(?:trends?|season(?:ality)?|history|patterns?|expectations?|character)"
    r"(?: and (?:trend|season(?:ality)?))?|(?:than|what) (?:we(?:'d| would) )?(?:normally |usually )?"
    r"(?:expect|see)\b)",
    re.IGNORECASE,
)
_AS_EVERY_FORECAST = re.compile(
    r"\b(?:(?:with|including|and) (?:an? |the )?(?:80% )?(?:likely |confidence |prediction |uncertainty )?"
    r"(?:range|interval|band|bound)s?|on (?:track|pace|course)|(?:should|must|do) (?:we|i) "
    r"(?:need to )?\w+ for|best "
    r"(?:guess|estimate)"
    r"|(?:based on|given|from|at|if) (?:the |our |its )?(?:current |past |recent |historical )?"
    r"(?:trends?|history|pace|seasonality)(?: continues?| holds?)?)\b",
    re.IGNORECASE,
)
_ONWARD = re.compile(r"\b(?:heading|headed|project)\b", re.IGNORECASE)
_BY_NAME = re.compile(r"\b(?:forecast|predict|project|estimat)", re.IGNORECASE)
_WILL_DO = re.compile(
    r"(\bhow many [\w ]+? (?:will|(?:expected|likely|going) to) )(?!be\b|have\b)([a-z]+)", re.IGNORECASE
)
# Figures that the question quotes. The answer gives its own.
_FIGURE = r"(?!(?:19|20)\d\d\b)[$€£]?\d[\d.,]*[kmKM]?"
_STATED = re.compile(
    r"\b(?:by )?(?:about |almost |nearly )?\d[\d.,]* ?(?:%|per ?cent\b)|^(?:is|was|are"
    rf"|were) {_FIGURE} (?!{MONTH})"
    rf"|\bfrom {_FIGURE} to {_FIGURE}(?![\d-]| (?:{MONTH}))",
    re.IGNORECASE,
)
_PHRASAL_VERB = re.compile(r"\b\w+(?= (?:up|down)\b)", re.IGNORECASE)
_STEP = re.compile(
    rf"\b(?:(?P<over>{UNIT})[- ](?:over|on)[- ](?P=over)|(?P<short>yoy|mom|qoq|wow)"
    rf"|(?:the |a )?(?P<earlier>{UNIT}) (?:earlier|before|ago)"
    rf"|the (?:previous|prior|preceding) (?P<prior>{UNIT})"
    rf"|the same (?:{UNIT}|period|time) (?:of )?(?:last|a) (?P<same>year)(?: ago| earlier)?)\b",
    re.IGNORECASE,
)
_AHEAD = re.compile(
    r"\b(?:(?:each of )?(?:the )?(?:next|coming|following|upcoming) (?P<count>\w+)(?: of)? "
    rf"(?P<unit>{UNIT})s?"
    rf"|(?P<at>in )?(?P<number>\d+|a|{'|'.join(NUMBER_WORDS)})[ -](?P<of>{UNIT})s?(?: ahead| out"
    r"| forward| into the future| from now|(?:' time)?(?=\W*$)|"
    r"(?=(?: \w+){0,3} (?:forecast|outlook|projection)))"
    rf"|(?:the )?(?:rest|remainder|end) of (?:the |this )?(?P<rest>{UNIT}))\b",
    re.IGNORECASE,
)
_COUNTS = {"a": 1, "couple": 2, "few": 3} | NUMBER_WORDS
_USUAL_AHEAD = {"day": 14, "week": 8, "month": 6, "quarter": 4, "year": 2}
_FEWEST_TO_FORECAST = 12
_UNEVEN = 1.2


def why(text: str, subjects: Subjects) -> Plan | None:
    text = _EITHER_WAY.sub(" ", text)
    for saying, word in _SAYINGS.items():
        text = re.sub(rf"\b(?:{saying})\b", f" {word} ", text, flags=re.IGNORECASE)
    text, said = " ".join(text.split()), set(words_of(text.lower()))
    if said.isdisjoint(FALLS | RISES | CHANGES) and not subjects.is_about_the_last(text, _WHY):
        if re.match(r"why\b", text, re.IGNORECASE):
            raise Unread("A 'why' needs a figure that moved, as in 'Why did the total fall in May?'.")
        return None
    if (which := _WHICH.search(text)) and which["kind"].lower() not in _WHY - {"segment", "segments"}:
        is_named = subjects.names_data(which["kind"]) or not which["kind"].lower().startswith("segment")
        text = _WHICH.sub(" ", text, count=1).rstrip("?. ") + f" by {which['kind']}" * is_named
    text, step = take_step(_STATED.sub(" ", subjects.without_unknown(text, _PHRASAL_VERB)))
    text, mentions = take_periods(text)
    text, unit = take_unit(text, subjects)
    spec, wording = subjects.over_time(text, _WHY | FALLS | RISES | CHANGES | AGAINST)
    before, after = two_periods(spec, wording, mentions, step, unit, subjects)
    schema = subjects.schema
    named = [columns_of(group, schema)[0] for group in spec.groups]
    said -= {word.lower() for word in words_of(wording)}
    falls, rises = not said.isdisjoint(FALLS), not said.isdisjoint(RISES)
    expect: Literal["rise", "fall"] | None = None if falls == rises else "fall" if falls else "rise"
    dimensions = [column for column in named if isinstance(column, Field)]
    return why_plan(
        spec, schema, subjects.today, before=before, after=after, dimensions=dimensions, expect=expect
    )


def take_step(text: str) -> tuple[str, Unit | None]:
    """How far back the other period lies, as in `year over year` or `the month before`."""
    if not (match := _STEP.search(text)):
        return text, None
    word = next(filter(None, match.groupdict().values())).lower()
    unit = next(unit for unit in UNITS if unit[0] == word[0])
    return f"{text[: match.start()]} {text[match.end() :]}", unit


def two_periods(
    spec: Spec,
    wording: str,
    mentions: list[Mention],
    step: Unit | None,
    unit: Unit | None,
    subjects: Subjects,
) -> tuple[Period, Period]:
    """The earlier first. With none named, they are the last whole period in the data and the one before."""
    today, dates = subjects.today, dates_of(spec, subjects.schema)
    periods = read_periods(mentions, wording, subjects, min(dates.last or today, today))
    if not mentions and (last := subjects.last_answered(spec)):
        periods, against = [last.span] if last.span else [], last.comparison and last.comparison.against
        step = step or (against if isinstance(against, str) else None)
        periods += [against] if isinstance(against, Period) else []
        mentions = [Mention("", False, False)] * len(periods)
    if len(periods) > 2:
        raise Unread("Name one period, or the two to compare.")
    if any(mention.is_cut for mention in mentions):
        return _either_side(periods, dates, today)
    if len(periods) == 1 and mentions[0].is_start:
        periods.append(_last_whole(unit_of(periods[0], today) or "month", dates, today))
    elif not periods:
        periods.append(_last_whole(unit or (step if step and step != "year" else "month"), dates, today))
    periods = [_in_full(period) for period in periods]
    lengths = [(end - start).days for start, end in (period.dates(today) for period in periods)]
    if len(periods) == 2 and max(lengths) > _UNEVEN * min(lengths):
        # In "lower in May than last year", the longer period only says how far back to look.
        shorter, longer = sorted(range(2), key=lengths.__getitem__)
        if not re.fullmatch(rf"(?:last|previous|prior) (?:{UNIT})", mentions[longer].text.lower()):
            raise Unread("Those periods differ in length; name two of a kind, such as two months.")
        periods, step = [periods[shorter]], unit_of(periods[longer], today)
    if len(periods) == 1:
        back = Shift.of(1, step) if step else periods[0].length(today)
        if back is None:
            raise Unread("Name a period that has a start and an end.")
        # A year before a week or a day is the same weekday.
        back = Shift(0, 364) if step == "year" and min(lengths) <= 7 else back
        periods.append(periods[0].moved(back.back))
    before, after = sorted(periods, key=lambda period: period.dates(today))
    return before, after


def _either_side(periods: list[Period], dates: Dates, today: dt.date) -> tuple[Period, Period]:
    """As many days before a date as from it on. `After May` starts when May ends."""
    start, end = periods[0].dates(today)
    cut = start if end - start == DAY else end
    last = min(dates.last + DAY, today) if dates.last else today
    length = min(last - cut, cut - (dates.first or dt.date.min))
    if periods[1:] or length.days < 1 or dates.spacing != "day":
        raise Unread("Name one date that has daily rows on both sides, or the two periods to compare.")
    return Period(cut - length, cut), Period(cut, cut + length)


def _in_full(period: Period) -> Period:
    """A month so far is the month, which the method cuts short; the last 30 days are those that are over."""
    start = period.start
    if period.end == TOMORROW and isinstance(start, Moment) and start.anchor != "day":
        return Period.relative(start.anchor, 0, 1, start.year_starts)
    if period.end == TOMORROW and isinstance(start, Moment) and start != TODAY:
        return period.moved(Shift(0, -1))
    return period


def _last_whole(unit: Unit, dates: Dates, today: dt.date) -> Period:
    unit, last = _longer(unit, dates.spacing), dates.last
    previous = Period.relative(unit, -1)
    if last is None or last >= previous.dates(today)[0]:
        return previous
    # The data is older than that. A month that ends on a weekend may have no rows for its last days.
    is_whole = dates.spacing != "day" or _start(last + DAY * (3 if unit in MONTHS else 1), unit) > last
    start = moved(_start(last, unit), Shift.of(0 if is_whole else -1, unit))
    return Period(start, moved(start, Shift.of(1, unit)))


def _start(day: dt.date, unit: Unit) -> dt.date:
    return floor(dt.datetime.combine(day, dt.time()), unit).date()


def unusual(text: str, subjects: Subjects) -> Plan | None:
    # "Any anomalies last month" asks about its days, and "was last month unusual" about the month.
    seeks_several = bool(
        re.search(r"\b(?:any\w*|anomalies|outliers|spikes|when|which)\b", text, re.IGNORECASE)
    )
    text, mentions = take_periods(_STATED.sub(" ", _AGAINST_THE_USUAL.sub(" ", text)))
    text, unit = take_unit(text, subjects)
    spec, wording = subjects.over_time(text, _UNUSUAL)
    today, dates = subjects.today, dates_of(spec, subjects.schema)
    during = one_stretch(mentions, wording, subjects, min(dates.last or today, today))
    if not during and (last := subjects.last_answered(spec)):
        during, seeks_several = last.span, bool(last.grain)
        unit = unit or _grain(last)
    own = unit_of(during, today) if during else None
    if unit is None and own and not seeks_several:
        unit = own
    elif unit is None and during:
        start, end = during.dates(today)
        unit = _longer("day" if (min(end, today) - start).days <= 92 else "month", dates.spacing)
    usual = _grain(spec) or _longer("day" if seeks_several else "month", dates.spacing)
    latest = not (during or seeks_several or re.search(rf"\b(?:{UNIT})s\b", subjects.question))
    return unusual_plan(spec, subjects.schema, today, unit or usual, during, latest)


def forecast(text: str, subjects: Subjects) -> Plan | None:
    text = _AS_EVERY_FORECAST.sub(" ", text)
    text = _WILL_DO.sub(lambda m: m[0] if m[2] in _FORECAST | FRAME else m[1] + past_form(m[2]), text)
    ahead, today = _AHEAD.search(text), subjects.today
    text, mentions = take_periods(_AHEAD.sub(" ", text, count=1))
    is_until = len(mentions) == 1 and bool(
        re.search(r"\b(?:until|till|through|up to)\b", text, re.IGNORECASE)
    )
    text, unit = take_unit(text, subjects)
    spec, wording = subjects.over_time(text, _FORECAST)
    dates, unit = dates_of(spec, subjects.schema), unit or _grain(spec)
    if dates.last and dates.last > today + 31 * DAY and not _BY_NAME.search(subjects.question):
        raise Unread("The data has rows dated ahead already. Ask for their figure, or say 'forecast'.")
    during = one_stretch(mentions, wording, subjects, today, ahead=True)
    if during and ahead:
        raise Unread("Name one stretch of time to forecast; all the history is used.")
    usual = _longer("month", dates.spacing)
    if ahead and not ahead["rest"]:
        count, named = _number(ahead["count"] or ahead["number"]), as_unit(ahead["unit"] or ahead["of"])
        unit = unit or _fitting(named, dates, today)
        if ahead["at"] and 0 < count <= MOST_AHEAD:
            return forecast_plan(spec, subjects.schema, today, unit, during=Period.relative(named, count))
        return forecast_plan(spec, subjects.schema, today, unit, round(count * _days(named) / _days(unit)))
    during = Period.relative(as_unit(ahead["rest"])) if ahead else during
    if during is None and not (_ONWARD.search(text) or "forecast" in sure_kinds(subjects.question)):
        return None
    if during is None:
        return forecast_plan(spec, subjects.schema, today, unit or usual, _USUAL_AHEAD[unit or usual])
    own = None if ahead or is_until or mentions[1:] else unit_of(during, today)
    during = replace(during, start=Moment("day")) if is_until or ahead else during
    return forecast_plan(
        spec, subjects.schema, today, unit or _fitting(own or usual, dates, today), during=during
    )


def _longer(one: Unit, other: Unit) -> Unit:
    return UNITS[max(UNITS.index(one), UNITS.index(other))]


def _fitting(unit: Unit, dates: Dates, today: dt.date) -> Unit:
    """Quarters are forecast as such only with years of them, and a year by its months."""
    usual = _longer("month", dates.spacing)
    has_history = dates.first is None or (today - dates.first).days >= _FEWEST_TO_FORECAST * _days(unit)
    return unit if _longer(unit, usual) == usual or (has_history and unit != "year") else usual


def _grain(spec: Spec) -> Unit | None:
    return next((group.unit for group in spec.groups if isinstance(group, Grain)), None)


def _days(unit: Unit) -> float:
    return MONTHS[unit] * 365 / 12 if unit in MONTHS else 7 if unit == "week" else 1


def _number(word: str) -> int:
    if word.isdecimal():
        return int(word)
    if word.lower() not in _COUNTS:
        raise Unread(f"Say in digits how many periods ahead, in place of '{word}'.")
    return _COUNTS[word.lower()]
