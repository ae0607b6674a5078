"""The error rate and the power of every claim that oc makes, on synthetic studies."""
