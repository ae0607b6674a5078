"""Group differences, change over visits and correlations, with the speaker as the unit."""
