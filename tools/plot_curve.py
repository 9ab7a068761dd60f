"""Draws docs/curve.svg from the tables of benches/results.toml. Needs matplotlib."""

from pathlib import Path

from matplotlib import pyplot
from write_benchmarks import read_tables

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    tables = read_tables((ROOT / "benches" / "results.toml").read_text(encoding="utf-8"))
    curve, five_minutes = tables["curve"], tables["five-minutes"]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "talweg"})
    figure, axes = pyplot.subplots(figsize=(7, 2.9), layout="constrained")

    def label(name: str, perplexity: float, colour: str) -> None:
        axes.text(5.1, perplexity, f"{name}: {perplexity}", color=colour, va="center")

    for column, name, colour in ((1, "talweg", "#0b62a4"), (2, "PyTorch LSTM", "#b4500a")):
        rows = [row for row in curve.rows if row[column]]
        perplexities = [float(row[column]) for row in rows]
        minutes = [float(row[0].removesuffix(" s")) / 60 for row in rows]
        axes.plot(minutes, perplexities, "o-", color=colour)
        label(name, perplexities[-1], colour)
    kenlm = float(five_minutes.rows[0][five_minutes.columns.index("KenLM 5-gram")])
    axes.hlines(kenlm, 0, 5, "#555555", "dashed")
    label("KenLM 5-gram", kenlm, "#555555")

    axes.set_xlabel(f"minutes of training on 13 million words, with 2 cores of {curve.machine}")
    axes.set(ylabel="test perplexity (lower is better)", xlim=(0, 6.6), xticks=range(6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs" / "curve.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
