"""Language models: estimation, file formats, grammars and the automaton that scores."""
