"""The measurements behind `motewise bench`."""
