"""Models from each framework's own exporter, on Tercel and on that framework's runtime."""
