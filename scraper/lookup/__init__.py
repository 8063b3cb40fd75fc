"""One repository: finding it by the name that a person gives, and making its record."""
