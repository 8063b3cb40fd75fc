"""Each answer as text for a terminal."""
