"""Weighs a conversation as a whole: a hidden Markov model whose state is who speaks, and to whom."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Odds = NDArray[np.float64]


class Moves(NamedTuple):
    """The chances of what follows when A has spoken to B. C and D are any others."""

    a_to_b: float
    b_to_a: float
    a_to_c: float
    b_to_c: float
    c_to_a: float
    c_to_b: float
    c_to_d: float


class Link(Enum):
    """What lies between a quotation and the one before it."""

    TAG = Moves(0.98, 0.0001, 0.0195, 0.0001, 0.0001, 0.0001, 0.0001)
    SENTENCES = Moves(0.91, 0.025, 0.05, 0.003, 0.005, 0.003, 0.004)
    OPEN_QUOTATION = Moves(0.96, 0.02, 0.01, 0.002, 0.004, 0.002, 0.002)
    NEW_PARAGRAPH = Moves(0.015, 0.84, 0.005, 0.04, 0.07, 0.02, 0.01)
    LITTLE_NARRATION = Moves(0.3, 0.42, 0.05, 0.04, 0.08, 0.04, 0.07)
    MUCH_NARRATION = Moves(0.2, 0.22, 0.07, 0.07, 0.08, 0.08, 0.28)
    SCENE = Moves(0.02, 0.02, 0.03, 0.03, 0.03, 0.03, 0.84)


class Step(NamedTuple):
    """A quotation. Each array has a number for each candidate."""

    link: Link
    presence: Odds
    """The chance of being the one who joins the talk. It sums to 1."""
    speaker: Odds
    hearer: Odds


def chances(steps: list[Step]) -> list[tuple[Odds, Odds]]:
    """For each step, each candidate's chance of being the speaker, and of being the hearer."""
    size = len(steps[0].presence)
    others = 1 - np.eye(size)
    fits = [np.outer(step.speaker, step.hearer) * others for step in steps]
    forward, state = [], np.outer(steps[0].presence, steps[0].presence)
    for step, fit in zip(steps, fits, strict=True):
        state = _advance(state, step) * fit
        state /= state.sum()
        forward.append(state)
    found, rest = [], np.ones((size, size))
    for step, fit, state in zip(steps[::-1], fits[::-1], forward[::-1], strict=True):
        both = state * rest
        both /= both.sum()
        found.append((both.sum(1), both.sum(0)))
        rest = _retreat(rest * fit, step)
        rest /= rest.max()
    return found[::-1]


def _advance(state: Odds, step: Step) -> Odds:
    move, presence, a, b = step.link.value, step.presence, state.sum(1), state.sum(0)
    return (
        move.a_to_b * state
        + move.b_to_a * state.T
        + np.outer(move.a_to_c * a + move.b_to_c * b + move.c_to_d * presence, presence)
        + np.outer(presence, move.c_to_a * a + move.c_to_b * b)
    )


def _retreat(rest: Odds, step: Step) -> Odds:
    move, to_any, from_any = step.link.value, rest @ step.presence, step.presence @ rest
    return (
        move.a_to_b * rest
        + move.b_to_a * rest.T
        + (move.a_to_c * to_any + move.c_to_a * from_any)[:, None]
        + (move.b_to_c * to_any + move.c_to_b * from_any)[None, :]
        + move.c_to_d * (step.presence @ to_any)
    )
