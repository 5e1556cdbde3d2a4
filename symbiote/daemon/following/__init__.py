"""How each part follows a change of the settings. A step builds and checks, and returns what puts that into effect."""
