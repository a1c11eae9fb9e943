"""Daily use of a site. All of it works on the store, so the sink may be running or not."""
