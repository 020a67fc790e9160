"""Present benchmark results as a table, as JSON and as a chart."""

import json
import statistics
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path

OURS, PEER = "WGPU0", "Vulkan0"
COLOURS = {OURS: "#1f6fd0", PEER: "#9aa3ad"}

CHART_WIDTH, LABEL_WIDTH, BAR_WIDTH = 760, 250, 380
HEADER_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 64, 44, 16


@dataclass(frozen=True)
class Result:
    device: str
    samples: list[float]  # Tokens per second.
    memory_mib: int | None  # The peak of a rehearsal of the run that held this test.

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


# (model, test): backend: result. A backend that failed or was not run is absent.
Results = dict[tuple[str, str], dict[str, Result]]


def markdown(rows: list[list[str]], names: int) -> str:
    """The first row is the header. The first `names` columns are text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = "<" * names + ">" * (len(widths) - names)
    return "\n".join(
        "| " + " | ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, aligns, widths, strict=True)) + " |"
        for row in [rows[0], ["-" * width for width in widths], *rows[1:]]
    )


def comparison(values: dict[str, float], digits: int) -> list[str]:
    cells = [f"{values[backend]:,.{digits}f}" if backend in values else "-" for backend in (OURS, PEER)]
    return [*cells, f"{values[OURS] / values[PEER]:.2f}" if len(values) == 2 else "-"]


def table(results: Results) -> str:
    rows = [["Model", "Test", f"{OURS} t/s", f"{PEER} t/s", "Ratio", f"{OURS} MiB", f"{PEER} MiB", "Ratio"]]
    for (model, test), by_backend in results.items():
        speeds = {backend: result.median for backend, result in by_backend.items()}
        memory = {backend: float(r.memory_mib) for backend, r in by_backend.items() if r.memory_mib}
        rows.append([model, test, *comparison(speeds, 1), *comparison(memory, 0)])
    return markdown(rows, names=2)


def label(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def bar(x: float, y: float, width: float, backend: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR_HEIGHT}" fill="{COLOURS[backend]}"/>'


def chart(results: Results) -> str:
    """Rows span orders of magnitude, so each is scaled to its own faster backend."""
    height = HEADER_HEIGHT + ROW_HEIGHT * len(results)
    devices = [result.device for by_backend in results.values() for result in by_backend.values()]
    title = " on ".join(["Median tokens per second", *devices[:1]])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{CHART_WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12" fill="#1c2128">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        label(12, 22, title, 'font-size="14" font-weight="bold"'),
    ]
    for place, backend in enumerate(COLOURS):
        x = LABEL_WIDTH + 110 * place
        parts += [bar(x, 34, BAR_HEIGHT, backend), label(x + 22, 46, backend)]
    for row, ((model, test), by_backend) in enumerate(results.items()):
        top = HEADER_HEIGHT + ROW_HEIGHT * row
        parts.append(label(LABEL_WIDTH - 10, top + 20, f"{model} {test}", 'text-anchor="end"'))
        speeds = {backend: result.median for backend, result in by_backend.items()}
        for place, (backend, speed) in enumerate(speeds.items()):
            y, width = top + BAR_HEIGHT * place, BAR_WIDTH * speed / max(speeds.values())
            ratio = f" ({speed / speeds[PEER]:.2f}x)" if backend == OURS and PEER in speeds else ""
            parts += [
                bar(LABEL_WIDTH, y, width, backend),
                label(LABEL_WIDTH + width + 6, y + 12, f"{speed:,.0f}{ratio}"),
            ]
    return "\n".join([*parts, "</svg>\n"])


def save(results: Results, directory: Path) -> None:
    records = [
        {"model": model, "test": test, "backend": backend, "median": result.median, **asdict(result)}
        for (model, test), by_backend in results.items()
        for backend, result in by_backend.items()
    ]
    (directory / "results.json").write_text(json.dumps(records, indent=1) + "\n")
    (directory / "results.svg").write_text(chart(results))
