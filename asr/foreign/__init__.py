"""Models that Kaldi or the Montreal Forced Aligner (MFA) trained."""
