"""Looking harder at stored runs: audits and comparisons."""
