"""Prints saved benchmark figures as Markdown tables, or draws them."""

import argparse
from pathlib import Path

from harness import chart, results, tables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="from run.py --json; later figures replace earlier ones")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write an SVG chart, in place of the tables")
    options = parser.parse_args()
    try:
        rows = results.read(options.files)
        if options.chart:
            options.chart.write_text(chart.svg(rows), encoding="utf-8")
        else:
            print(tables.markdown(rows))
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
