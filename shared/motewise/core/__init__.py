"""What runs both on a board and on CPython: masses, inference and formats."""
