"""How a number is rounded and written for a reader."""

from __future__ import annotations

from decimal import ROUND_HALF_UP, Context, Decimal

_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)


def exact(value: int | float | Decimal, shift: int = 0) -> Decimal:
    """The number as it prints, so 2.675 and not the float just below it; times ten to the `shift`."""
    number = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
    return number.scaleb(shift, context=_WIDE) if shift else number


def rounded(value: Decimal, places: int, separators: bool = True) -> str:
    """Round half away from zero, as SQL and people do; Python's own formats round half to even."""
    if not value.is_finite():
        return str(value)
    number = value.quantize(Decimal(1).scaleb(-places), context=_WIDE)
    return format(number if number else number.copy_abs(), ",f" if separators else "f")


def readable(number: Decimal, separators: bool = True, digits: int = 4, least_places: int = 2) -> str:
    """Two decimal places; below 1, significant digits instead, so that no small figure reads as zero."""
    if not number.is_finite() or number == number.to_integral_value():
        return rounded(number, 0, separators)
    text = rounded(number, 2 if abs(number) >= 1 else digits - 1 - number.adjusted(), separators)
    return text[: max(len(text.rstrip("0")), text.index(".") + 1 + least_places)].rstrip(".")


def percent(share: float, places: int = 0) -> str:
    """Never rounds to none or all unless it is, and gives a small share one decimal place."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    is_near_an_end = abs(share) < 0.095 or 0.995 <= share < 1
    return rounded(exact(share, 2), max(places, is_near_an_end)).removesuffix(".0") + "%"


def byte_size(count: float) -> str:
    """In the decimal units that warehouses bill by."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.0f} PB"
