"""How many decimals an answer was rounded to, read from the way its numbers were typed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

from optml.core.errors import SizeLimitError
from optml.core.rationals import to_fraction

MAX_DIGITS = 100
_MACHINE_PLACES, _MACHINE_DIGITS = 8, 12  # nobody rounds by hand to this many
_POWER_OF_TEN = re.compile(r"/\s*1(00+)\s*$")


@dataclass(frozen=True)
class Typed:
    """`places` counts decimals, and is None for a fraction such as 1/3 that no rounding gives."""

    value: Fraction
    places: int | None
    is_decimal: bool
    shows_rounding: bool

    @classmethod
    def read(cls, number: Any, name: str) -> "Typed":
        value = to_fraction(number, name)
        if abs(value) >= 10**MAX_DIGITS:
            raise SizeLimitError(f"{name} is past the limit of 1e{MAX_DIGITS}. Change the units of the data.")
        text = "/" if isinstance(number, Rational) else str(number)
        if over_ten := _POWER_OF_TEN.search(text):
            return cls(value, len(over_ten[1]), False, True)
        if "/" in text or (value.denominator == 1 and not (isinstance(number, str | Decimal) and "." in text)):
            places = next((d for d in range(MAX_DIGITS) if 10**d % value.denominator == 0), None)
            # 14/25 is 0.56 in lowest terms, while 1/4, 7/10 and 2/25 are fractions that people mean exactly.
            reduced = places is not None and value.denominator % 25 == 0 and abs(value) * 10**places >= 10
            return cls(value, places, False, reduced)
        places = max(0, -int(Decimal(text.replace("−", "-")).as_tuple().exponent))
        coarse = abs(value) < Fraction(1, 2) or (value.denominator <= 2 and abs(value) < 10)
        return cls(value, places, True, places > 1 or (places == 1 and not coarse))

    @property
    def digits(self) -> int:
        """Significant digits."""
        return len(str(int(abs(self.value) * 10 ** (self.places or 0))))

    @property
    def is_machine_output(self) -> bool:
        return self.is_decimal and ((self.places or 0) >= _MACHINE_PLACES or self.digits >= _MACHINE_DIGITS)


def rounded_places(parts: Mapping[str, Sequence[Typed]], decimals: int | None) -> dict[str, list[int | None]]:
    """For each number, the decimals at which it is compared with the optimum, or None if it is meant exactly.

    A number that shows no rounding of its own, such as 2 or 0.5, follows its part or else the rest of the answer.
    """
    if decimals is not None:
        return {name: [_following(number, decimals) for number in part] for name, part in parts.items()}
    finest = {name: max((n.places or 0 for n in part if n.shows_rounding), default=0) for name, part in parts.items()}
    shared = min(filter(None, finest.values()), default=None)
    return {
        name: [n.places if _stands_alone(n, part) else _following(n, finest[name] or shared) for n in part]
        for name, part in parts.items()
    }


def _stands_alone(number: Typed, part: Sequence[Typed]) -> bool:
    """Beside 0.667, the number 1.3 is 1.300. Beside 0.67 it may be two significant digits, and is left as it is."""
    if not number.shows_rounding or number.places != 1:
        return number.shows_rounding
    return not any(n.shows_rounding and n.places != 1 and n.digits > number.digits for n in part)


def _following(number: Typed, places: int | None) -> int | None:
    if places is None or number.places is None:
        return None
    return places if number.is_decimal or number.places <= places else None
