"""The algorithms of Motewise. Boards import this file too, so it stays empty."""
