"""The settings file: which models a refresh covers, and how patient it is with the Hub."""
