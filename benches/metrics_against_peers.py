"""Checks `wer score` against jiwer and `bleu score` against sacreBLEU, on random awkward text."""

import random
import sys
import tempfile
from pathlib import Path

import jiwer
import sacrebleu
from harness import report, talweg, write_lines

PIECES = [*"aabbcÉé1 2.,-'&()\"河", " ", " ", " ", "  ", "\t", "\xa0", "&quot;", "<skipped>"]
CORPORA = 200


def agrees(references: list[list[str]], hypotheses: list[str], folder: Path) -> bool:
    paths = [folder / str(index) for index in range(len(references) + 1)]
    for path, lines in zip(paths, [*references, hypotheses], strict=True):
        write_lines(path, lines)
    pairs = []
    units = {"wer": "--words", "cer": "--characters"}
    for rate, process in (("wer", jiwer.process_words), ("cer", jiwer.process_characters)):
        ours = talweg("wer", "score", paths[0], paths[-1], "--format", "text", units[rate]).result
        theirs = vars(process(references[0], hypotheses))
        pairs += [(ours[key], theirs[key]) for key in ("substitutions", "deletions", "insertions")]
        pairs.append((ours["wer"], theirs[rate]))
    for name in ("13a", "none", "char"):
        flags = ["--format", "text", "--tokenize", name]
        ours = talweg("bleu", "score", *paths, *flags).result["bleu"]
        pairs.append((ours, sacrebleu.corpus_bleu(hypotheses, references, tokenize=name).score))
    return all(abs(ours - theirs) < 1e-6 for ours, theirs in pairs)


def garbled(pieces: list[str]) -> str:
    if random.random() < 0.1:
        return ""
    changed = (random.choices(PIECES, k=random.randrange(3)) for _ in pieces)
    return "".join(
        piece if random.random() < 0.8 else "".join(other)
        for piece, other in zip(pieces, changed, strict=True)
    )


def main() -> None:
    random.seed(0)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(CORPORA):
            lengths = random.choices([0, 5, 40, 300], k=random.randint(1, 4))
            sources = [random.choices(PIECES, k=length) for length in lengths]
            texts = [[garbled(source) for source in sources] for _ in range(random.randint(2, 3))]
            failures += not agrees(texts[1:], texts[0], Path(folder))
    report("agreement", corpora=CORPORA, failures=failures)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
