"""What a zone's models see: readings, their past, events and the clock."""
