"""The grey levels of the paper, the card and all else, and the white level that keeps paper and card apart."""

import math
from typing import NamedTuple

import numpy as np

from controller.calibration.exposure import has_auto_exposure, log_gains
from controller.calibration.geometry.shapes import NAMES
from controller.calibration.refusal import Mark, Refusal, square_at
from controller.calibration.samples import Mask, Samples
from controller.calibration.survey import Floats

# A genome's threshold lies in the gap between these shares of the white level.
DARKEST_PAPER = 14 / 15
BRIGHTEST_WALL = 13 / 15
GAP = DARKEST_PAPER / BRIGHTEST_WALL
GAP_MIDDLE = (DARKEST_PAPER + BRIGHTEST_WALL) / 2

# The dimmest paper must be so many times as bright as the card. Over all else, it takes more to be worth the risk.
LEAST_CONTRAST = 1.15
SOUND_CONTRAST = 1.2
DARK_BOX = 1.35  # in one, nothing is more than this many times as bright as the card
# Where there is room, the gap goes this far from the card to the paper. A pixel that is half on each reads about so.
EDGE_SHARE = 0.6
MOST_OF_PAPER = 0.78
MOST_OF_SWINGING_PAPER = 0.65  # an automatic exposure may make it dimmer than the survey saw

STRAY_FRAMES = 2  # so many may be wrong, by a flash or a broken picture
MOST_MISREAD = 0.5  # of the frames, under an automatic exposure
SATURATED = 250
UNEVEN = 2.0  # one target is this many times as bright as the other
ALWAYS_BRIGHT = 0.6  # of the looks at one spot. A glint is seen from fewer places
GLINT = 1.3  # times as bright as most of the card
MARK_REACH = 12  # pixels


class Levels(NamedTuple):
    """These are grey levels, as the genome's pixels average them."""

    paper: float  # the dimmest
    card: float  # the brightest
    others: float  # the brightest of all that isn't paper
    threshold: float  # the middle of the gap
    auto_exposure: bool
    misread: float = 0.0  # the share of the frames in which some paper may read dark, or some card white

    @property
    def white(self) -> float:
        """This is the grey level that reads as 1."""
        return self.threshold / GAP_MIDDLE


def _dimmest(grey: Floats, chosen: Mask) -> Floats:
    """Return the dimmest chosen pixel of each frame that has any, from the dimmest up."""
    return np.sort(np.where(chosen, grey, math.inf).min(axis=1)[chosen.any(axis=1)])


def _brightest(grey: Floats, chosen: Mask) -> Floats:
    """Return the brightest chosen pixel of each frame that has any, from the brightest down."""
    return np.sort(np.where(chosen, grey, 1.0).max(axis=1)[chosen.any(axis=1)])[::-1]


def _threshold(paper: float, background: float, auto_exposure: bool) -> float:
    """Leave the same factor to spare on each side, or go as much higher as leaves a blurred target its size."""
    true_to_size = background + EDGE_SHARE * (paper - background)
    highest = paper * (MOST_OF_SWINGING_PAPER if auto_exposure else MOST_OF_PAPER)
    return max(math.sqrt(paper * background), min(true_to_size, highest))


def _misread(papers: Floats, cards: Floats, threshold: float) -> tuple[float, float]:
    """Return the shares of the frames in which some paper, and some card, is too near the threshold or beyond it."""
    margin = math.sqrt(LEAST_CONTRAST)
    return float(np.mean(papers < threshold * margin)), float(np.mean(cards > threshold / margin))


def _marked(samples: Samples, message: str, culprits: Mask, label: str) -> Refusal:
    """Make a refusal that marks the frame with the most of these pixels."""
    frame = int(culprits.sum(axis=1).argmax())
    offsets = samples.offsets[culprits[frame]]
    low = complex(offsets.real.min(), offsets.imag.min())
    high = complex(offsets.real.max(), offsets.imag.max())
    outline = square_at(0, MARK_REACH / 2) + np.array(
        [low, complex(high.real, low.imag), high, low.real + 1j * high.imag]
    )
    return Refusal(message, frame, [Mark(outline, label)])


def _require_contrast(samples: Samples, grey: Floats) -> None:
    """Raise a `Refusal` unless the paper is clearly brighter than the card. Frames that are NaN don't count."""
    is_counted = samples.is_in_view & np.isfinite(grey)
    is_card = samples.is_card & is_counted
    papers = _dimmest(grey, samples.is_paper & is_counted)
    cards = _brightest(grey, is_card)
    if min(len(papers), len(cards)) <= 2 * STRAY_FRAMES:
        raise Refusal("too few frames show both the paper and the card clearly to set the levels", frame=0)
    if papers[STRAY_FRAMES] < cards[STRAY_FRAMES] * LEAST_CONTRAST:
        raise _why_no_contrast(samples, grey, is_card, papers[STRAY_FRAMES], cards[STRAY_FRAMES])


def _why_no_contrast(samples: Samples, grey: Floats, is_card: Mask, paper: float, card: float) -> Refusal:
    found = f"(the dimmest paper is grey {paper:.0f}, and the brightest card {card:.0f})"
    too_bright = is_card & (grey * LEAST_CONTRAST > paper)
    if paper >= SATURATED and np.median(grey[is_card]) * LEAST_CONTRAST**2 > paper:
        return _marked(samples, f"the card is overexposed {found}; lower camera.exposure", too_bright, "overexposed")
    usual = [float(np.median(samples.grey[is_on])) if is_on.any() else math.nan for is_on in samples.is_on]
    if max(usual) > UNEVEN * min(usual):
        shape = int(np.argmin(usual))
        message = f"the {NAMES[shape]} is in shadow {found}; light the targets more evenly"
        return _marked(samples, message, samples.is_on[shape], "too dim")
    cell_of = samples.cells_of(is_card)
    bright_shares = np.bincount(cell_of, too_bright[is_card]) / np.bincount(cell_of)
    is_fleeting = np.mean(bright_shares[cell_of][too_bright[is_card]]) < ALWAYS_BRIGHT
    if is_fleeting and card > GLINT * np.median(grey[is_card]):
        message = f"the card is glossy, and shines from some places {found}; use matt card, or move the lamp"
        return _marked(samples, message, too_bright, "shine")
    message = (
        f"the card is too small or too light {found}; it must be dark from x = {samples.card_left:.0f} to "
        f"{samples.card_right:.0f} mm, and up to {samples.card_top:.0f} mm above the targets' bases"
    )
    return _marked(samples, message, too_bright, "not dark")


def choose_levels(samples: Samples) -> Levels:
    """Put the gap under the paper and over the card, and over all else too if there is room. Or raise a `Refusal`."""
    gains = log_gains(samples)
    auto_exposure = has_auto_exposure(gains)
    grey = samples.grey.astype(float)
    # The card is judged as a fixed exposure would have seen it.
    _require_contrast(samples, grey / np.exp(gains[:, None]) if auto_exposure else grey)
    papers = _dimmest(grey, samples.is_paper & samples.is_in_view)
    cards = _brightest(grey, samples.is_card & samples.is_in_view)
    everything = _brightest(grey, samples.is_clear & samples.is_in_view)
    paper = float(papers[STRAY_FRAMES])
    card = float(cards[STRAY_FRAMES])
    others = float(everything[STRAY_FRAMES])
    is_dark_box = others < DARK_BOX * card

    if paper >= others * (GAP if is_dark_box else SOUND_CONTRAST):
        threshold = max(_threshold(paper, card, auto_exposure), math.sqrt(paper * others))
        return Levels(paper, card, others, threshold, auto_exposure)
    if paper >= card * LEAST_CONTRAST and not (is_dark_box and auto_exposure):
        return Levels(paper, card, others, _threshold(paper, card, auto_exposure), auto_exposure)
    # Under this automatic exposure no level is always right. In a dark box the walls must stay dark, and elsewhere
    # the fewest errors win.
    candidates = [others * math.sqrt(LEAST_CONTRAST)] if is_dark_box else np.arange(1.0, SATURATED).tolist()
    threshold = min(candidates, key=lambda level: sum(_misread(papers, cards, level)))
    misread = max(_misread(papers, cards, threshold))
    if misread > MOST_MISREAD:
        message = "automatic exposure makes the card as bright as the paper; set camera.exposure to turn it off"
        raise _marked(samples, message, samples.is_card & (grey == grey[samples.is_card].max()), "card")
    return Levels(paper, card, others, threshold, auto_exposure, misread)
