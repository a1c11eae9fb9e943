"""The live page, the JSON API, the metrics and the health endpoint."""
