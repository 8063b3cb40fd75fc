"""The release's number, which the package's metadata is built from."""

VERSION = "0.4.0"
