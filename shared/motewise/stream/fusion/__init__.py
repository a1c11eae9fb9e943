"""The sources of evidence in a zone, and how they are weighed and joined."""
