"""The square root of a matrix, with which xᵀQx in a constraint becomes a second-order cone."""

import numpy as np

from optml.certificate.conic.balls import Balls
from optml.certificate.conic.curvature import blocks_of
from optml.certificate.conic.definite import factorise
from optml.certificate.conic.entries import Entries
from optml.core.arrays import EPS

_FLOOR = 1e-15  # of the largest eigenvalue; raising the others to this keeps the root definite


def square_root(Q: Entries) -> Entries:
    """Balls that hold the symmetric square root of a semidefinite Q. If S ⪰ σI, then ‖√Q − S‖ ≤ ‖Q − S²‖ / σ."""
    alone = np.bincount(Q.rows, minlength=Q.shape[0]) == 1
    alone[Q.rows[Q.rows != Q.columns]] = False
    diagonal = Q.where(alone[Q.rows] & (Q.values.middle > 0))
    roots = np.sqrt(diagonal.values.middle)
    radii = 1.01 * diagonal.values.radius / roots + EPS * roots
    parts = [Entries(diagonal.rows, diagonal.rows, Balls(roots, radii), Q.shape)]
    for block in blocks_of(Q, ~alone & (np.bincount(Q.rows, minlength=Q.shape[0]) > 0)):
        part, members = Q.part(block, block), np.flatnonzero(block)
        rows, columns = np.repeat(members, len(members)), np.tile(members, len(members))
        parts.append(Entries(rows, columns, _dense_square_root(part), Q.shape))
    return Entries.added(parts, Q.shape)


def _dense_square_root(Q: Entries) -> Balls:
    middle = Q.matrix().toarray()
    values, vectors = np.linalg.eigh(middle)
    root = (vectors * np.sqrt(np.maximum(values, _FLOOR * values[-1]))) @ vectors.T
    root = (root + root.T) / 2
    unit = float(np.sqrt(max(values[0], _FLOOR * values[-1])))
    factor = factorise(root, unit / 2)
    sigma = 0.0 if factor is None else max(unit / 2 - factor.error, 0.0)
    rounding = (len(root) + 2) * EPS * (np.abs(root) @ np.abs(root).sum(axis=1))
    misses = np.abs(middle - root @ root).sum(axis=1) + rounding + np.bincount(Q.rows, Q.values.radius, len(root))
    return Balls(root.ravel(), np.full(root.size, 1.01 * misses.max() / sigma))
