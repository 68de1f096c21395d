"""A made-up writer's habits, drawn from the writer's number, and the pen strokes of a line in that hand."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from samehand.generated.letters import CAPITAL, SMALL, Form, forms_of

# In x-heights. The first sets writers apart; the second is how far one writer's letters differ from each other.
PERSONAL_WOBBLE = 0.075
NATURAL_WOBBLE = 0.028
SECOND_FORM = 0.12  # how often a writer uses the less usual of two forms of a letter
STEPS = 6  # straight pieces between two points of a letter

Stroke = tuple[NDArray[np.float64], NDArray[np.bool_]]  # points, and where the pen turns


@dataclass(frozen=True)
class Hand:
    """Lengths are in x-heights unless marked."""

    forms: dict[str, tuple[Form, Form]]  # the usual form of each letter, and the less usual
    size: float  # x-height in pixels
    slant: float  # rightward shift per unit of height
    roundness: float  # 1 gives circular bows; less is more angular
    joining: float  # chance of joining two letters that can be joined
    letter_gap: float
    word_gap: float
    pen_width: float
    nib_width: float  # 0 for a round pen
    nib_angle: float  # radians


@lru_cache(maxsize=64)
def hand_of(writer: int) -> Hand:
    random = np.random.default_rng([0, writer])
    width, ascender, descender = random.uniform(0.8, 1.35), random.uniform(0.7, 1.35), random.uniform(0.65, 1.4)
    loops, lean = random.uniform(0.75, 1.5), random.uniform(-0.1, 0.22)

    def personal(form: Form) -> Form:
        x, y = (form.points + random.normal(0, PERSONAL_WOBBLE, 2) * form.points[:, ::-1].clip(0, 1)).T
        x = np.where((y > 1.2) | (y < -0.2), x.mean() + (x - x.mean()) * loops, x)
        y = y.clip(0, 1) + (y - 1).clip(min=0) * ascender + y.clip(max=0) * descender + lean * (x - x.mean()) / 2
        wobble = random.normal(0, PERSONAL_WOBBLE, (len(x) + 1, 2))
        return replace(form, points=np.column_stack([x * width, y]) + (wobble[1:] + wobble[:-1]) / 2)

    def choose(letter: str) -> tuple[Form, Form]:
        usual, other = random.integers(len(forms_of(letter)), size=2)
        form = personal(forms_of(letter)[usual])
        return form, form if other == usual else personal(forms_of(letter)[other])

    broad = random.random() < 0.45
    return Hand(
        forms={letter: choose(letter) for letter in (*SMALL, *CAPITAL)},
        size=random.uniform(18, 23),
        slant=random.uniform(-0.25, 0.7),
        roundness=random.uniform(0.55, 1.25),
        joining=random.uniform(0.6, 1.0),
        letter_gap=random.uniform(0.08, 0.3),
        word_gap=random.uniform(0.8, 1.4),
        pen_width=random.uniform(0.085, 0.11) if broad else random.uniform(0.1, 0.17),
        nib_width=random.uniform(0.08, 0.17) if broad else 0.0,
        nib_angle=random.uniform(0.1, 1.0),
    )


def write_word(hand: Hand, word: str, random: np.random.Generator) -> tuple[list[Stroke], float]:
    """The strokes of one word that starts at the origin, before slanting, and its width."""
    strokes: list[Stroke] = []
    running: list[Stroke] = []
    left = 0.0

    def lift_pen() -> None:
        if running:
            strokes.append((np.concatenate([part[0] for part in running]), np.concatenate([p[1] for p in running])))
            running.clear()

    for letter in word:
        form = hand.forms[letter][random.random() < SECOND_FORM]
        if not letter.islower() or random.random() > hand.joining:
            left += 0.08 * bool(running)
            lift_pen()
        noise = random.normal(0, NATURAL_WOBBLE, (len(form.points) + 2, 2))
        points = form.points * (1 + 2 * noise[-1]) + noise[:-2] + noise[-2] + (left, 0)
        first, *others = (slice(*ends) for ends in zip(form.strokes, form.strokes[1:], strict=False))
        body = slice(0 if running else form.lead_in, first.stop)
        running.append((points[body], form.turns[body]))
        strokes.extend((points[other], form.turns[other]) for other in others)
        if not form.joins:
            lift_pen()
        left = points[first.stop - 1, 0] if form.joins else points[:, 0].max() + 0.12
        left += hand.letter_gap
    lift_pen()
    return strokes, left


def smooth(strokes: list[Stroke], roundness: float) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Cubic curves through the strokes' points: all the curves' points, and the index at which each curve ends."""
    points = np.concatenate([stroke[0] for stroke in strokes])
    turns = np.concatenate([stroke[1] for stroke in strokes])[:, None]
    ends = np.cumsum([len(stroke[0]) for stroke in strokes])
    legs = np.diff(points, axis=0, append=points[-1:])
    legs[ends - 1] = 0
    lengths = np.hypot(*legs.T)[:, None]
    leaving = legs / (lengths + 1e-9)
    through = leaving + np.roll(leaving, 1, axis=0)
    through /= np.hypot(*through.T)[:, None] + 1e-9
    start = np.where(turns, leaving, through) * lengths * roundness
    end = np.where(np.roll(turns, -1, axis=0), leaving, np.roll(through, -1, axis=0)) * lengths * roundness
    t = (np.arange(STEPS) / STEPS)[None, :, None]
    curves = (
        points[:, None]
        + legs[:, None] * (3 - 2 * t) * t**2
        + start[:, None] * t * (1 - t) ** 2
        - end[:, None] * t**2 * (1 - t)
    )
    return curves.reshape(-1, 2), ends * STEPS
