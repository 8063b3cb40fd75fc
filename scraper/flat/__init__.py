"""An existing site's own list of models, which a refresh keeps current."""
