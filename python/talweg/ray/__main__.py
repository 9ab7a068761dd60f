"""Runs a job over shards with Ray: on the cluster that RAY_ADDRESS names, or on this machine."""

import argparse
import json
import sys
from typing import Any

from talweg import TalwegError, UsageError
from talweg.ray import filter_shards, predict_wer_shards

EXAMPLES = """Examples:
  python -m talweg.ray filter -m clean.talweg crawl/ -o kept/ --keep 30
  python -m talweg.ray wer -m wer.talweg manifests/ -o rated/"""


def parser() -> argparse.ArgumentParser:
    raw: dict[str, Any] = {"epilog": EXAMPLES, "formatter_class": argparse.RawTextHelpFormatter}
    top = argparse.ArgumentParser("python -m talweg.ray", description=__doc__, **raw)
    jobs = top.add_subparsers(required=True, metavar="JOB")
    filtering = jobs.add_parser("filter", help="as `talweg lm filter`", **raw)
    rating = jobs.add_parser("wer", help="as `talweg wer predict`", **raw)
    for job, function in ((filtering, filter_shards), (rating, predict_wer_shards)):
        job.set_defaults(job=function)
        job.add_argument("inputs", nargs="+", metavar="SHARDS", help="files, or folders of them")
        job.add_argument("-m", "--model", required=True)
        job.add_argument("-o", "--output", required=True, help="a new or empty folder")
        job.add_argument(
            "--workers", type=int, help="[default: as many as the cluster has room for]"
        )
        job.add_argument("--prefix", default="", help="for the names of the fields that are added")
        job.add_argument("--threads", type=int, default=1, help="for each worker [default: 1]")
    filtering.add_argument("--keep", metavar="PERCENT", help="of all the documents")
    filtering.add_argument("--max-perplexity", type=float, metavar="X")
    filtering.add_argument("--min-perplexity", type=float, metavar="X")
    filtering.add_argument("--field", default="text", help="that holds the text [default: text]")
    filtering.add_argument("--fast", action="store_true", help="for a self-normalised model")
    return top


def main() -> int:
    options = vars(parser().parse_args())
    try:
        print(json.dumps(options.pop("job")(**options)))
    except (TalwegError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
