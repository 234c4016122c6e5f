import numpy as np


def advance(particles, world, dt):
    """`particles` is a structured array of the buffer's initial contents; `world` is a dict."""
    moved = particles.copy()
    braking = world["drag"] / moved["mass"][:, None] * moved["velocity"]
    moved["velocity"] += (np.array(world["gravity"]) - braking) * dt
    moved["position"] += moved["velocity"] * dt
    return moved
