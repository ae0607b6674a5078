"""The former home of ocdata.ingest.tiers."""

from ocdata.ingest.tiers import cut_by_tiers, tier_columns

__all__ = ["cut_by_tiers", "tier_columns"]
