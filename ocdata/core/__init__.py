"""What every stage shares: errors, digests, parallel work and progress."""
