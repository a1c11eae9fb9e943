"""Tell a zone what its state is or was, and take that back."""
