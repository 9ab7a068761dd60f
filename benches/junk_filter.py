"""How well `lm filter`, at its defaults, tells prose from junk.

The pool is half unseen prose and half junk of generated kinds. A figure is the chance that a good
document ranks before one of that kind: 50 is a coin, and 100 is perfect. Without -m, a model
learns from 290,000 words of raw prose first. With --kenlm, CCNet's recipe learns from the same,
which needs sentencepiece.
"""

import argparse
import base64
import bisect
import codecs
import random
import re
import string
import sysconfig
from collections.abc import Callable, Iterable
from pathlib import Path

from harness import read_lines, read_records, report, run, talweg, write_lines, write_records

EACH = 60
# A kind, and a text.
Pool = list[tuple[str, str]]
Makers = dict[str, Callable[[], str]]


def paragraphs(texts: Iterable[str], least: int = 1) -> list[str]:
    lines = (line.split() for text in texts for line in text.split("\n"))
    return [" ".join(words) for words in lines if len(words) >= least]


class Junk:
    """Makes documents of each kind, from real words and prose."""

    def __init__(self, draw: random.Random, data: Path, train: list[str], prose: list[str]) -> None:
        self.draw, self.prose = draw, prose
        self.french = [*read_lines(data / "mt/multi30k/train.fr.xz"), ""]
        code = Path(sysconfig.get_path("stdlib"), "pickle.py").read_text().split("\n")
        self.code = [line for line in code if re.search(r"[=(]", line) and "#" not in line]
        self.words: list[str] = sorted(set(re.findall("[a-z]{4,}", " ".join(train))))

    def usual(self) -> Makers:
        draw, word = self.draw, self.word
        return {
            "shuffled": lambda: " ".join(draw.sample(words := self.paragraph(), len(words))),
            "letters": lambda: " ".join(self.letters() for _ in range(60)),
            "base64": lambda: "\n".join(
                base64.b64encode(draw.randbytes(45)).decode() for _ in range(8)
            ),
            "french": lambda: " ".join(self.stretch(self.french, 6)),
            "keywords": lambda: " ".join(draw.choices(self.words, k=60)),
            "code": lambda: "\n".join(self.stretch(self.code, 14)),
            "links": lambda: "\n".join(
                f"https://{word()}.example/{word()}?id={draw.randrange(99999)}" for _ in range(12)
            ),
            "numbers": lambda: "\n".join(
                " ".join(f"{draw.uniform(0, 999):.2f}" for _ in range(8)) for _ in range(8)
            ),
            "misread": lambda: "".join(
                draw.choice("il1I0oOrnm.,;~") if own.isalpha() and draw.random() < 0.25 else own
                for own in draw.choice(self.prose)
            ),
            "repeated": lambda: " ".join(self.stretch(self.paragraph(), 4) * 20),
        }

    def other(self) -> Makers:
        draw, word = self.draw, self.word
        return {
            "menu": lambda: "\n".join(f"{word().title()} {word().title()}" for _ in range(25)),
            "markup": lambda: "\n".join(
                f'<li class="{word()}"><a href="/{word()}">{word()}</a></li>' for _ in range(10)
            ),
            "log": lambda: "\n".join(
                f"10.0.{draw.randrange(256)}.{draw.randrange(256)} GET /{word()} 200 {size}"
                for size in draw.sample(range(9999), 12)
            ),
            "mojibake": lambda: draw.randbytes(300).decode("cp1251", "ignore").replace("\0", ""),
            "rot13": lambda: codecs.encode(draw.choice(self.prose), "rot13"),
            "spaced": lambda: " ".join(draw.choice(self.prose)[:200]),
            "unspaced": lambda: "".join(self.paragraph()),
            "marks": lambda: "".join(draw.choices("!?.,;:-*= ", k=200)),
            "one line again": lambda: "\n".join([" ".join(self.paragraph()[:15])] * 6),
            "half repeated": lambda: " ".join([*self.paragraph()[:40], *["Thank you."] * 30]),
            "numbered": lambda: "\n".join(f"Go to page {n} of the list." for n in range(20)),
        }

    def word(self) -> str:
        return self.draw.choice(self.words)

    def letters(self) -> str:
        return "".join(self.draw.choices(string.ascii_lowercase, k=self.draw.randint(2, 10)))

    def paragraph(self) -> list[str]:
        return self.draw.choice(self.prose).split()

    def stretch(self, items: list[str], length: int) -> list[str]:
        start = self.draw.randrange(len(items) - length)
        return items[start : start + length]


def corpus(data: Path, other_kinds: bool) -> tuple[list[str], Pool]:
    """The paragraphs to train on, and the pool."""
    draw, documents = random.Random(1), read_records(data / "clauses/documents.jsonl.gz")
    train = paragraphs(own["text"] for own in documents if own["split"] == "train")
    unseen = (own for own in documents if own["split"] != "train" and own["genre"] != "email")
    prose = paragraphs((own["text"] for own in unseen), least=40)
    rated = read_records(data / "reading/tripadvisor/dev.jsonl.gz")
    reviews = {" ".join(own["document"]) for own in rated}
    good = draw.sample(prose, 5 * EACH) + draw.sample(sorted(reviews), 5 * EACH)
    junk = Junk(draw, data, train, prose)
    makers = junk.other() if other_kinds else junk.usual()
    pool = [("good", text) for text in good]
    pool += [(kind, make()) for kind, make in makers.items() for _ in range(EACH)]
    return train, draw.sample(pool, len(pool))


def talweg_ranks(folder: Path, pool: Pool, model: Path, flags: list[str]) -> list[float]:
    path = folder / "pool.jsonl"
    write_records(path, ({"text": text} for _, text in pool))
    return [row["perplexity"] for row in talweg("lm", "filter", "-m", model, path, *flags).records]


def kenlm_ranks(folder: Path, pool: Pool, train: list[str], programs: Path) -> list[float]:
    import sentencepiece

    prefix, text, arpa = folder / "pieces", folder / "pieces.txt", folder / "5gram.arpa"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(train), model_prefix=str(prefix), vocab_size=8000, minloglevel=2
    )
    pieces = sentencepiece.SentencePieceProcessor(model_file=f"{prefix}.model")

    def write(lines: Iterable[str]) -> list[int]:
        cut = [pieces.encode(line, out_type=str) for line in lines]
        write_lines(text, map(" ".join, cut))
        return [len(own) + 1 for own in cut]

    write(train)
    estimate = ("-o", 5, "-S", "200M", "--discount_fallback", "--arpa", arpa)
    run(programs / "lmplz", *estimate, source=text)
    documents = [paragraphs([own]) for _, own in pool]
    tokens = iter(write(line for lines in documents for line in lines))
    printed = run(programs / "query", "-v", "sentence", arpa, source=text).output
    totals = map(float, re.findall(r"Total: (\S+)", printed))
    return [
        -sum(next(totals) for _ in lines) / sum(next(tokens) for _ in lines) for lines in documents
    ]


def figures(ranks: list[float], pool: Pool) -> dict[str, float]:
    good = sorted(rank for rank, (kind, _) in zip(ranks, pool, strict=True) if kind == "good")
    chances: dict[str, list[float]] = {"all": []}
    for rank, (kind, _) in sorted(zip(ranks, pool, strict=True), key=lambda own: own[1][0]):
        before = (bisect.bisect_left(good, rank) + bisect.bisect_right(good, rank)) / 2
        for name in ("all", kind) if kind != "good" else ():
            chances.setdefault(name, []).append(100 * before / len(good))
    return {name: round(sum(own) / len(own), 1) for name, own in chances.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with the folders clauses, mt and reading")
    parser.add_argument("folder", type=Path, help="where to keep the texts and models")
    parser.add_argument("-m", "--model", type=Path, help="a model to use as it is")
    parser.add_argument("--fast", action="store_true", help="filter with --fast")
    parser.add_argument("--kenlm", type=Path, help="the folder of lmplz and query")
    arguments = parser.parse_args()
    folder, model = arguments.folder, arguments.model or arguments.folder / "model.talweg"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("usual kinds", "other kinds"):
        train, pool = corpus(arguments.data, other_kinds=name == "other kinds")
        if name == "usual kinds" and not arguments.model:
            write_lines(folder / "train.txt", train)
            talweg("lm", "train", folder / "train.txt", "-o", model)
        ranks = talweg_ranks(folder, pool, model, ["--fast"] * arguments.fast)
        report(f"talweg, {name}", **figures(ranks, pool))
        if arguments.kenlm:
            ranks = kenlm_ranks(folder, pool, train, arguments.kenlm)
            report(f"KenLM, {name}", **figures(ranks, pool))


if __name__ == "__main__":
    main()
