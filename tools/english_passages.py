"""Draws the raw text that the English clause tagger learns from, and prints it as JSON Lines.

usage: english_passages.py DOCUMENTS NOVELS WIKIPEDIA ADDRESSES FORTUNES

NOVELS is ELTeC's English text and WIKIPEDIA is WikiText-2's, both tokenised and packed with xz.
ADDRESSES is the folder of NLTK's state_union, and FORTUNES that of Debian's package fortunes.
A passage is left out if it shares a run of words with DOCUMENTS, the clause corpus as raw text.
"""

import gzip
import json
import lzma
import random
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

WORDS = {"novel": 330_000, "wikipedia": 380_000, "address": 260_000, "fortune": 330_000}
PASSAGE_WORDS = 200
SHARED_RUN = 10
NOT_PROSE = {"art", "ascii-art", "disclaimer", "ethnic", "songs-poems", "translate-me", "zippy"}


def as_printed(sentence: str) -> str:
    """Puts punctuation back against its words, since the tagger sees spaces."""
    sentence = re.sub(r" @(.)@ ", r"\1", sentence.strip())
    sentence = re.sub(r" (?='(s|t|re|ve|ll|d|m)\b)", "", sentence)
    sentence = re.sub(r'" ([^"]*) "', r'"\1"', sentence)
    sentence = re.sub(r"(?<=[,.!?;]) ([\"'])(?= [a-z]|$)", r"\1", sentence)
    sentence = re.sub(r"(^| )([\"'(“‘]) ", r"\1\2", sentence)
    return re.sub(r" ([,.!?;:)%”’])", r"\1", sentence)


def lines(path: Path) -> list[str]:
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return file.readlines()


def wikipedia(path: Path) -> Iterator[str]:
    for paragraph in lines(path):
        if not paragraph.startswith(" = "):
            yield from (own for own in re.split(r"(?<= \.) ", paragraph) if "<unk>" not in own)


def fortunes(folder: Path) -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if not path.suffix and path.name not in NOT_PROSE:
            for fortune in path.read_text("utf-8").split("\n%\n"):
                yield " ".join(re.split(r"\n\s+-- ", fortune)[0].split())


def passages(pieces: Iterable[str], joint: str = " ") -> Iterator[str]:
    passage = ""
    for piece in filter(str.strip, pieces):
        passage += joint + piece
        if passage.count(" ") >= PASSAGE_WORDS:
            yield passage.strip()
            passage = ""


def runs(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {" ".join(words[at : at + SHARED_RUN]) for at in range(len(words) - SHARED_RUN + 1)}


def main(documents: Path, novels: Path, articles: Path, addresses: Path, sayings: Path) -> None:
    with gzip.open(documents, "rt", encoding="utf-8") as file:
        known = {run for line in file for run in runs(json.loads(line)["text"])}
    speeches = "\n".join(path.read_text("latin-1") for path in sorted(addresses.glob("*.txt")))
    sources = {
        "novel": passages(map(as_printed, lines(novels))),
        "wikipedia": passages(map(as_printed, wikipedia(articles))),
        "address": passages(speeches.replace("(Applause.)", "").splitlines()),
        "fortune": passages(fortunes(sayings), "\n\n"),
    }
    for name, source in sources.items():
        drawn, words = list(source), 0
        random.Random(1).shuffle(drawn)
        for number, text in enumerate(own for own in drawn if known.isdisjoint(runs(own))):
            print(json.dumps({"doc": f"{name}-{number}", "text": text}))
            if (words := words + len(text.split())) > WORDS[name]:
                break


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
