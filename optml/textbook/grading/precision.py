"""How many decimals an answer was rounded to, read from the way its numbers were typed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational

from optml.certificate.rounded import ZERO
from optml.core.errors import SizeLimitError
from optml.core.rationals import to_fraction
from optml.svm.irrationals import STAND_IN_ERROR, Exact, stand_in

MAX_DIGITS = 100
FLOAT_PLACES = 12  # with this many decimals a number is a float's, whose last digit is no rounding of anything
_FLOAT_ERROR = Fraction(1, 2**51)  # relative: half a unit from the float, and as much again from printing it
_FLOAT_DIGITS = 17
_MAX_DENOMINATOR = 10**600  # the smallest float, as it prints, has about 10**340
_SOLVER_PLACES, _SOLVER_DIGITS = 4, 6  # decimals or significant digits; hand work has fewer
_POWER_OF_TEN = re.compile(r"/\s*1(00+)\s*$")


@dataclass(frozen=True)
class TypedNumber:
    """`places` counts decimals, and is None for a number such as 1/3 that no rounding gives.

    `error` is how far the number may be from `value` even if it is exact: a root's `value` is only a stand-in.
    """

    value: Fraction
    places: int | None
    is_decimal: bool = False
    shows_rounding: bool = False
    error: Fraction = ZERO

    @classmethod
    def plain(cls, number: object, name: str) -> "TypedNumber":
        """From a number, or from text such as "-0.670" or "1/3"."""
        value = _within_limit(to_fraction(number, name), name)
        text = "/" if isinstance(number, Rational) else str(number)
        if over_ten := _POWER_OF_TEN.search(text):
            return cls(value, len(over_ten[1]), shows_rounding=True)
        shows_a_point = isinstance(number, str | Decimal) and "." in text
        if "/" in text or (value.denominator == 1 and not shows_a_point):
            places = next((d for d in range(MAX_DIGITS) if 10**d % value.denominator == 0), None)
            # 14/25 is 0.56 in lowest terms, while 1/4, 7/10 and 2/25 are fractions that people mean exactly.
            reduced = places is not None and value.denominator % 25 == 0 and abs(value * 10**places) >= 10
            return cls(value, places, shows_rounding=reduced)
        places = max(0, -int(Decimal(text.replace("−", "-")).as_tuple().exponent))
        coarse = abs(value) < Fraction(1, 2) or (value.denominator <= 2 and abs(value) < 10)
        return cls(value, places, is_decimal=True, shows_rounding=places > 1 or (places == 1 and not coarse))

    @classmethod
    def computed(cls, exact: Exact, numerals: Sequence[str], name: str) -> "TypedNumber":
        """From an expression. One that comes to a numeral of its own, or to a ratio of its two, is read as that."""
        value = _within_limit(stand_in(exact), name)
        readings = [numeral for numeral in numerals if "." in numeral or len(numerals) == 1]
        if len(numerals) == 2 and all(map(str.isdigit, numerals)) and int(numerals[1]):
            readings.append("/".join(numerals))
        for text in sorted(readings, key=len, reverse=True):
            if to_fraction(text, name) == abs(value):
                return cls.plain(f"-{text}" if value < 0 else text, name)
        error = ZERO if isinstance(exact, Fraction) else STAND_IN_ERROR * (abs(value) + 1)
        return cls(value, None, is_decimal=any("." in numeral for numeral in numerals), error=error)

    @property
    def digits(self) -> int:
        """Significant digits."""
        return len(str(int(abs(self.value) * 10 ** (self.places or 0))))

    @property
    def is_from_solver(self) -> bool:
        """Or from a calculator, as 1/2.236 is. Zeros at the end do not make 0.6700 a solver's."""
        if not self.is_decimal or self.places is None:
            return self.is_decimal
        has_many_places = (self.value * 10 ** (_SOLVER_PLACES - 1)).denominator > 1
        return has_many_places or (self.places > 0 and self.digits >= _SOLVER_DIGITS)

    def radius(self, places: int | None) -> Fraction:
        """How far from `value` the number may have been before it was rounded to these decimals."""
        if places is None:
            return self.error
        of_a_float = _FLOAT_ERROR * abs(self.value) if self.digits <= _FLOAT_DIGITS else ZERO
        return max(Fraction(1, 2 * 10**places), of_a_float)


def rounded_places(parts: Mapping[str, Sequence[TypedNumber]], decimals: int | None) -> dict[str, list[int | None]]:
    """For each number, the decimals at which it is compared with the optimum, or None if it is meant exactly.

    A number that shows no rounding of its own, such as 2 or 0.5, follows its part or else the rest of the answer.
    """
    if decimals is not None:
        return {name: [_following(number, decimals) for number in part] for name, part in parts.items()}
    finest = {name: max((n.places or 0 for n in part if n.shows_rounding), default=0) for name, part in parts.items()}
    shared = min(filter(None, finest.values()), default=None)
    places = {}
    for name, part in parts.items():
        is_zero_vector = name in ("w", "alpha") and not any(number.value for number in part)
        followed = finest[name] or (None if is_zero_vector else shared)  # "w = 0" says that there is no boundary
        places[name] = [n.places if _stands_alone(n, part) else _following(n, followed) for n in part]
    return places


def _stands_alone(number: TypedNumber, part: Sequence[TypedNumber]) -> bool:
    """Beside 0.667, the number 1.3 is 1.300. Beside 0.67 it may be two significant digits, and is left as it is."""
    if not number.shows_rounding or number.places != 1:
        return number.shows_rounding
    return not any(n.shows_rounding and n.places != 1 and n.digits > number.digits for n in part)


def _following(number: TypedNumber, places: int | None) -> int | None:
    if places is None or number.places is None:
        return None
    return places if number.is_decimal or number.places <= places else None


def _within_limit(value: Fraction, name: str) -> Fraction:
    if abs(value) >= 10**MAX_DIGITS or value.denominator > _MAX_DENOMINATOR:
        raise SizeLimitError(f"{name} is past the limit of {MAX_DIGITS} digits. Round it, or change the data's units.")
    return value
