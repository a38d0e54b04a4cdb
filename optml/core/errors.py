"""The errors and warnings of the package."""

from typing import Any


class OptmlError(Exception):
    """Base of every error that optml raises."""


class InputError(OptmlError, ValueError):
    """The data or a parameter cannot be used. The message names the cause and the fix."""


class SizeLimitError(InputError):
    """The input is past a stated limit."""


class NotSeparableError(InputError):
    """A hard margin was asked of classes whose convex hulls meet. `witness` proves that they do."""

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class NuError(InputError):
    """ν is above `nu_max`, the largest feasible value, or below `nu_min`, the smallest that leaves a margin."""

    def __init__(self, message: str, nu_min: float | None = None, nu_max: float | None = None) -> None:
        super().__init__(message)
        self.nu_min, self.nu_max = nu_min, nu_max


class IndefiniteKernelError(InputError):
    """The kernel matrix has a negative eigenvalue on Σβ = 0, so the dual is not concave."""

    def __init__(self, message: str, min_eigenvalue: float | None = None) -> None:
        super().__init__(message)
        self.min_eigenvalue = min_eigenvalue


class SolverError(OptmlError):
    """A solver gave no usable answer."""


class CertificationError(SolverError):
    """The best answer found is too far from optimal to return. `certificate` says how far."""

    def __init__(self, message: str, certificate: Any = None) -> None:
        super().__init__(message)
        self.certificate = certificate


class PrecisionError(CertificationError, ValueError):
    """The problem, in these units, needs more digits than float64 has."""


class CertificateWarning(UserWarning):
    """An answer is returned, but it missed the tolerance or did not come from the solver that was named."""
