"""The engines, as engines.toml lists them. Nothing outside an engine's own package tests its name."""
