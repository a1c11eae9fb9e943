"""`motewise discover`: listen to a broker, and draft the settings of the devices on it."""
