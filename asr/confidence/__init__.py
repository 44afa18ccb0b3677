"""How likely each recognised word is to be right."""
