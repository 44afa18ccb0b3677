"""An HMM/GMM speech recogniser with word graphs, confidence and adaptation."""
