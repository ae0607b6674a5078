"""What else could explain a result: confounds, luck, single speakers, odd inputs."""
