"""The kinds of edit, and what the solver does for each. `Timeline.kind` tells them apart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    candidates: int
    search_steps: int
    """The most gradient steps on the best candidate's latents. With none, no route is planned."""
    draft: bool = False
    """A quick, unsteered draw comes first, to show how the prompts travel."""
    one_unhinted: bool = False
    """Hints of an even pace would talk the model out of a kick or a crouch."""
    keep_upper_body: bool = False
    """The legs need the search, to arrive without sliding. It would only deaden the rest."""
    least_guidance: float = 0
    """Kept frames on both sides argue for more of the same, so the prompt has to be louder."""
    calm: bool = False
    """Draw coldly, which may hold still, and blend it toward the gap network's guess."""


PLANS = {
    # Nothing is asked but the prompts and a place to start.
    "free": Plan(1, 0),
    # The body is told where to be on generated frames.
    "steered": Plan(2, 24, draft=True),
    # Frames are kept on one side at most.
    "open end": Plan(1, 8),
    # Frames are kept on both sides. Pins here are for a body whose pelvis is kept.
    "in-between": Plan(2, 8, calm=True),
    "pinned in-between": Plan(2, 8),
    "action in a gap": Plan(2, 8, one_unhinted=True, least_guidance=3.5, keep_upper_body=True),
    "pinned action in a gap": Plan(2, 8, one_unhinted=True, least_guidance=3.5),
}
