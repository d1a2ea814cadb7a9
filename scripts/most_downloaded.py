"""Write constraints/most-downloaded.txt from a ranking of packages by their downloads.

The ranking is a tab-separated file with a header. Its column `name` holds the package, and the
column whose title starts with `rank` holds its place, or nothing where it has none.
"""

import argparse
import csv
from datetime import date
from pathlib import Path

import stdlibs
from packaging.utils import canonicalize_name

LAST_RANK = 15_000
TABLE = Path(__file__).parents[1] / "constraints/most-downloaded.txt"


def ranked_names(ranking: Path) -> list[str]:
    """Return the ranked names, sorted, less those of any Python's standard library."""
    with ranking.open(encoding="utf-8-sig", newline="") as stream:
        reader = csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
        titles = reader.fieldnames or ()
        rank = next((title for title in titles if title.startswith("rank")), None)
        if rank is None or "name" not in titles:
            raise SystemExit(f"{ranking} needs a header with the columns `name` and `rank`")
        names = {
            canonicalize_name(row["name"])
            for row in reader
            if row[rank] and int(row[rank]) <= LAST_RANK
        }
    return sorted(names - {canonicalize_name(module) for module in stdlibs.module_names})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranking", type=Path)
    parser.add_argument("date", type=date.fromisoformat, help="when it was taken, as YYYY-MM-DD")
    given = parser.parse_args()
    source = f"The first {LAST_RANK:,} of a public ranking of downloads, as of {given.date:%B %Y}"
    lines = [f"# {source}", *ranked_names(given.ranking)]
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
