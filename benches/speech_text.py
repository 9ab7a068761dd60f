"""Turns tokenised English prose into text in the style of LibriSpeech's transcripts."""

import lzma
from pathlib import Path

SPOKEN = {"mr": "mister", "mrs": "missus", "dr": "doctor", "st": "saint"}


def write_speech_text(source: Path, target: Path) -> None:
    with lzma.open(source, "rt", encoding="utf-8") as lines, target.open("w") as out:
        for line in lines:
            tokens = line.lower().replace("-", " ").split()
            if words := [SPOKEN.get(token, token) for token in tokens if token[0].isalpha()]:
                print(*words, file=out)
