"""The TOSA reference: operators computed by Arm's reference model."""

from heddle.running.tosa.model import evaluate, unavailable

__all__ = ["evaluate", "unavailable"]
