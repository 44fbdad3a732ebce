"""Heat spreading on a ring, as a compiled step."""

import weft


@weft.compile
def step(heat: weft.Array) -> weft.Array:
    return heat + 0.25 * (weft.roll(heat, 1) - 2 * heat + weft.roll(heat, -1))


heat = weft.zeros(256)
heat[128] = 100
for _ in range(200):
    heat = step(heat)
print(f"total {float(weft.sum(heat)):.1f}, hottest at {int(weft.argmax(heat))}")
