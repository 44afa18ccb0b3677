"""Raw prose as spoken words: sentences, normalisation and reading style."""
