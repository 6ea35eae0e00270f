"""Compares the queries of some seeds, a hundred for each, on DuckDB and on the limno in $LIMNO.

It prints a line of JSON for each difference, with the statements that show it.
Where only DuckDB gives other rows, Spark is asked at the end of the run.
"""

import argparse
import json
import logging
import sys
from collections import Counter

from local_spark import start_spark

from .compare import compare
from .referees import PLAIN_DUCKDB, SPARK, settle


def main(seeds, memory_limit):
    counts, disputed = Counter(), []

    def report(difference):
        counts["differences"] += 1
        print(json.dumps(difference.shown()), flush=True)

    for seed in seeds:
        outcome = compare(seed, memory_limit)
        counts.update(compared=outcome.compared, with_rows=outcome.with_rows)
        for difference in outcome.differences:
            if difference.is_disputed():
                print(f"seed {seed}: DuckDB gives other rows, so Spark will be asked", file=sys.stderr)
                disputed.append(difference)
            else:
                report(difference)
    if disputed:
        # PySpark logs each failed query as well as raising its error.
        logging.disable(logging.ERROR)
        with start_spark() as spark:
            for difference in disputed:
                if referee := settle(spark, difference):
                    print(f"seed {difference.seed}: {referee} gives limno's rows", file=sys.stderr)
                    counts[referee] += 1
                else:
                    report(difference)
    print(
        f"{counts['compared']} queries, {counts['with_rows']} with rows, {counts['differences']} differences;"
        f" {counts[SPARK]} settled for limno by {SPARK}, and {counts[PLAIN_DUCKDB]} by {PLAIN_DUCKDB}",
        file=sys.stderr,
    )
    return counts["differences"] > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m generated", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("last", type=int, help="the last seed")
    parser.add_argument("--memory-limit", metavar="SIZE", help="limno's limit; at 1KB every operator spills")
    flags = parser.parse_args()
    sys.exit(main(range(flags.first, flags.last + 1), flags.memory_limit))
