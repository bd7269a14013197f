"""Read rows from Python, from a DataFrame or a `Dataset`, and from Parquet."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ice._values import capture
from ice.errors import UsageError
from ice.evals._layouts import MAX_BYTES, Records, flatten, records_in


def from_python(data: Any) -> Callable[[], Records]:
    """Take any rows, or a table of pandas, Polars, Arrow or Hugging Face's `datasets`."""
    features = getattr(data, "features", None)
    labels = {
        name: feature.names
        for name, feature in (features.items() if isinstance(features, Mapping) else ())
        if hasattr(feature, "names")
    }
    if isinstance(data, Mapping):
        if any(hasattr(part, "features") for part in data.values()):
            raise UsageError(f"The data has splits ({', '.join(data)}). Give one of them.")
        data = records_in(_cell(data), "The data")
    elif hasattr(data, "notna") and hasattr(data, "columns"):
        if not data.columns.is_unique:
            raise UsageError("The data has two columns of one name. Rename one.")
        named = [name for name in data.index.names if name and name not in data.columns]
        data = data.reset_index(named) if named else data
        data = data.astype(object).where(data.notna(), None).to_dict("records")
    elif convert := getattr(data, "to_dicts", None) or getattr(data, "to_pylist", None):
        data = convert()
    return _records(list(data), labels, "The data")


def from_parquet(path: Path) -> Callable[[], Records]:
    from arro3.io import read_parquet

    rows: list[Any] = []
    size = 0
    try:
        reader = read_parquet(path)
        about = json.loads(reader.schema.metadata_str.get("huggingface", "{}"))
        for batch in reader:
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise UsageError(f"{path} unpacks to over 1 GB, which is the limit. Split it.")
            names = [name for name in batch.column_names if not name.startswith("__index_level_")]
            columns = (batch.column(name).to_pylist() for name in names)
            rows += (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))
    except (UsageError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # A panic in the library is no `Exception`.
        raise UsageError(
            f"{path} is not Parquet that can be read ({error}). Save it again, or as JSONL."
        ) from None
    features = about.get("info", {}).get("features", {})
    labels = {name: each["names"] for name, each in features.items() if "names" in each}
    return _records(rows, labels, str(path))


def _records(
    rows: list[Any], labels: Mapping[str, Sequence[str]], where: str
) -> Callable[[], Records]:
    """`labels` has the names for which the numbers in a column of class labels stand."""

    def records() -> Records:
        for index, given in enumerate(rows, 1):
            row = capture(_cell(given), whole=True)
            for name, names in labels.items():
                if type(label := row.get(name)) is int:
                    row[name] = names[label] if 0 <= label < len(names) else None
            yield f"row {index}", flatten(row, f"{where}, row {index}")

    return records


def _cell(value: Any) -> Any:
    """Return a value with lists for its arrays, None for its NaNs, and text for its keys."""
    if isinstance(value, Mapping):
        return {str(key): _cell(part) for key, part in value.items()}
    if isinstance(value := value.tolist() if hasattr(value, "tolist") else value, list):
        return [_cell(part) for part in value]
    return None if isinstance(value, float) and math.isnan(value) else value
