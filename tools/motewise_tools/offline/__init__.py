"""Training, classifying and evaluating on tables."""
