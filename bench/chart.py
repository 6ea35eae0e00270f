"""Draws each peer's time as a multiple of limno's, on a logarithmic scale."""

import math

COLOURS = ["#e69f00", "#0072b2", "#009e73", "#cc79a7", "#333333"]
TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
LEFT, WIDTH, TOP, ROW = 130, 600, 60, 22


def x_of(ratio: float) -> int:
    within = min(max(ratio, TICKS[0]), TICKS[-1])
    return round(LEFT + WIDTH * math.log(within / TICKS[0], TICKS[-1] / TICKS[0]))


def text(x: int, y: int, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{words}</text>'


def dot(x: int, y: int, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}" fill-opacity="0.85"/>'


def line(x1: int, y1: int, x2: int, y2: int, colour: str = "#e4e4e4") -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}"/>'


def draw(ratios: dict[str, dict[str, float]]) -> str:
    peers = list(dict.fromkeys(peer for own in ratios.values() for peer in own))
    colours = {peer: COLOURS[n % len(COLOURS)] for n, peer in enumerate(peers)}
    bottom = TOP + ROW * len(ratios)
    parts = [text(LEFT, 14, "A peer's time over limno's. Left of the dark line, limno loses.", "start")]
    for n, (peer, colour) in enumerate(colours.items()):
        parts += [dot(LEFT + 5 + 100 * n, 36, colour), text(LEFT + 15 + 100 * n, 36, peer, "start")]
    for tick in TICKS:
        parts += [line(x_of(tick), TOP - 10, x_of(tick), bottom, "#000" if tick == 1 else "#e4e4e4")]
        parts += [text(x_of(tick), bottom + 12, f"{tick}×")]
    for n, (name, own) in enumerate(ratios.items()):
        y = TOP + ROW * n
        parts += [text(LEFT - 10, y, name, "end"), line(LEFT, y, LEFT + WIDTH, y)]
        parts += [dot(x_of(ratio), y, colours[peer]) for peer, ratio in own.items()]
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 28}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
