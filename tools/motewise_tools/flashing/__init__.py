"""Sets a board up over USB, and finds out what is wrong with one."""
