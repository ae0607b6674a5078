"""Statistics as tables for other programs."""

import pandas as pd

from ocmodels.measures.statistics.results import Statistics


def statistics_frame(found: Statistics) -> pd.DataFrame:
    """The table with every digit, one number a cell."""
    effect = {"groups": "hedges_g", "visits": "cohens_dz", "correlation": "pearson_r"}[found.kind]
    records = []
    for row in found.rows:
        record: dict[str, object] = {
            "measure": row.measure,
            "unit": found.units.get(row.measure),
            "speakers": row.speakers,
        }
        estimates = {effect: row.effect, "spearman_r": row.spearman}
        if found.kind == "correlation":
            record["against"] = found.column
        else:
            estimates = {"difference": row.difference, effect: row.effect}
            for place, sample in zip(("first", "second"), row.samples, strict=True):
                record[place] = sample.name
                record[f"{place}_speakers"] = len(sample.values)
                record[f"{place}_mean"] = sample.mean
                record[f"{place}_sd"] = sample.sd
        for name, estimate in estimates.items():
            record[name] = estimate.value if estimate else None
            record[f"{name}_low"] = estimate.low if estimate else None
            record[f"{name}_high"] = estimate.high if estimate else None
        record |= {"p": row.p, "p_adjusted": row.p_adjusted, "p_ranks": row.p_ranks}
        if found.kind == "visits":
            record["p_dropout"] = row.p_dropout
        record["significant"] = row.significant
        record["adjusted_for"] = " ".join(found.adjusted_for)
        record["not_tested"] = row.not_tested
        records.append(record)
    frame = pd.DataFrame(records, dtype=object)
    return frame.where(frame.notna(), None)


def speakers_frame(found: Statistics) -> pd.DataFrame:
    """A row for each dot in the plots."""
    parts = []
    for measure, samples in found.samples.items():
        if found.kind == "correlation":
            own, rating = samples
            columns = {"value": own.values, "against": rating.values}
            parts.append(pd.DataFrame({"measure": measure, "speaker": own.speakers, **columns}))
            continue
        level = "visit" if found.kind == "visits" else "group"
        parts += [
            pd.DataFrame(
                {"measure": measure, "speaker": own.speakers, level: own.name, "value": own.values}
            )
            for own in samples
        ]
    return pd.concat(parts, ignore_index=True)
