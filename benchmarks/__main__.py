"""Runs the named benchmarks, or all of them: python -m benchmarks [NAME...]"""

import subprocess
import sys

NAMES = (
    "reference_case",
    "interfaces",
    "fiml",
    "ingest",
    "workbook",
    "tables",
    "text",
    "text_at_scale",
    "explanations",
    "large",
    "coverage",
    "many_totals",
    "prediction_latency",
    "soak",
    "traffic",
)


def main(names: list[str]) -> None:
    if unknown := sorted(set(names) - set(NAMES)):
        sys.exit(f"No benchmark is named {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    failed = []
    for name in names or NAMES:
        print(f"\n## {name}\n", flush=True)
        # A process each, so that none inherits another's threads, memory or compiled code.
        program = f"from benchmarks.{name} import main; main()"
        if subprocess.run([sys.executable, "-c", program], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
