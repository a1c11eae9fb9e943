"""Labels: the commands that give them, where they are wanted, and how answers fared by them."""
