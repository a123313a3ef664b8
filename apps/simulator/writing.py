import csv
import errno
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from apps.simulator import reading
from apps.simulator.scenario import Run, Scenario


def write_scenario(scenario: Scenario, folder: Path) -> None:
    """Write a scenario's files. Raises `OSError`, also if the folder holds a different scenario."""
    contents = {
        folder / reading.SETTINGS_FILE: json.dumps(_settings(scenario), indent=2) + "\n",
        folder / reading.JOBS_FILE: _records(reading.JOB_COLUMNS, scenario.jobs),
        folder / reading.FAULTS_FILE: _records(reading.FAULT_COLUMNS, scenario.faults),
    }
    for path, text in contents.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise FileExistsError(errno.EEXIST, "This belongs to another scenario; choose a new folder", path)
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in contents.items():
        path.write_bytes(text.encode())


def schedule_csv(runs: Iterable[Run]) -> str:
    rows = ([run.job.id, run.start_s, run.end_s, " ".join(map(str, run.nodes))] for run in runs)
    return _csv(["job", "start_s", "end_s", "nodes"], rows)


def _settings(scenario: Scenario) -> dict[str, object]:
    sizes = scenario.rack_sizes
    fleet: dict[str, object] = (
        {"racks": len(sizes), "nodes_per_rack": sizes[0]} if len(set(sizes)) == 1 else {"rack_sizes": sizes}
    )
    return fleet | {key: getattr(scenario, key) for key in [*reading.TIMES, "spill_speed"]}


def _records(columns: list[str], records: Iterable[object]) -> str:
    return _csv(columns, ([getattr(record, column) for column in columns] for record in records))


def _csv(columns: list[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([int(cell) if isinstance(cell, bool) else cell for cell in row] for row in rows)
    return text.getvalue()
